"""Length limits in characters of Chinese or in words, for a model that counts other tokens.

No fixed rate turns words into subwords. So a row is decoded with generous limits and measured, and
if it misses, is decoded again with limits that its own output suggests.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.errors import InputError
from zhaiyao.i18n import _, advice
from zhaiyao.inference.extractive import first_units
from zhaiyao.inference.jobs import DecodeJob, DecodeResult
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.server.schemas import MAX_LENGTH, Options
from zhaiyao.text.tokenization.tokenizers import Characters
from zhaiyao.text.units import Unit, choose_unit, count_units

_GENEROUS_TOKENS_PER_UNIT = 6
_MAX_RETRIES = 6


class LengthLimits:
    """A request's limits on length. Decode with `settings`, and then `fit` the results.

    Attributes:
        least, most: the limits in characters or words. They are 0 and infinity unless the request
            has `natural_lengths`.
    """

    def __init__(self, model: Predictor, n: int, options: Options) -> None:
        self._model, self._n, overrides = model, n, options.decoding
        self.settings = _resolve(model, n, overrides)
        natural = overrides if options.natural_lengths else {}
        self.least: int = natural.get("min_length", 0)
        self.most: float = natural.get("max_length", math.inf)
        self._counts_characters = isinstance(model, Model) and _counts_characters(model)
        self._needs_fitting = (
            isinstance(model, Model)
            and not self._counts_characters
            and (self.least > 0 or self.most < math.inf)
        )
        if self._needs_fitting:
            generous = _GENEROUS_TOKENS_PER_UNIT * natural.get("max_length", self.least)
            if "max_length" not in natural:
                generous = max(generous, model.decoding.max_length or 0)
            self.settings = self.settings.changed(
                min_length=1, max_length=min(generous, MAX_LENGTH)
            )

    def measure(self, job: DecodeJob, output: str) -> tuple[int, Unit]:
        """Return an output's length, without any prompt, and what that counts."""
        text = self._model.strip_prompt(job.text, output)
        if self._counts_characters:
            return len(text), "char"
        unit = choose_unit([text if isinstance(self._model, Model) else job.text])
        return count_units(text, unit), unit

    def allows(self, job: DecodeJob, output: str) -> bool:
        return self.least <= self.measure(job, output)[0] <= self.most

    def fit(self, jobs: Sequence[DecodeJob], results: Sequence[DecodeResult]) -> list[DecodeResult]:
        """Return the results with only outputs that are within the limits, where any is found."""
        fitted = list(results)
        if not self._needs_fitting:
            return fitted
        pending = {i: self.settings for i, job in enumerate(jobs) if job.text}
        for retries_left in range(_MAX_RETRIES, -1, -1):
            misses = defaultdict[DecodingSettings, list[int]](list)
            for i, settings in pending.items():
                outputs = fitted[i].outputs
                if allowed := [each for each in outputs if each and self.allows(jobs[i], each)]:
                    fitted[i] = fitted[i]._replace(outputs=allowed)
                elif retries_left:
                    misses[self._adjusted(settings, jobs[i], outputs[0])].append(i)
            pending = {}
            for settings, indices in misses.items():
                again = self._model.decode([jobs[i] for i in indices], self._n, settings)
                for i, result in zip(indices, again, strict=True):
                    fitted[i], pending[i] = result, settings
        return fitted

    def _adjusted(
        self, settings: DecodingSettings, job: DecodeJob, output: str
    ) -> DecodingSettings:
        """Return settings whose limits in tokens suit a row whose output missed."""
        assert isinstance(self._model, Model)
        text = self._model.strip_prompt(job.text, output)
        units, unit = self.measure(job, output)
        tokenize = self._model.codec.text_tokenizer.targets
        least, most = settings.min_length, settings.max_length or MAX_LENGTH
        if units > self.most:
            (allowed,) = tokenize([first_units(text, int(self.most), unit)])
            most = max(min(len(allowed), most - 1), 1)
            least = min(least, most)
        else:
            rate = len(tokenize([text])[0]) / max(units, 1)
            least = min(max(math.ceil(rate * self.least), least + 1), MAX_LENGTH)
            most = max(least, most)
        return settings.changed(min_length=least, max_length=most)


def _resolve(model: Predictor, n: int, overrides: dict[str, Any]) -> DecodingSettings:
    """As `resolve_decoding`, but tell a page of wrong lengths without naming their fields."""
    try:
        return model.resolve_decoding(n, overrides)
    except InputError as error:
        least, most = overrides.get("min_length", 1), overrides.get("max_length", math.inf)
        if least < 0 or most < 1:
            on_page = _("A length must be a whole number, 1 or more.")
        elif least > most:
            on_page = _("The shortest length is above the longest. Change one of them.")
        else:
            raise
        raise InputError(advice(str(error), on_page)) from None


def _counts_characters(model: Model) -> bool:
    """Whether a model writes Chinese one character at a time."""
    return (
        isinstance(model.codec.text_tokenizer.tokenizer, Characters)
        and not model.task.is_cross_lingual
        and choose_unit(model.codec.vocabulary.tokens) == "char"
    )
