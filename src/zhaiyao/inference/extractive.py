"""The models that need no training. They take the text's start, or its central sentences."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, pairwise
from statistics import median_high
from typing import Any, ClassVar, Self

import numpy as np

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.errors import InputError, count_of
from zhaiyao.inference.jobs import DecodeResult, Job
from zhaiyao.inference.predictor import Predictor
from zhaiyao.limits import MAX_TOKENS
from zhaiyao.results import Prediction
from zhaiyao.text.constraints import Constraints, find_term, holds_term
from zhaiyao.text.quantities import quantities_in, unsupported, whole_before
from zhaiyao.text.sentences import first_sentence, join_sentences, split_sentences
from zhaiyao.text.textrank import centrality
from zhaiyao.text.units import Unit, choose_unit, count_units, split_units, unit_pattern

_MOST_SENTENCES = 10
_APPLICABLE = "beam", "min_length", "max_length", "seed", "batch_size", "keep", "ban"


class Extractive(Predictor):
    """With `max_length`, it gives at most that many characters of Chinese, or words."""

    kind: ClassVar[str]
    _measure: ClassVar[str]

    def __init__(self, length: int | None = None, unit: Unit | None = None) -> None:
        self.decoding = DecodingSettings(max_length=length)
        self._unit = unit
        size = count_of(length or 0, "character" if unit == "char" else "word")
        self.name = self.identity = f"{self.kind} ({self._measure}{size})" if length else self.kind

    @classmethod
    def like(cls, references: Sequence[str]) -> Self:
        """Return the one whose outputs are as long as the median reference."""
        unit = choose_unit(references)
        length = median_high(count_units(text, unit) for text in references)
        return cls(min(max(length, 1), MAX_TOKENS), unit)

    def settings_for(self, n_best: int, changes: dict[str, Any]) -> DecodingSettings:
        for key in DecodingSettings.model_fields:
            if key not in _APPLICABLE and changes.get(key) is not None:
                raise InputError(f"{key} does not apply to {self.kind}, which only picks text.")
        return super().settings_for(n_best, changes)

    @abstractmethod
    def _pick(
        self, text: str, unit: Unit, settings: DecodingSettings, constraints: Constraints
    ) -> str:
        """Return enough of a text for the settings. It is then cut to `max_length`."""

    def write(
        self, jobs: Sequence[Job], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, DecodeResult]]:
        if outputs := [DecodeResult([self._extract(job, settings)]) for job in jobs]:
            yield dict(enumerate(outputs))

    def _extract(self, job: Job, settings: DecodingSettings) -> Prediction:
        """Banned terms are cut out, and kept ones that were not picked are added at the end."""
        unit, constraints = self._unit or choose_unit([job.text]), job.constraints
        text = _without(constraints.ban, job.text).strip()
        picked = text and self._pick(text, unit, settings, constraints)
        added: list[str] = []
        while True:
            room = (settings.max_length or len(picked)) - count_units(" ".join(added), unit)
            start = first_units(picked, room, unit) if settings.max_length else picked
            output = " ".join(filter(None, [start, *added]))
            missing = [term for term in constraints.missing(output) if added.count(term) < 2]
            if not missing:
                return Prediction(output, truncated=start != picked)
            added += missing


class Lead(Extractive):
    """The first sentence, or the first `max_length` units."""

    kind, _measure = "lead", "first "

    def _pick(
        self, text: str, unit: Unit, settings: DecodingSettings, constraints: Constraints
    ) -> str:
        if settings.max_length:
            return text
        end = _end_of_units(text, settings.min_length, unit) if settings.min_length > 1 else 0
        end = next((b for a, b, _ in quantities_in(text) if a < end < b), end) if end else 0
        return max(first_sentence(text), text[:end], key=len)


class TextRank(Extractive):
    """The most central sentences in their order: half the root of their number, or enough."""

    kind, _measure = "textrank", ""

    def _pick(
        self, text: str, unit: Unit, settings: DecodingSettings, constraints: Constraints
    ) -> str:
        sentences = list(dict.fromkeys(split_sentences(text.replace("|", "\n"))))
        units = [split_units(sentence.lower(), unit) for sentence in sentences]
        ranks = centrality([pairwise(part) if unit == "char" else part for part in units])
        for term in constraints.keep:
            holders = [i for i, sentence in enumerate(sentences) if holds_term(sentence, term)]
            ranks[sorted(holders, key=lambda i: -ranks[i])[:1]] += len(ranks)

        count = min(math.ceil(len(sentences) ** 0.5 / 2), _MOST_SENTENCES)
        chosen, size = list[int](), 0
        for i in np.argsort(-ranks.round(9), kind="stable").tolist():
            if size >= (settings.max_length or settings.min_length) and (
                settings.max_length or len(chosen) >= count
            ):
                break
            chosen.append(i)
            size += len(units[i])
        return join_sentences([sentences[i] for i in sorted(chosen)])


def first_units(text: str, count: int, unit: Unit) -> str:
    """Return a text's first characters or words, less any quantity that they would cut."""
    return text[: whole_before(text, _end_of_units(text, count, unit))].rstrip()


def _end_of_units(text: str, count: int, unit: Unit) -> int:
    if count < 1:
        return 0
    units = list(islice(unit_pattern(unit).finditer(text), count))
    return units[-1].end() if len(units) == count else len(text)


def _without(terms: Sequence[str], text: str) -> str:
    """Cut out some terms, and any quantity that they touch. No two numbers run together."""
    while spans := [span for term in terms for span in find_term(term, text)]:
        cut = {i for start, end in spans for i in range(start, end)}
        for start, end, _ in quantities_in(text):
            if not cut.isdisjoint(range(start, end)):
                cut.update(range(start, end))
        runs = groupby(range(len(text)), cut.__contains__)
        kept = ["".join(text[i] for i in run) for is_cut, run in runs if not is_cut]
        text = " ".join(kept) if unsupported("".join(kept), text) else "".join(kept)
    return text
