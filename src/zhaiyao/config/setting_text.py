"""A setting's value as text."""

from collections.abc import Sequence


def setting_text(value: object) -> str:
    """Return a setting's value as `--set` takes it."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return ",".join(map(str, value))
    if value is None:
        return "unset"
    return str(value).lower() if isinstance(value, bool) else str(value)
