"""Personal data (PII) that a model must not memorise: phone, ID and account numbers, and e-mail."""

import random
import re
import string
from collections.abc import Sequence

_PERSONAL = re.compile(
    r"\d(?:-?\d){6,}|\d{3,4}(?: \d{4}){2,}"
    r"|(?<![a-z\d_.+-])[a-z\d][a-z\d_.+-]{0,63}+(?=@[a-z\d-]+\.)",
    re.IGNORECASE | re.ASCII,
)
_HINT = re.compile(r"[0-9@](?:(?<=@)|[0-9 -]{6})")  # a fast prefilter


def is_personal(token: str) -> bool:
    """Return whether a token contains seven or more digits in a row, or an e-mail address."""
    return len(token) > 4 and bool(_PERSONAL.search(token))


def anonymized(texts: Sequence[str]) -> Sequence[str]:
    """Return the texts of one row, with random characters in place of the personal data.

    A value gets the same replacement throughout the row, so a model still learns to copy it. The
    replacements are seeded by the row: it always gets the same ones, and other rows get others.
    """
    if not any(map(_HINT.search, texts)):
        return texts
    rng, replacements = random.Random("\n".join(texts)), dict[str, str]()

    def randomize(character: str) -> str:
        alphabet = string.digits if character.isdigit() else string.ascii_lowercase
        return rng.choice(alphabet) if character.isalnum() else character

    def replace(match: re.Match[str]) -> str:
        return replacements.setdefault(match[0], "".join(map(randomize, match[0])))

    return [_PERSONAL.sub(replace, text) for text in texts]
