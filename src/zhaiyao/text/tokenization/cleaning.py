"""Optional preprocessing: lowercasing, and removing noise phrases and stop words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from zhaiyao.text.units import LETTER


@dataclass(frozen=True)
class Cleaner:
    """With its defaults it changes nothing. Both lists are matched case-insensitively."""

    lowercase: bool = False
    noise: Sequence[str] = ()
    stop_words: Sequence[str] = ()

    def clean(self, texts: Sequence[str]) -> Sequence[str]:
        """Return the texts without the noise, and lowercased if that is asked for."""
        if self.noise:
            texts = [self._noise.sub("", text).strip() for text in texts]
        return [text.lower() for text in texts] if self.lowercase else texts

    def without_stop_words(self, texts: list[Sequence[str]]) -> list[Sequence[str]]:
        """Return the tokens of each text that are not stop words."""
        if not self.stop_words:
            return texts
        stop = {word.lower() for word in self.stop_words}
        return [[token for token in tokens if token.lower() not in stop] for tokens in texts]

    @cached_property
    def _noise(self) -> re.Pattern[str]:
        phrases = "|".join(map(re.escape, sorted(self.noise, key=len, reverse=True)))
        # A phrase neither starts nor ends within a word, and between two spaces it takes one along.
        edge = rf"(?!(?<={LETTER}){LETTER})"
        return re.compile(rf"(?<= )(?:{phrases}) |{edge}(?:{phrases}){edge}", re.IGNORECASE)
