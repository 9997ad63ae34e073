"""The reasons to review an output: the codes that are stored, and the words that are shown."""

from enum import StrEnum

from zhaiyao.i18n import LANGUAGES, N_, _, translations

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
    WRONG_LENGTH = "outside the length limits"
    LONGER_THAN_SOURCE = "longer than its source"
    TEACHER = "written by the teacher"
    # Why a large language model left a row blank.
    REFUSED = "the model refused"
    REPLY_CUT_OFF = "the reply was cut off"
    EMPTY_REPLY = "the reply was empty"
    TOO_LONG = "too long for the model"
    TIMED_OUT = "no reply in time"
    REQUEST_FAILED = "the request failed"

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
    Reason.WRONG_LENGTH: N_("outside the length limits"),
    Reason.LONGER_THAN_SOURCE: N_("longer than its source"),
    Reason.TEACHER: N_("written by the teacher"),
    Reason.REFUSED: N_("the model refused"),
    Reason.REPLY_CUT_OFF: N_("the reply was cut off"),
    Reason.EMPTY_REPLY: N_("the reply was empty"),
    Reason.TOO_LONG: N_("too long for the model"),
    Reason.TIMED_OUT: N_("no reply in time"),
    Reason.REQUEST_FAILED: N_("the request failed"),
}


def describe_reason(code: str) -> str:
    """Return one of `Prediction.reasons` in the user's language. An unknown code is unchanged."""
    kind, _separator, text = code.partition(_SEPARATOR)
    return _(_WORDS[kind], text=text) if kind in _WORDS else code


def wordings_of(reason: Reason) -> set[str]:
    """Return how a table may have a reason, whichever language it was written in."""
    return {translations(language).gettext(_WORDS[reason]) for language in LANGUAGES}
