"""Phone, ID and account numbers, and e-mail addresses, which no model may memorise."""

import random
import re
import string
from collections.abc import Sequence

_PERSONAL = re.compile(
    r"\d(?:-?\d){6,}|\d{3,4}(?: \d{4}){2,}"
    r"|(?<![a-z\d_.+-])[a-z\d][a-z\d_.+-]{0,63}+(?=@[a-z\d-]+\.)",
    re.IGNORECASE | re.ASCII,
)
_HINT = re.compile(r"[0-9@](?:(?<=@)|[0-9 -]{6})")  # much quicker to look for


def is_personal(token: str) -> bool:
    """Say whether a token holds seven or more digits in a row, or an e-mail address."""
    return len(token) > 4 and bool(_PERSONAL.search(token))


def anonymized(texts: Sequence[str]) -> Sequence[str]:
    """Return the texts of one row, with made-up numbers and names in place of the personal ones.

    Each is replaced alike throughout the row, so a model still learns to copy it. The same row
    always gets the same ones, and other rows get others.
    """
    if not any(map(_HINT.search, texts)):
        return texts
    rng, made_up = random.Random("\n".join(texts)), dict[str, str]()

    def other(character: str) -> str:
        kind = string.digits if character.isdigit() else string.ascii_lowercase
        return rng.choice(kind) if character.isalnum() else character

    def replacement(found: re.Match[str]) -> str:
        return made_up.setdefault(found[0], "".join(map(other, found[0])))

    return [_PERSONAL.sub(replacement, text) for text in texts]
