"""Models that need no training: they extract a text's lead, central sentences or best clauses.

Their lengths are in units: characters of Chinese, and otherwise words.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import accumulate, filterfalse, groupby, islice, pairwise
from statistics import median_high
from typing import Any, ClassVar, Self

import numpy as np

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.errors import InputError, count_of
from zhaiyao.i18n import _, using_language
from zhaiyao.inference.jobs import DecodeJob, DecodeResult
from zhaiyao.inference.predictor import Predictor
from zhaiyao.limits import MAX_TOKENS
from zhaiyao.results import Prediction
from zhaiyao.text.clauses import best_clauses
from zhaiyao.text.constraints import Constraints, contains_term, find_term
from zhaiyao.text.quantities import quantities_in, safe_cut_index, unsupported
from zhaiyao.text.sentences import first_sentence, join_sentences, split_sentences
from zhaiyao.text.textrank import centrality
from zhaiyao.text.units import Unit, choose_unit, count_units, split_units, unit_pattern
from zhaiyao.text.well_formed import is_courtesy

_MAX_SENTENCES = 10
_SUPPORTED_OPTIONS = "beam", "min_length", "max_length", "seed", "batch_size", "keep", "ban"


class Extractive(Predictor):
    """A model that selects text from its source. A subclass sets `kind` and implements `_select`.

    Args:
        length: the default `max_length`, in units.
        unit: what lengths count. By default it is chosen for each text.
    """

    kind: ClassVar[str]
    _name_with_length: ClassVar[str] = "{kind} ({length})"

    def __init__(self, length: int | None = None, unit: Unit | None = None) -> None:
        self.decoding = DecodingSettings(max_length=length)
        self._unit = unit
        with using_language("en"):  # the name is a key in JSON
            units = count_of(length or 0, "character" if unit == "char" else "word")
        self.name = self.identity = (
            self._name_with_length.format(kind=self.kind, length=units) if length else self.kind
        )

    @classmethod
    def with_median_length(cls, references: Sequence[str]) -> Self:
        """Return a model whose outputs are as long as the median reference."""
        unit = choose_unit(references)
        length = median_high(count_units(text, unit) for text in references)
        return cls(min(max(length, 1), MAX_TOKENS), unit)

    def resolve_decoding(self, n_best: int, overrides: dict[str, Any]) -> DecodingSettings:
        for key in DecodingSettings.model_fields:
            if key not in _SUPPORTED_OPTIONS and overrides.get(key) is not None:
                raise InputError(
                    _(
                        "{option} does not apply to {model}, which only extracts text.",
                        option=key,
                        model=self.kind,
                    )
                )
        return super().resolve_decoding(n_best, overrides)

    @abstractmethod
    def _select(
        self, text: str, unit: Unit, settings: DecodingSettings, constraints: Constraints
    ) -> str:
        """Return enough of a text for the length settings. The caller cuts it to `max_length`."""

    def decode_batches(
        self, jobs: Sequence[DecodeJob], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, DecodeResult]]:
        if jobs:
            yield {i: DecodeResult([self._extract(job, settings)]) for i, job in enumerate(jobs)}

    def _extract(self, job: DecodeJob, settings: DecodingSettings) -> Prediction:
        """Return a job's output: banned terms are removed, and missing kept terms are appended.

        Appending a term shortens the selected text, which may lose another term: hence the loop.
        """
        unit, constraints = self._unit or choose_unit([job.text]), job.constraints
        text = _remove_terms(job.text, constraints.ban).strip()
        selected = self._select(text, unit, settings, constraints) if text else ""
        appended: list[str] = []
        while True:
            budget = (settings.max_length or len(selected)) - count_units(" ".join(appended), unit)
            head = first_units(selected, budget, unit) if settings.max_length else selected
            output = " ".join(filter(None, [head, *appended]))
            missing = [term for term in constraints.missing(output) if appended.count(term) < 2]
            if not missing:
                return Prediction(output, truncated=head != selected)
            appended += missing


class Lead(Extractive):
    """Lead baseline: the first sentence after any greeting, or the first `max_length` units."""

    kind = "lead"
    _name_with_length = "lead (first {length})"

    def _select(
        self, text: str, unit: Unit, settings: DecodingSettings, constraints: Constraints
    ) -> str:
        if settings.max_length:
            return text
        if settings.min_length <= 1:
            first = first_sentence(text)
            if not is_courtesy(first):
                return first
            return next(filterfalse(is_courtesy, split_sentences(text)), first)
        cut = _end_of_units(text, settings.min_length, unit)
        # Never end inside a quantity.
        cut = next((end for start, end, _key in quantities_in(text) if start < cut < end), cut)
        return max(first_sentence(text), text[:cut], key=len)


class TextRank(Extractive):
    """TextRank (Mihalcea and Tarau 2004): the most central sentences, in their original order.

    It takes enough sentences to fill `max_length`. Without one, it takes half the square root of
    their number, up to ten, or more to reach `min_length`.
    """

    kind = "textrank"

    def _select(
        self, text: str, unit: Unit, settings: DecodingSettings, constraints: Constraints
    ) -> str:
        sentences = list(dict.fromkeys(split_sentences(text.replace("|", "\n"))))
        units = [split_units(sentence.lower(), unit) for sentence in sentences]
        scores = centrality(
            [pairwise(sentence) if unit == "char" else sentence for sentence in units]
        )
        for term in constraints.keep:  # the best sentence that contains it goes to the top
            matches = [i for i, sentence in enumerate(sentences) if contains_term(sentence, term)]
            scores[sorted(matches, key=lambda i: -scores[i])[:1]] += len(scores)

        ranking = np.argsort(-scores.round(9), kind="stable").tolist()
        lengths_before = accumulate((len(units[i]) for i in ranking), initial=0)
        count = sum(
            length < (settings.max_length or settings.min_length) for length in lengths_before
        )
        if not settings.max_length:
            count = max(count, min(math.ceil(len(sentences) ** 0.5 / 2), _MAX_SENTENCES))
        return join_sentences([sentences[i] for i in sorted(ranking[:count])])


class Clauses(Extractive):
    """The source's best clauses, guided by any `drafts` from a network. See `best_clauses`."""

    kind = "clauses"
    drafts: Sequence[str] = ()

    def _select(
        self, text: str, unit: Unit, settings: DecodingSettings, constraints: Constraints
    ) -> str:
        clauses = best_clauses(text, unit, self.drafts, settings.max_length)
        if count_units(clauses, unit) >= settings.min_length:
            return clauses
        return TextRank()._select(text, unit, settings, constraints)


def extract_clauses(
    job: DecodeJob, settings: DecodingSettings, drafts: Sequence[Prediction] = ()
) -> Prediction:
    """Return the best clauses in place of a network's outputs, with its best one's confidence."""
    model = Clauses()
    model.drafts = drafts
    confidence = drafts[0].confidence if drafts else None
    output = model._extract(job, settings)
    return Prediction(output, confidence, output.truncated, extracted=True)


def first_units(text: str, count: int, unit: Unit) -> str:
    """Return a text's first `count` characters or words, without any quantity that they split."""
    return text[: safe_cut_index(text, _end_of_units(text, count, unit))].rstrip()


def _end_of_units(text: str, count: int, unit: Unit) -> int:
    """Return the offset at which a text's first `count` units end."""
    if count < 1:
        return 0
    units = list(islice(unit_pattern(unit).finditer(text), count))
    return units[-1].end() if len(units) == count else len(text)


def _remove_terms(text: str, terms: Sequence[str]) -> str:
    """Remove some terms, and any quantity that they overlap. No two numbers are run together."""
    while spans := [span for term in terms for span in find_term(term, text)]:
        removed = {i for start, end in spans for i in range(start, end)}
        quantities = (range(start, end) for start, end, _key in quantities_in(text))
        removed.update(*(span for span in quantities if not removed.isdisjoint(span)))
        runs = groupby(range(len(text)), removed.__contains__)
        pieces = ["".join(text[i] for i in run) for is_removed, run in runs if not is_removed]
        text = " ".join(pieces) if unsupported("".join(pieces), text) else "".join(pieces)
    return text
