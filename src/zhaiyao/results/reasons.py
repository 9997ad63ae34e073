"""The reasons to review an output: the codes that are stored, and the words that are shown."""

from enum import StrEnum

from zhaiyao.i18n import N_, _

_SEPARATOR = ": "


class Reason(StrEnum):
    """A kind of reason. A code is one of these, perhaps with the text that it is `about`."""

    DROPPED_NEGATION = "dropped negation"
    NOT_IN_SOURCE = "not in source"
    ILL_FORMED = "ill-formed"
    CONSTRAINT_NOT_MET = "constraint not met"
    EXTRACTED = "extracted clauses"
    LOW_CONFIDENCE = "low confidence"
    TRUNCATED = "cut at the length limit"
    SOURCE_CUT = "source was cut"

    def about(self, text: str) -> str:
        return f"{self}{_SEPARATOR}{text}"


_WORDS: dict[str, str] = {
    Reason.DROPPED_NEGATION: N_("dropped negation: {text}"),
    Reason.NOT_IN_SOURCE: N_("not in source: {text}"),
    Reason.ILL_FORMED: N_("ill-formed"),
    Reason.CONSTRAINT_NOT_MET: N_("constraint not met"),
    Reason.EXTRACTED: N_("extracted clauses"),
    Reason.LOW_CONFIDENCE: N_("low confidence"),
    Reason.TRUNCATED: N_("cut at the length limit"),
    Reason.SOURCE_CUT: N_("source was cut"),
}


def describe_reason(code: str) -> str:
    """Return one of `Prediction.reasons` in the user's language. An unknown code is unchanged."""
    kind, _separator, text = code.partition(_SEPARATOR)
    return _(_WORDS[kind], text=text) if kind in _WORDS else code
