"""The text that a sheet shows for a number or a date, in the formats that people usually pick."""

import datetime
import re
from decimal import ROUND_HALF_UP, localcontext
from decimal import Decimal as Exact
from functools import lru_cache

# 14 and 22, the short dates, are left out: what they show depends on the reader's computer.
BUILT_IN = {
    "1": "0",
    "2": "0.00",
    "3": "#,##0",
    "4": "#,##0.00",
    "9": "0%",
    "10": "0.00%",
    "20": "h:mm",
    "21": "h:mm:ss",
    "31": 'yyyy"年"m"月"d"日"',
    "57": 'yyyy"年"m"月"',
    "58": 'm"月"d"日"',
}

_PIECE = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)(?:-(?!F[48]00|x-)[^\]]*)?\]'
    r"|[_*].|\[(?:red|blue|green|black)\]"
    r"|(?P<code>[#0](?:[#0,]*[#0])?(?:\.0*#*)?|y+|m+|d+|h+|s+|[a-z@?\[])|(?P<plain>.)",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"([#0,]+)\.?(0*)(#*)")
_FIELDS = {"y": "year", "m": "month", "d": "day", "h": "hour", "s": "second"}


def shown(value: object, code: str) -> str | None:
    """Return a value in a number format, or None if the format is not one of the usual kinds."""
    sections = code.split(";")
    if isinstance(value, datetime.date | datetime.time):
        return _moment(value, *_pieces(sections[0]))
    if not isinstance(value, int | float) or isinstance(value, bool):
        return None
    own = 1 if value < 0 else 2 if value == 0 else 0
    own *= own < len(sections)
    text = _number(abs(value), *_pieces(sections[own]))
    return text and "-" * (value < 0 and not own) + text


@lru_cache(1024)
def _pieces(section: str) -> tuple[list[str], list[str]]:
    """Return a format's codes, and the literal texts before, between and after them."""
    codes, literals = list[str](), [""]
    for piece in _PIECE.finditer(section):
        if piece["code"]:
            codes.append(piece["code"].lower())
            literals.append("")
        else:
            # A bare percent sign scales the number, and a quoted one does not.
            literals[-1] += "\0" if piece["plain"] == "%" else "".join(piece.groups(""))
    return codes, literals


def _number(value: float, codes: list[str], literals: list[str]) -> str | None:
    digits = _DIGITS.fullmatch(codes[0]) if len(codes) == 1 else None
    if not digits or literals[1].startswith(","):
        return None
    whole, needed, optional = digits.groups()
    with localcontext(rounding=ROUND_HALF_UP):
        exact = Exact(f"{value:.15g}") * 100 ** "".join(literals).count("\0")
        left, _, right = f"{exact:{',' * (',' in whole)}.{len(needed + optional)}f}".partition(".")
    right = right.rstrip("0").ljust(len(needed), "0")
    text = left.zfill(whole.count("0")) + (right and f".{right}")
    return text.join(literals).replace("\0", "%").strip()


def _moment(value: object, codes: list[str], literals: list[str]) -> str | None:
    text, letters = literals[0], f" {''.join(code[0] for code in codes)} "
    for i, code in enumerate(codes):
        minutes = code[0] == "m" and (letters[i] == "h" or letters[i + 2] == "s")
        number = getattr(value, "minute" if minutes else _FIELDS.get(code[0], ""), None)
        if number is None and (minutes or code[0] in "hs"):
            number = 0
        if number is None or (len(code) > 2 and code[0] != "y"):  # such as the name of a month
            return None
        text += f"{number % 100 if len(code) <= 2 else number:0{len(code)}}{literals[i + 1]}"
    return text.strip()
