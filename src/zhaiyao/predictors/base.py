"""What every model, trained or not, offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from zhaiyao.config import DecodingSettings, Task
from zhaiyao.data.cells import joined_text
from zhaiyao.data.table import Columns
from zhaiyao.errors import InputError
from zhaiyao.limits import MAX_BEAM, check_lengths
from zhaiyao.predictors.journal import Journal
from zhaiyao.results import OnProgress, RowProgress, ignore_progress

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
        seen: fingerprints of the sources that it was trained on.
    """

    name: str
    identity: str
    task: Task = "summarize"
    decoding = DecodingSettings()
    columns = Columns()
    seen: NDArray[np.uint64] = np.empty(0, np.uint64)

    def predict(self, texts: Texts, **decoding: float | None) -> list[str]:
        """Return an output for each text. Keywords such as `beam=4` change decoding settings."""
        return [best for (best,) in self.ranked(texts, 1, self.settings_for(1, decoding))]

    def predict_n_best(self, texts: Texts, n: int, **decoding: float | None) -> list[list[str]]:
        """Return `n` outputs for each text, best first, and blanks if there are fewer."""
        return self.ranked(texts, n, self.settings_for(n, decoding))

    def settings_for(self, n_best: int, changes: dict[str, float | None]) -> DecodingSettings:
        """Apply a call's changes. The settings that it leaves alone make way for the others."""
        if not 1 <= n_best <= MAX_BEAM:
            raise InputError(f"n_best cannot be {n_best}: it must be from 1 to {MAX_BEAM}.")
        given = {key: value for key, value in changes.items() if value is not None}
        own = self.decoding
        temperature = _temperature(own, given)
        room = {
            "temperature": temperature,
            # In sampling, the beam is the number of samples.
            "beam": n_best if temperature else max(own.beam, n_best),
            "min_length": min(own.min_length, given.get("max_length", own.min_length)),
            "max_length": own.max_length and max(own.max_length, given.get("min_length", 0)),
        }
        settings = own.changed(**(room | given))
        if n_best > settings.beam:
            raise InputError(f"A beam of {settings.beam} cannot give the {n_best} best.")
        return settings

    def ranked(
        self,
        texts: Texts,
        n: int,
        settings: DecodingSettings,
        numbers: Sequence[int] | None = None,
        on_progress: OnProgress = ignore_progress,
        journal: Journal | None = None,
    ) -> list[list[str]]:
        """As `predict_n_best`, with progress, and the row numbers that warnings should name.

        Rows that a journal has are taken from it, and the others are added to it.
        """
        if isinstance(texts, str | Mapping) or hasattr(texts, "columns"):
            raise InputError("Give a list of texts, or pass a table to zhaiyao.predict.")
        sources = list(map(joined_text, texts))
        numbers = numbers or range(1, len(sources) + 1)
        check_lengths("the list", sources, numbers)
        journal, total = journal or Journal(), sum(map(bool, sources))
        rows = [i for i, source in enumerate(sources) if source and i not in journal.rows]
        for found in self._write([sources[i] for i in rows], settings, [numbers[i] for i in rows]):
            journal.add({rows[i]: list(dict.fromkeys(texts))[:n] for i, texts in found.items()})
            on_progress(RowProgress(len(journal.rows), total))
        return [(journal.rows.get(i, []) + [""] * n)[:n] for i in range(len(sources))]

    @abstractmethod
    def _write(
        self, texts: list[str], settings: DecodingSettings, numbers: Sequence[int]
    ) -> Iterator[dict[int, list[str]]]:
        """Yield, batch by batch, the outputs of each text by its index, best first."""


def _temperature(own: DecodingSettings, given: dict[str, float]) -> float:
    """A beam asks for search and a sampling setting for sampling, whatever the model's default."""
    narrowed = given.get("top_k") or given.get("top_p", 1) < 1
    if "beam" in given and (given.get("temperature") or narrowed):
        raise InputError(
            "Give a beam to search, or temperature, top-k or top-p to sample: not both."
        )
    if "beam" in given:
        return 0
    return given.get("temperature", own.temperature or float(bool(narrowed)))
