"""The models that need no training. They take the text's start, or its central sentences."""

import math
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from statistics import median_high
from typing import Any, ClassVar, Self

import numpy as np

from zhaiyao.config import DecodingSettings
from zhaiyao.errors import InputError, count_of
from zhaiyao.limits import MAX_TOKENS
from zhaiyao.predictors.base import Predictor
from zhaiyao.predictors.jobs import Job, Written
from zhaiyao.results import Prediction
from zhaiyao.text.demands import Demands, term_key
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
    def _pick(self, text: str, unit: Unit, settings: DecodingSettings, demands: Demands) -> str:
        """Return enough of a text for the settings. It is then cut to `max_length`."""

    def write(
        self, jobs: Sequence[Job], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, Written]]:
        if outputs := [Written([Prediction(self._extract(job, settings))]) for job in jobs]:
            yield dict(enumerate(outputs))

    def _extract(self, job: Job, settings: DecodingSettings) -> str:
        """Banned terms are cut out, and kept ones that were not picked are added at the end."""
        text, unit, demands = job.text, self._unit or choose_unit([job.text]), job.demands
        spelt = (r"\s*".join(map(re.escape, term_key(term))) for term in demands.ban)
        banned, count = "|".join(spelt), len(demands.ban)
        while count:
            text, count = re.subn(banned, "", text, flags=re.IGNORECASE)
        picked = text.strip() and self._pick(text.strip(), unit, settings, demands)
        added: list[str] = []
        while True:
            room = (settings.max_length or len(picked)) - count_units(" ".join(added), unit)
            start = _first_units(picked, room, unit) if settings.max_length else picked
            output = " ".join(filter(None, [start, *added]))
            if not (missing := demands.missing(output)):
                return output
            added += missing


class Lead(Extractive):
    """The first sentence, or the first `max_length` units."""

    kind, _measure = "lead", "first "

    def _pick(self, text: str, unit: Unit, settings: DecodingSettings, demands: Demands) -> str:
        if settings.max_length:
            return text
        shortest = _first_units(text, settings.min_length, unit) if settings.min_length > 1 else ""
        return max(first_sentence(text), shortest, key=len)


class TextRank(Extractive):
    """The most central sentences in their order: half the root of their number, or enough."""

    kind, _measure = "textrank", ""

    def _pick(self, text: str, unit: Unit, settings: DecodingSettings, demands: Demands) -> str:
        sentences = list(dict.fromkeys(split_sentences(text.replace("|", "\n"))))
        units = [split_units(sentence.lower(), unit) for sentence in sentences]
        ranks = centrality([pairwise(part) if unit == "char" else part for part in units])
        for term in map(term_key, demands.keep):
            holders = [i for i, sentence in enumerate(sentences) if term in term_key(sentence)]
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


EXTRACTIVE = {model.kind: model for model in (Lead, TextRank)}


def _first_units(text: str, count: int, unit: Unit) -> str:
    if count < 1:
        return ""
    units = list(islice(unit_pattern(unit).finditer(text), count))
    return text[: units[-1].end()] if len(units) == count else text
