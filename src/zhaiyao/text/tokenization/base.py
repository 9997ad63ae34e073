"""The interface of all tokenizers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any


class Tokenizer(ABC):
    """Splits texts into tokens, and joins tokens into text.

    `join(split([text])[0]) == text`, except where a tokenizer respaces or normalises. A tokenizer
    knows no ids: an out-of-vocabulary (OOV) token is still a token, and a model can copy it.
    """

    kind: str  # its name in the setting `text.tokens` and in a saved model

    @abstractmethod
    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        """Return the tokens of each text."""

    def join(self, tokens: Sequence[str]) -> str:
        """Return the text of some tokens."""
        return "".join(tokens)

    def to_json(self) -> dict[str, Any]:
        """Return all that `load_tokenizer` needs to rebuild it."""
        return {"kind": self.kind}
