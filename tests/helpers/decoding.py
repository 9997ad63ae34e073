"""Values to try the decoding settings with."""

from zhaiyao.config.settings import DecodingSettings

# A valid value other than the default. A new decoding setting needs no entry if it is a number
# that can be raised by one.
_EXAMPLES = {"top_p": 0.5, "consensus": 2, "whole_codes": True, "keep": ["甲"], "ban": ["乙"]}


def example_of(name):
    """Return a valid value of a decoding setting that differs from its default."""
    if name in _EXAMPLES:
        return _EXAMPLES[name]
    return (getattr(DecodingSettings(), name) or 0) + 1
