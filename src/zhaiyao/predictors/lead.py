"""The baseline that needs no training: the beginning of the text."""

from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import median_high
from typing import Self

from zhaiyao.config import DecodingSettings
from zhaiyao.errors import InputError, count_of
from zhaiyao.limits import MAX_TOKENS
from zhaiyao.predictors.base import Predictor
from zhaiyao.text.sentences import first_sentence
from zhaiyao.text.units import Unit, choose_unit, split_units, unit_pattern

LEAD = "lead"


class Lead(Predictor):
    """Gives the first sentence or, with `max_length`, that many characters of Chinese or words."""

    def __init__(self, length: int | None = None, unit: Unit | None = None) -> None:
        self.decoding = DecodingSettings(max_length=length)
        self._unit = unit
        noun = "character" if unit == "char" else "word"
        self.name = f"{LEAD} (first {count_of(length, noun)})" if length else LEAD
        self.identity = self.name

    @classmethod
    def like(cls, references: Sequence[str]) -> Self:
        """Return the lead that is as long as the median reference."""
        unit = choose_unit(references)
        length = median_high(len(split_units(text, unit)) for text in references)
        return cls(min(max(length, 1), MAX_TOKENS), unit)

    def settings_for(self, n_best: int, changes: dict[str, float | None]) -> DecodingSettings:
        for key in ("length_penalty", "no_repeat_ngram", "temperature", "top_k", "top_p"):
            if changes.get(key) is not None:
                raise InputError(f"{key} does not apply to {LEAD}, which only cuts a text short.")
        return super().settings_for(n_best, changes)

    def _write(
        self, texts: list[str], settings: DecodingSettings, numbers: Sequence[int]
    ) -> Iterator[dict[int, list[str]]]:
        if texts:
            yield {i: [self._beginning(text, settings)] for i, text in enumerate(texts)}

    def _beginning(self, text: str, settings: DecodingSettings) -> str:
        if settings.max_length:
            return self._first_units(text, settings.max_length)
        shortest = self._first_units(text, settings.min_length) if settings.min_length > 1 else ""
        return max(first_sentence(text), shortest, key=len)

    def _first_units(self, text: str, count: int) -> str:
        units = list(islice(unit_pattern(self._unit or choose_unit([text])).finditer(text), count))
        return text[: units[-1].end()] if len(units) == count else text
