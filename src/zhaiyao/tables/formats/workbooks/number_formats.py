"""The text that a sheet shows for a value in a number format (ECMA-376, part 1, 18.8.31)."""

import datetime
import math
import operator
import re
from contextlib import suppress
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from zhaiyao.tables.cells import Cell, Formatted, cell_text

# Formats that a workbook refers to by id alone. 27 to 36, and from 50, are the zh-CN ones.
BUILT_IN = {
    1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00",
    12: "# ?/?", 13: "# ??/??", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 30: "m-d-yy", 31: "yyyy年m月d日",
    32: "h时mm分", 33: "h时mm分ss秒", 37: "#,##0;-#,##0", 38: "#,##0;-#,##0",
    39: "#,##0.00;-#,##0.00", 40: "#,##0.00;-#,##0.00", 45: "mm:ss", 46: "[h]:mm:ss",
    47: "mm:ss.0", 48: "##0.0E+0",
    # What these two show depends on the computer's locale.
    14: "yyyy-mm-dd", 22: "yyyy-mm-dd hh:mm",
    **dict.fromkeys([27, 36, 50, 52, 57], "yyyy年m月"),
    **dict.fromkeys([28, 29, 51, 53, 54, 58], "m月d日"),
    **dict.fromkeys([34, 55], "上午/下午h时mm分"),
    **dict.fromkeys([35, 56], "上午/下午h时mm分ss秒"),
}  # fmt: skip
# Day 0, by whether the workbook uses the 1904 date system.
EPOCHS = {False: datetime.datetime(1899, 12, 30), True: datetime.datetime(1904, 1, 1)}

_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]'
    r"|\[(?P<condition>[<>=]+-?[\d.]+)\]"
    r"|(?P<time>\[(?:h+|m+|s+)\]|am/pm|a/p|上午/下午|y+|m+|d+|h+|s+|a{3,4})"
    r"|(?P<code>general|g/通用格式|e[-+]|[0#?.,%/@;])|[_*].|\[[^\]]*\]|(?P<plain>.)",
    re.IGNORECASE | re.DOTALL,
)
_COMPARISONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "=": operator.eq, "<>": operator.ne,
}  # fmt: skip
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


class _Section(NamedTuple):
    """One of the semicolon-separated sections of a format code.

    `kinds` has a character for each token, so that regular expressions can match on them: 0 for a
    digit placeholder, T for a part of a date or time, G for the unformatted value (General), E for
    an exponent, each of `.,%/` for itself, and a space for literal text.
    """

    tokens: list[str]
    kinds: str
    condition: str


def formatted(value: Cell, code: str, epoch: datetime.datetime = EPOCHS[False]) -> Cell:
    """Return a value as a `Formatted`, or unchanged if the format does not apply or alter it."""
    with suppress(ArithmeticError, ValueError):
        text = _render(value, _parse_code(code), epoch).strip()
        if text and text != value:
            return Formatted.of(text, _typed_value(value, code, epoch), code)
    return value


def _typed_value(value: Cell, code: str, epoch: datetime.datetime) -> Cell:
    """Convert a number of days to a date, time or duration, if its format shows it as one."""
    if not (isinstance(value, int | float) and "T" in _parse_code(code)[0].kinds):
        return value
    moment = _to_datetime(value, epoch)
    if re.search(r"\[[hms]+\]", code, re.IGNORECASE):
        return moment - epoch
    return moment.time() if value < 1 else moment


@lru_cache(1024)
def _parse_code(code: str) -> list[_Section]:
    if re.match(r"\[\$-(?:F800|x-sysdate)", code):  # the system's date format
        code = BUILT_IN[14]
    sections, tokens, kinds, condition = [], list[str](), "", ""
    for match in _TOKEN.finditer(f"{code};"):
        text = match[match.lastgroup] if match.lastgroup else ""
        if match.lastgroup == "condition":
            condition = text
        elif match.lastgroup == "code" and text == ";":
            sections.append(_Section(tokens, kinds, condition))
            tokens, kinds, condition = [], "", ""
        else:
            tokens.append(text)
            letter = {"#": "0", "?": "0", "@": "G"}.get(text, text[:1].upper())
            kinds += {"time": "T", "code": letter}.get(match.lastgroup or "", " ")
    return sections or [_Section([], "", "")]


def _render(value: Cell, sections: list[_Section], epoch: datetime.datetime) -> str:
    if isinstance(value, str):
        tokens = sections[-1].tokens if "@" in sections[-1].tokens and value else ["@"]
        return "".join(value if token == "@" else token for token in tokens)
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return _render_date(_to_datetime(value, epoch), sections[0], epoch)
    if not isinstance(value, int | float) or isinstance(value, bool):
        return ""
    section, signed = _section_for(value, sections)
    if "T" in section.kinds:
        return _render_date(_to_datetime(value, epoch), section, epoch)
    text = _render_number(Decimal(f"{abs(value):.15g}"), section)
    return ("-" if signed and value < 0 and re.search("[1-9]", text) else "") + text.strip()


def _section_for(value: float, sections: list[_Section]) -> tuple[_Section, bool]:
    """Return the section that applies, and whether a negative value needs a minus sign."""
    numeric = [section for section in sections[:3] if "@" not in section.tokens] or sections[:1]
    default_conditions = [">0" if len(numeric) > 2 else ">=0", "<0"]
    for section, default in zip(numeric[:-1], default_conditions, strict=False):
        test, limit = re.findall(r"([<>=]+)(.+)", section.condition or default)[0]
        if _COMPARISONS.get(test, operator.eq)(value, float(limit)):
            return section, not (test.startswith("<") and float(limit) <= 0)
    return numeric[-1], len(numeric) != 2 or numeric[0].condition not in ("", ">=0", ">0")


def _render_number(value: Decimal, section: _Section) -> str:
    tokens, kinds = list(section.tokens), section.kinds
    value *= 100 ** kinds.count("%")
    if "G" in kinds:
        tokens[kinds.index("G")] = cell_text(float(value))
        return "".join(tokens)
    if "/" in kinds and (fraction := re.search(r"(?:(0[0,]*) +)?(0+)/(0*)", kinds)):
        return _render_fraction(value, tokens, fraction)

    mantissa = kinds.partition("E")[0]
    point = mantissa.index(".") if "." in mantissa else len(mantissa)
    whole = [i for i in range(point) if kinds[i] == "0"]
    decimals = [i for i in range(point, len(mantissa)) if kinds[i] == "0"]
    for commas in re.finditer("(?<=0),+", mantissa):  # those after the last digit divide by 1,000
        if not mantissa.startswith("0", commas.end()):
            value /= 1000 ** len(commas[0])
        tokens[commas.start() : commas.end()] = [""] * len(commas[0])
    step = Decimal(1).scaleb(-len(decimals))
    if "E" in kinds:
        size = max(len(whole), 1)
        rounded = Context(size + len(decimals), ROUND_HALF_UP).plus(value)
        power = rounded.adjusted() // size * size if value else 0
        value, exponent_at = value.scaleb(-power), len(mantissa)
        tokens[exponent_at] = tokens[exponent_at][0] + (
            "-" if power < 0 else tokens[exponent_at][1].strip("-")
        )
        _fill_digits(
            tokens, [i for i in range(exponent_at, len(kinds)) if kinds[i] == "0"], str(abs(power))
        )

    digits, _, rest = f"{_EXACT.quantize(value, step):f}".partition(".")
    for i, digit in zip(decimals, rest.rstrip("0").ljust(len(decimals)), strict=True):
        tokens[i] = digit.strip() or _padding(tokens[i])
    if "." in mantissa:
        dot = "." if any(tokens[i] for i in decimals) else ""
        tokens[point] = dot if whole else digits.lstrip("0") + dot
    _fill_digits(tokens, whole, digits.lstrip("0"))
    if re.search("0,+0", kinds[:point]):
        span = slice(whole[0], whole[-1] + 1)
        tokens[span] = [re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", "".join(tokens[span]))]
    return "".join(tokens)


def _fill_digits(tokens: list[str], positions: list[int], digits: str) -> None:
    """Put digits into placeholders from the right. The leftmost takes all that remain."""
    for i in reversed(positions):
        taken, digits = (digits, "") if i == positions[0] else (digits[-1:], digits[:-1])
        tokens[i] = taken or _padding(tokens[i])


def _padding(placeholder: str) -> str:
    """Return what a placeholder shows without a digit: 0 shows a zero, and # and ? nothing."""
    return "0" if placeholder == "0" else ""


def _render_fraction(value: Decimal, tokens: list[str], match: re.Match[str]) -> str:
    """`match` has the placeholders of the whole part, the numerator and the denominator."""
    after_slash = "".join(tokens[match.start(3) :])
    if fixed := re.match(r"[1-9]\d*", after_slash):
        denominator, after = int(fixed[0]), after_slash[fixed.end() :]
    else:
        nearest = Fraction(value).limit_denominator(10 ** len(match[3]) - 1)
        denominator, after = nearest.denominator, "".join(tokens[match.end() :])
    numerator = math.floor(value * denominator + Decimal("0.5"))
    whole, numerator = divmod(numerator, denominator) if match[1] else (0, numerator)
    parts = [str(whole) if whole else "", f"{numerator}/{denominator}" if numerator else ""]
    return "".join(tokens[: match.start()]) + (" ".join(parts).strip() or "0") + after


def _to_datetime(value: Cell, epoch: datetime.datetime) -> datetime.datetime:
    """Convert a date, a time, a duration or a number of days to a datetime."""
    match value:
        case datetime.datetime():
            return value
        case datetime.date():
            return datetime.datetime.combine(value, datetime.time())
        case datetime.time():
            return datetime.datetime.combine(epoch, value)
        case datetime.timedelta():
            return epoch + value
    return epoch + datetime.timedelta(milliseconds=round(float(str(value)) * 86_400_000))


def _render_date(moment: datetime.datetime, section: _Section, epoch: datetime.datetime) -> str:
    tokens, positions = list(section.tokens), [i for i, k in enumerate(section.kinds) if k == "T"]
    if decimals := re.search(r"\.(0+)", section.kinds):
        tokens[slice(*decimals.span(1))] = f"{moment.microsecond:06}"[: len(decimals[1])]
    elif moment.microsecond >= 500_000:
        moment += datetime.timedelta(seconds=1)
    codes = [tokens[i].lower() for i in positions]
    letters = f" {''.join(code.lstrip('[')[0] for code in codes)} "  # token n is at n + 1
    has_am_pm = "/" in "".join(codes)
    for n, (i, code) in enumerate(zip(positions, codes, strict=True)):
        # m is the month, except after hours or before seconds.
        is_minutes = code[0] == "m" and (letters[n] == "h" or letters[n + 2] == "s")
        if "/" in code:
            tokens[i] = tokens[i].split("/")[moment.hour >= 12]
        elif code[0] == "[":
            tokens[i] = str(int((moment - epoch).total_seconds() // _SECONDS[code[1]]))
        elif code[0] == "a":
            tokens[i] = ("星期" if len(code) > 3 else "") + "一二三四五六日"[moment.weekday()]
        elif code[0] in "md" and len(code) > 2:
            names = _MONTHS.split() if code[0] == "m" else _WEEKDAYS.split()
            name = names[moment.month - 1 if code[0] == "m" else moment.weekday()]
            tokens[i] = name[: {3: 3, 5: 1}.get(len(code))]  # mmm is Jan, and mmmmm is J
        else:
            number = {
                "y": moment.year if len(code) > 2 else moment.year % 100,
                "m": moment.minute if is_minutes else moment.month,
                "d": moment.day,
                "h": (moment.hour % 12 or 12) if has_am_pm else moment.hour,
                "s": moment.second,
            }[code[0]]
            tokens[i] = f"{number:0{len(code)}}"
    return "".join(tokens) if positions else ""
