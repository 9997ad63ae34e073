"""`tokens`: show a model's vocabulary, or how it tokenizes a text."""

from typing import Literal

from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.inference.loading import ModelLike, load_trained
from zhaiyao.results import Token
from zhaiyao.tables.cells import joined_text


def tokens(
    model: ModelLike, text: str | None = None, *, side: Literal["source", "target"] = "source"
) -> list[Token]:
    """Return the tokens of a text, after cleaning and before truncation, or else the vocabulary."""
    if side not in ("source", "target"):
        raise InputError(_("The side is source or target."))
    codec = load_trained(model, "cpu").codec
    known = (codec.source_vocabulary if side == "source" else codec.vocabulary).learned_tokens
    if text is None:
        return [Token(token, True) for token in known]
    split = codec.text_tokenizer.sources if side == "source" else codec.text_tokenizer.targets
    lookup = set(known)
    return [Token(t, t in lookup or t.isspace()) for t in split([joined_text(text)])[0]]
