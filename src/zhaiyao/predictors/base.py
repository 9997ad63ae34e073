"""What every model, trained or not, offers."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from zhaiyao.config import DecodingSettings, Task
from zhaiyao.data.cells import joined_text
from zhaiyao.data.table import Columns
from zhaiyao.errors import InputError, name_rows
from zhaiyao.limits import MAX_BEAM, check_lengths
from zhaiyao.predictors.journal import Journal
from zhaiyao.results import OnProgress, Prediction, RowProgress, ignore_progress
from zhaiyao.text.codes import codes_missing
from zhaiyao.text.demands import Demands

log = logging.getLogger(__name__)

Texts: TypeAlias = Iterable[str | Sequence[str] | None]
"""For each row a text, or the texts of its source columns."""


class Job(NamedTuple):
    """A text to work on, its row's number in the user's file, and that row's own demands."""

    number: int
    text: str
    demands: Demands = Demands()


class Predictor(ABC):
    """Turns texts into others: one result for each text, in order, and blank for blank.

    Attributes:
        name: what scores are listed under.
        identity: differs between any two predictors whose outputs may differ.
        task: what it does, and so how it is scored.
        decoding: the settings that hold where a call does not change them.
        columns: the columns that it was trained on.
        seen: fingerprints of the sources that it was trained on.
    """

    name: str
    identity: str
    task: Task = "summarize"
    decoding = DecodingSettings()
    columns = Columns()
    seen: NDArray[np.uint64] = np.empty(0, np.uint64)

    def predict(self, texts: Texts, **decoding: Any) -> list[Prediction]:
        """Return an output for each text. Keywords such as `beam=4` change decoding settings."""
        return [best for (best,) in self.predict_n_best(texts, 1, **decoding)]

    def predict_n_best(self, texts: Texts, n: int, **decoding: Any) -> list[list[Prediction]]:
        """Return `n` outputs for each text, best first, and blanks if there are fewer."""
        if isinstance(texts, str | Mapping) or hasattr(texts, "columns"):
            raise InputError("Give a list of texts, or pass a table to zhaiyao.predict.")
        jobs = [Job(number, joined_text(text)) for number, text in enumerate(texts, 1)]
        check_lengths("the list", (job.text for job in jobs), range(1, len(jobs) + 1))
        return self.ranked(jobs, n, self.settings_for(n, decoding))

    def settings_for(self, n_best: int, changes: dict[str, Any]) -> DecodingSettings:
        """Apply a call's changes. The settings that it leaves alone make way for the others."""
        if not 1 <= n_best <= MAX_BEAM:
            raise InputError(f"n_best cannot be {n_best}: it must be from 1 to {MAX_BEAM}.")
        given = {key: value for key, value in changes.items() if value is not None}
        own = self.decoding
        temperature = _temperature(own, given)
        plain = given.keys() & {"beam", "length_penalty"} or temperature or n_best > own.consensus
        if given.get("consensus") and ("beam" in given or temperature):
            raise InputError("--consensus draws its own samples: give no beam or sampling with it.")
        room = {
            "consensus": 0 if plain else own.consensus,
            "temperature": temperature,
            # In sampling, the beam is the number of samples.
            "beam": n_best if temperature else max(own.beam, n_best),
            "min_length": min(own.min_length, given.get("max_length", own.min_length)),
            "max_length": own.max_length and max(own.max_length, given.get("min_length", 0)),
        }
        settings = own.changed(**(room | given))
        if n_best > settings.beam:
            raise InputError(f"A beam of {settings.beam} cannot give the {n_best} best.")
        for term in settings.keep:
            if not Demands(ban=settings.ban).allow(term):
                raise InputError(f"{term} cannot be kept, since it holds a banned term.")
        return settings

    def ranked(
        self,
        jobs: Sequence[Job],
        n: int,
        settings: DecodingSettings,
        on_progress: OnProgress = ignore_progress,
        journal: Journal | None = None,
    ) -> list[list[Prediction]]:
        """As `predict_n_best`. A journal supplies the rows that it has, and takes the others."""
        journal, total = journal or Journal(), sum(bool(job.text) for job in jobs)
        rows = [i for i, job in enumerate(jobs) if job.text and i not in journal.rows]
        for found in self._checked([jobs[i] for i in rows], n, settings):
            journal.add({rows[i]: outputs for i, outputs in found.items()})
            on_progress(RowProgress(len(journal.rows), total))
        for i, outputs in journal.rows.items():
            for output in outputs:
                output.not_in_source = codes_missing(output, jobs[i].text)
        return [(journal.rows.get(i, []) + [Prediction()] * n)[:n] for i in range(len(jobs))]

    def own_part(self, text: str, output: str) -> str:
        """Return an output without the text that a language model's begins with."""
        return output[len(text) :] if self.task == "lm" else output

    def _checked(
        self, jobs: Sequence[Job], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, list[Prediction]]]:
        """As `_write`, with `n` distinct outputs at most. Unmet demands are reported."""
        if settings.keep or settings.ban:
            asked = ((*settings.keep, *job.demands.keep) for job in jobs)
            jobs = [
                j._replace(demands=Demands(k, settings.ban))
                for j, k in zip(jobs, asked, strict=True)
            ]
        unmet = []
        for found in self._write(jobs, n, settings):
            for i, outputs in found.items():
                _, text, demands = job = jobs[i]
                unmet += [job.number] * (not demands.met_by(self.own_part(text, outputs[0])))
            yield {i: list(dict.fromkeys(outputs))[:n] for i, outputs in found.items()}
        if unmet:
            log.warning(
                "The terms to keep or ban could not be honoured in %s. A kept term must fit in "
                "--max-length, hold no banned one, and be made of tokens that the model can write.",
                name_rows(sorted(unmet)),
            )

    @abstractmethod
    def _write(
        self, jobs: Sequence[Job], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, list[Prediction]]]:
        """Yield, batch by batch, each job's outputs by its index, best first: `n` if it can."""


def _temperature(own: DecodingSettings, given: dict[str, Any]) -> float:
    """A beam asks for search and a sampling setting for sampling, whatever the model's default."""
    narrowed = given.get("top_k") or given.get("top_p", 1) < 1
    if "beam" in given and (given.get("temperature") or narrowed):
        raise InputError(
            "Give a beam to search, or temperature, top-k or top-p to sample: not both."
        )
    if "beam" in given:
        return 0
    return float(given.get("temperature", own.temperature or bool(narrowed)))
