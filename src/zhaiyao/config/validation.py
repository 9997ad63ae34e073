"""Why pydantic refused a value, in the user's language."""

from collections.abc import Mapping
from typing import Any

from zhaiyao.i18n import N_, _, language

_WHOLE_NUMBER, _NUMBER = N_("it must be a whole number"), N_("it must be a number")
_BOOLEAN, _TEXT = N_("it must be true or false"), N_("it must be text")
_LIST, _MAPPING = N_("it must be a list"), N_("it must be a set of names and values")
_CHOICE = N_("it must be {expected}")

# By the error's `type`. The fields are those of its `ctx`.
_REASONS = {
    "missing": N_("it is required"),
    "extra_forbidden": N_("there is no such field"),
    "greater_than": N_("it must be greater than {gt}"),
    "greater_than_equal": N_("it must be greater than or equal to {ge}"),
    "less_than": N_("it must be less than {lt}"),
    "less_than_equal": N_("it must be less than or equal to {le}"),
    "finite_number": N_("it must be a finite number"),
    "string_too_short": N_("its length must be at least {min_length}"),
    "string_too_long": N_("its length must be at most {max_length}"),
    "too_short": N_("the number of items must be at least {min_length}"),
    "too_long": N_("the number of items must be at most {max_length}"),
    "json_invalid": N_("it is not valid JSON"),
    **dict.fromkeys(["literal_error", "enum"], _CHOICE),
    **dict.fromkeys(["int_type", "int_parsing", "int_from_float"], _WHOLE_NUMBER),
    **dict.fromkeys(["float_type", "float_parsing"], _NUMBER),
    **dict.fromkeys(["bool_type", "bool_parsing"], _BOOLEAN),
    **dict.fromkeys(["string_type", "string_unicode"], _TEXT),
    **dict.fromkeys(["list_type", "tuple_type"], _LIST),
    **dict.fromkeys(["dict_type", "model_type", "model_attributes_type"], _MAPPING),
}


def validation_reason(problem: Mapping[str, Any]) -> str:
    """Word one of `ValidationError.errors()` as a clause, such as "it must be a number"."""
    fields = {name: _shown(value) for name, value in problem.get("ctx", {}).items()}
    if problem["type"] in _REASONS:
        return _(_REASONS[problem["type"]], **fields)
    if problem["type"] == "value_error":  # from one of zhaiyao's validators, so it is translated
        return str(problem["msg"]).removeprefix("Value error, ")
    return _("it is not valid ({reason})", reason=problem["msg"])


def refusal(key: str, value: object, reason: str) -> str:
    """Return the sentence that refuses a value of a setting or a flag."""
    return _("{key} cannot be {value!r}: {reason}.", key=key, value=value, reason=reason)


def _shown(value: object) -> object:
    if isinstance(value, str) and language() == "zh":  # choices, as in "'a', 'b' or 'c'"
        return value.replace("', '", "、").replace("' or '", " 或 ").strip("'")
    return int(value) if isinstance(value, float) and value.is_integer() else value
