"""What every model, trained or not, offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.config.tasks import Task
from zhaiyao.data.pairs import SeenSources
from zhaiyao.errors import InputError
from zhaiyao.inference.jobs import DecodeResult, Job, Outputs, Write
from zhaiyao.inference.journal import Journal
from zhaiyao.inference.row_warnings import RowWarnings
from zhaiyao.limits import MAX_BEAM, check_lengths
from zhaiyao.progress import report
from zhaiyao.results import Prediction, RowProgress
from zhaiyao.tables.cells import source_text
from zhaiyao.tables.options import Columns
from zhaiyao.text.constraints import Constraints
from zhaiyao.text.quantities import not_in_source

Texts: TypeAlias = Iterable[str | Sequence[str] | None]
"""For each row a text, or the texts of its source columns."""


class Predictor(ABC):
    """Turns texts into others: one result for each text, in order, and blank for blank.

    Attributes:
        name: what scores are listed under.
        identity: differs between any two predictors whose outputs may differ.
        task: what it does, and so how it is scored.
        decoding: the settings that hold where a call does not change them.
        columns: the columns that it was trained on.
        seen: fingerprints of the sources that it was trained or validated on.
    """

    name: str
    identity: str
    task: Task = Task.SUMMARIZE
    decoding = DecodingSettings()
    columns = Columns()
    seen = SeenSources()

    def predict(self, texts: Texts, **decoding: Any) -> list[Prediction]:
        """Return an output for each text. Keywords such as `beam=4` change decoding settings."""
        return [best for (best,) in self.predict_n_best(texts, 1, **decoding)]

    def predict_n_best(self, texts: Texts, n: int, **decoding: Any) -> list[list[Prediction]]:
        """Return `n` outputs for each text, best first, and blanks if there are fewer."""
        if isinstance(texts, str | Mapping) or hasattr(texts, "columns"):
            raise InputError("Give a list of texts, or pass a table to zhaiyao.predict.")
        jobs = [Job(number, source_text(text, self.task)) for number, text in enumerate(texts, 1)]
        check_lengths("the list", [job.text for job in jobs], range(1, len(jobs) + 1))
        (found,) = self.in_parts([jobs], len(jobs), n, self.settings_for(n, decoding))
        return found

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
            if not Constraints(ban=settings.ban).allow(term):
                raise InputError(f"{term} cannot be kept, since it holds a banned term.")
        return settings

    def decode(self, jobs: Sequence[Job], n: int, settings: DecodingSettings) -> list[DecodeResult]:
        """Return what is written for each job, in order. The caller counts the `row_warnings`."""
        rows = self._decode_part(jobs, n, settings, self.write, {}, lambda _: None)
        self._flag(jobs, rows)
        return rows

    def in_parts(
        self,
        parts: Iterable[Sequence[Job]],
        total: int,
        n: int,
        settings: DecodingSettings,
        journal: Journal | None = None,
        write: Write | None = None,
        warn: bool = True,
    ) -> Iterator[Outputs]:
        """Yield `n` outputs for each job, part by part. What fell short is told at the end.

        A journal supplies the rows that it has, and takes the others. `write` replaces its own.
        Unless it is to `warn`, the outputs are not compared with their sources.
        """
        journal, row_warnings = journal or Journal(), self.row_warnings(settings)
        start = done = 0

        def record(batch: dict[int, DecodeResult]) -> None:
            nonlocal done
            journal.add({start + i: written for i, written in batch.items()})
            report(RowProgress(done := done + len(batch), total))

        for jobs in parts:
            known = {i - start: row for i, row in journal.take(start, start + len(jobs)).items()}
            done += len(known)
            rows = self._decode_part(jobs, n, settings, write or self.write, known, record)
            if warn:
                self._flag(jobs, rows)
                row_warnings.add(jobs, rows)
            yield [row.outputs for row in rows]
            start += len(jobs)
        row_warnings.warn()

    def own_part(self, text: str, output: str) -> str:
        """Return an output without the text that a language model's begins with."""
        return output

    def row_warnings(self, settings: DecodingSettings) -> RowWarnings:
        """Return what counts the rows that need a warning."""
        return RowWarnings(None, settings, self.own_part)

    @abstractmethod
    def write(
        self, jobs: Sequence[Job], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, DecodeResult]]:
        """Yield, batch by batch, what is written for each job, by its index: `n` if it can."""

    def _decode_part(
        self,
        jobs: Sequence[Job],
        n: int,
        settings: DecodingSettings,
        write: Write,
        known: dict[int, DecodeResult],
        on_batch: Callable[[dict[int, DecodeResult]], None],
    ) -> list[DecodeResult]:
        """Write for the jobs that have a text and are not `known`, and fill each row up to `n`."""
        rows = [i for i, job in enumerate(jobs) if job.text and i not in known]
        for batch in write([jobs[i].with_terms_of(settings) for i in rows], n, settings):
            new = {
                rows[i]: DecodeResult(distinct(each, n), size) for i, (each, size) in batch.items()
            }
            on_batch(new)
            known |= new
        written = [known.get(i) or DecodeResult([]) for i in range(len(jobs))]
        return [
            DecodeResult(each + [Prediction()] * (n - len(each)), size) for each, size in written
        ]

    def _flag(self, jobs: Sequence[Job], rows: Sequence[DecodeResult]) -> None:
        for job, (outputs, _) in zip(jobs, rows, strict=True):
            for output in filter(None, outputs):
                output.not_in_source = not_in_source(output, job.text, self.task.is_cross_lingual)


def distinct(outputs: Iterable[Prediction], n: int) -> list[Prediction]:
    return list(dict.fromkeys(outputs))[:n]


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
