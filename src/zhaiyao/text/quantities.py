"""Quantities and codes, which an output must copy from its source whole or not at all.

A quantity is a number with its comparison, sign, fraction, exponent, multiplier, range and unit:
<0.5mm, -196℃, 3×10⁹/L, 2.5万元, 3-5天, 三十毫克. A code is Latin letters with digits: EA888.
Two are the same if their keys are equal.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from zhaiyao.text.folding import plain_form


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(sorted(words.split(), key=len, reverse=True))})"


# The grammar, from its smallest parts up. `_pattern` puts it together.
_MEASURES = _any_of(
    "毫克 微克 纳克 千克 公斤 克 斤 吨 磅 毫升 微升 升 毫米 厘米 分米 微米 纳米 千米 公里 米 英里 "
    "英寸 英尺 寸 尺 平方米 平方公里 平方厘米 平方 平米 立方米 立方 公顷 亩 毫米汞柱 毫摩尔 摩尔 "
    "国际单位 摄氏度 华氏度 分贝 赫兹 伏 毫安 安培 千瓦时 千瓦 瓦 兆帕 千帕 千卡 大卡 马力 "
    "元 美元 欧元 日元 港元 港币 英镑 块钱 小时 个小时 分钟 秒钟 毫秒 秒 天 个月 年 周岁 岁 "
    "星期 个星期 倍 个百分点 粒 点钟 点半"
)
# Chinese classifiers. After 一 these are as often a word or an article: 一个, 一度, 一周, 一片狼藉.
_COUNTERS = _any_of(
    "个 次 度 周 片 块 折 成 人 名 位 户 家 例 件 条 项 种 类 台 辆 套 张 只 支 瓶 袋 盒 包 箱 滴 "
    "针 颗 枚 份 篇 页 层 楼 栋 级 期 号 月 日 夜 剂 丸 疗程 人次 季度 公分 两"
)
_AFTER_DIGITS = _any_of("分 点 时 角 毛 码 迈 转 圈 档 缸 款 单位 兆 方 平 安")
_SYMBOL = r"(?:[%‰‱℃℉€£¥$\u3380-\u33df]|°[CFcf]?)"
_SPACED_UNIT = r"(?:(?-i:[gmshLlVAWKNJt])|{})(?![a-z0-9'’])".format(
    _any_of(
        "mg [μµu]g mcg ng kg lbs? oz ml [μµu]l dl cc mm cm km nm [μµu]m ft mph ms min hrs? sec iu "
        "mmol [μµu]mol mol mmhg k?pa mpa bar psi [kmg]?hz db [km]v ma mah [kmg]w kwh [kmgt]b "
        "[kmg]bps k?cal ppm rpm bpm percent [ap]m"
    )
)
_UNIT_WORD = r"{}s?(?![a-z])".format(
    _any_of(
        "second minute hour day week month year dollar euro pound yuan cent degree mile inche? "
        "meter metre kilometer kilometre gram kilogram milligram liter litre"
    )
)
_LETTER = r"[a-zμµωΩ]"
_POWER = r"(?:[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹ⁿ]+|\^[-+−]?\d+)"
_FRACTION = "[¼-¾⅐-⅞]"
_DIGITS = (
    rf"(?:\d+(?:[.:/⁄]\d+|,\d{{3}}(?!\d))*|(?<![^\s,，:<>≤≥=(+−-])\.\d+|(?={_FRACTION}))"
    rf"(?: ?{_FRACTION}|(?<!\d\d\d) \d/\d(?![\d/]))?(?:e[-+]?\d+(?![a-z]))?{_POWER}?"
)
_ONES = "[一二两三四五六七八九壹贰叁肆伍陆柒捌玖]"
_PLACE = "[十百千万亿拾佰仟萬億]"  # place values: ten, hundred, thousand and so on
_DECIMALS = "(?:点[零一二三四五六七八九]+)"
_LARGE_NUMERAL = (
    rf"(?:{_ONES}{{1,2}}{_PLACE}|[十拾](?={_ONES}|[万亿]))(?:{_PLACE}|零|{_ONES})*{_DECIMALS}?"
)
_SMALL_NUMERAL = rf"(?:(?:{_ONES}|[零〇]){{1,4}}{_DECIMALS}?|十{_DECIMALS}?|十?几十?|半)"
_MULTIPLIER = (
    r"(?:[多余]?(?:[十百千]?[万亿萬億]+|[百千](?![克米瓦帕卡分]))"
    r"| ?(?:hundred|thousand|million|billion|trillion)(?![a-z]))"
)
_NUMBER = rf"{_DIGITS}(?: ?[×x*] ?{_DIGITS})*(?: ?{_MULTIPLIER}(?:\d+{_MULTIPLIER}?)*)?"
_PER = rf"(?:/(?:{_LETTER}+{_POWER}?|{_MEASURES}|{_COUNTERS}|[分㎡㎏]))*"
_LATIN_UNIT = rf"(?:{_LETTER}[a-z0-9μµ₀-₉]*{_POWER}?| {_SPACED_UNIT}{_POWER}?| ?{_SYMBOL})"
_UNIT = (
    rf"(?:{_LATIN_UNIT}|[ -]{_UNIT_WORD}"
    rf"| ?[多余]?(?:个半(?:月|小时)|{_MEASURES}|{_COUNTERS}|{_AFTER_DIGITS})半?"
    rf"(?:(?<=[米块斤度])\d(?![\d.、a-z]|{_MEASURES}|{_COUNTERS}))?)"  # 38度5
)
_SIGN = r"(?:(?:(?<![a-z0-9+–−-])[-+–−]|±|负|零下|\bminus )?[$¥€£]?)"
_ARABIC = (
    rf"{_NUMBER}(?:(?:[至到]|{_UNIT}? ?[~〜±] ?|{_UNIT}?[-–—]){_SIGN}{_NUMBER})*{_UNIT}?{_PER}"
)
_NUMERAL = rf"(?:{_LARGE_NUMERAL}|{_SMALL_NUMERAL})"
_CHINESE = (
    rf"(?:{_NUMERAL}|[百千万])分之(?:{_DIGITS}|{_NUMERAL}|百)"
    rf"|(?:{_NUMERAL}[至到~-])?"
    rf"(?:{_NUMERAL}[多余]?(?:[万亿]|个半(?:月|小时)|{_MEASURES}|{_SYMBOL}|{_SPACED_UNIT})"
    rf"|(?![零几]|一(?!{_PLACE}|点|片(?![^\W\d]))){_NUMERAL}[多余]?{_COUNTERS}|{_LARGE_NUMERAL})"
    rf"{_MEASURES}?(?:半|(?<=[米块斤度]){_ONES}(?![^\W\d]))?{_PER}"
)
_COMPARISON = (
    r"(?:(?<![-=])[<>]=?|[≤≥≦≧⩽⩾≈≠]|不?(?:[大小高低多少]于(?:等于)?|超过)|不[足到满]|至[少多]|最[多少]"
    r"|\b(?:(?:no )?(?:less|more|fewer) than|at (?:least|most))) ?"
)
_CODE = (
    rf"(?<![a-z])[a-z]++(?:[₀-₉][a-z₀-₉]*|-?(?=\d){_NUMBER}(?:{_LATIN_UNIT}?[-~]{_NUMBER})*"
    rf"(?:{_LATIN_UNIT}|{_MEASURES}|度)?{_PER})"  # T38.5℃ and BP120/80 are whole too
)
_NUMERIC = r"\d¼-¾⅐-⅞₀-₉一二两三四五六七八九十壹贰叁肆伍陆柒捌玖拾零〇几半"
_HAS_NUMBER = re.compile(f"[{_NUMERIC}]|分之")
_NUMBER_BEFORE = re.compile(rf"[{_NUMERIC}](?: |[A-Za-z/]*)$")
_NUMBER_ATTACHED = re.compile(r"\d[A-Za-z/]*$")

# Full width to ASCII, one character for one, so that offsets stay valid. The Chinese comma is left
# out: it never stands within a number.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"}
_NARROW |= str.maketrans("\u3000\xa0\u202f￥﹣﹢﹤﹥﹪", "   ¥-+<>%")
_KEY_FORMS = str.maketrans("−–—〜⁄≦≧⩽⩾", "---~/≤≥≤≥")
# Mega is not milli, a byte is not a bit, and mM is not mm.
_CASE_MATTERS = re.compile(r"((?<=\d)M(?=[WwVvJjΩ]|[Pp]a|[Hh]z)|(?<=\d[kKMGT])B|(?<=\d[mμn])M)")
_KEY_OMITS = re.compile(r"(?<=\d)-(?=[a-z])|(?<=[a-z]{3})s$")  # 5-year is 5 years
_NAME = re.compile(r"[a-z]+-?\d{1,3}[a-z]*|\d[sgdk]")
_BEFORE_ITEM, _AFTER_ITEM = re.compile(r"(?<![^\s,，。;:!?|(])"), re.compile(r"[.、),，:](?!\d)")
_SENTENCE_ENDS = tuple("。！？!?")
_MAX_LENGTH, _MAX_PREFIX = 64, 20  # characters of a quantity: in all, and before its first digit
_TAIL = 12  # characters at the end of an unfinished text, which its last token may affect
_CONTEXT = 2  # characters after a unit, by which it is found in the source
_MIN_NAME_ROWS = 5
_MAX_NEW_AMOUNTS = 0.25  # per row


class Quantity(NamedTuple):
    """The span of a quantity or code in a text. `key` is its text without width, case or spaces."""

    start: int
    end: int
    key: str


@lru_cache(32)
def quantities_in(text: str) -> tuple[Quantity, ...]:
    """Return a text's quantities and codes, in order."""
    quantities, narrow, end = list[Quantity](), "", 0
    while number := _HAS_NUMBER.search(text, end):  # far quicker than the whole pattern
        narrow = narrow or text.translate(_NARROW)
        match = _pattern().search(narrow, max(end, number.start() - _MAX_PREFIX))
        if not match:
            break
        end = match.end()
        quantities.append(Quantity(match.start(), end, _key(match[0])))
    return tuple(quantities)


def quantity_keys(text: str) -> set[str]:
    """Return the keys of a text's quantities and codes."""
    return {quantity.key for quantity in quantities_in(text)}


def unsupported(text: str, source: str, translated: bool = False) -> list[Quantity]:
    """Return the quantities of a text that its source lacks, and units that lost their numbers.

    These are likely hallucinations. A `translated` text has its own units and numerals, so only its
    digits and signs are compared.
    """
    end = len(text)
    if source.startswith(text) and (
        text.endswith(_SENTENCE_ENDS) or safe_cut_index(source, end) == end
    ):
        return []
    quantities = list(_without_list_numbers(text))
    if translated:
        known = {"", *map(_digits, quantity_keys(source) if quantities else ())}
        return [quantity for quantity in quantities if _digits(quantity.key) not in known]
    start = source.find(text) if quantities else -1
    if start >= 0:  # a verbatim copy, so most of a long source need not be parsed
        near = quantity_keys(source[max(start - _MAX_LENGTH, 0) : start + len(text) + _MAX_LENGTH])
        quantities = [quantity for quantity in quantities if quantity.key not in near]
    known = quantity_keys(source) if quantities else set()
    return sorted([*(q for q in quantities if q.key not in known), *_orphaned_units(text, source)])


def not_in_source(text: str, source: str, translated: bool = False) -> list[str]:
    """Return the distinct `unsupported` quantities, as the text spells them."""
    return list(dict.fromkeys(text[a:b] for a, b, _ in unsupported(text, source, translated)))


def quantities_allowed(text: str, source: str, others: Collection[str], finished: bool) -> bool:
    """Return whether each quantity of a text is in its source, or has its key among `others`.

    A text that is not `finished` is a prefix under decoding, whose last quantity need only be the
    start of an allowed one. It is assumed to have passed this test before its last token.
    """
    if any(_orphaned_units(text, source, finished)):
        return False
    if not (finished or _HAS_NUMBER.search(text, max(len(text) - _TAIL, 0))):
        return True
    for start, _, key in _without_list_numbers(text, finished):
        allowed = quantity_keys(source).union(others)
        if key not in allowed:
            prefix = _key(text[start:].translate(_NARROW)).rstrip("-")
            return not finished and any(whole.startswith(prefix) for whole in allowed)
    return True


def safe_cut_index(text: str, end: int) -> int:
    """Return the last index up to `end` at which a text can be cut without splitting a quantity."""
    start = max(end - _MAX_LENGTH, 0)
    near = quantities_in(text[start : end + _MAX_LENGTH]) if end < len(text) else ()
    return next((start + a for a, b, _ in near if a < end - start < b), end)


def is_name(key: str) -> bool:
    """Return whether a key is a short name, such as 4S or A7, and not an amount or an ID number."""
    return bool(_NAME.fullmatch(key))


def frequent_new_names(sources: Sequence[str], targets: Sequence[str]) -> list[str] | None:
    """Return the keys of the names that targets often add to their sources, such as 4S.

    Return None if they add so many amounts that generating new ones is part of the task.
    """
    rows = list(zip(targets, sources, strict=True))
    added = Counter(key for row in rows for key in {q.key for q in unsupported(*row)})
    amounts = sum(count for key, count in added.items() if not is_name(key))
    if amounts > _MAX_NEW_AMOUNTS * len(rows):
        return None
    return sorted(key for key, count in added.items() if is_name(key) and count >= _MIN_NAME_ROWS)


@cache
def _pattern() -> re.Pattern[str]:
    """Return the pattern of a code or a quantity, which is compiled on first use."""
    first = rf"(?=[{_NUMERIC}<>≤≥≦≧⩽⩾≈≠±$¥€£.+–−百千万负不大小高低多少超至最-]|\b[aflmn])"
    quantity = rf"(?:{_COMPARISON})?{_SIGN}(?:{_CHINESE}|{_ARABIC})(?:以[上下内])?"
    return re.compile(f"{_CODE}|{first}{quantity}", re.IGNORECASE)


def _without_list_numbers(text: str, finished: bool = True) -> Iterator[Quantity]:
    """Yield a text's quantities, without the 1, 2 and 3 that number the items of a list."""
    item = 1
    for quantity in quantities_in(text):
        if quantity.key == str(item):
            narrow, end = text.translate(_NARROW), quantity.end
            marked = _AFTER_ITEM.match(narrow, end) or (not finished and end == len(text))
            if marked and _BEFORE_ITEM.match(narrow, quantity.start):
                item += 1
                continue
        yield quantity


def _orphaned_units(text: str, source: str, finished: bool = True) -> Iterator[Quantity]:
    """Yield the units that were copied without their numbers, as dB条件 is from -5dB条件."""
    if source.startswith(text):
        return
    for unit in _lone_unit().finditer(text, 0 if finished else max(len(text) - _TAIL, 0)):
        context = text[unit.start() : unit.end() + _CONTEXT]
        if not finished and len(context) < len(unit[0]) + _CONTEXT:
            continue
        number = _NUMBER_BEFORE if unit["known"] else _NUMBER_ATTACHED
        # The unit is orphaned if it follows a number wherever the source has it.
        before = source.split(context)[:-1]
        if before and all(number.search(part[-8:]) for part in before):
            inside = (start <= unit.start() < end for start, end, _ in quantities_in(text))
            if not any(inside):
                yield Quantity(*unit.span(), _key(unit[0]))


@cache
def _lone_unit() -> re.Pattern[str]:
    """Return the pattern of a unit, or of any Latin word, with no number before it."""
    known = rf"{_SYMBOL}|{_SPACED_UNIT}|[万亿]?(?![年天升分]){_MEASURES}"
    return re.compile(rf"(?<![{_NUMERIC}a-z'’每数多])(?:(?P<known>{known})|[a-z]+)", re.IGNORECASE)


@lru_cache(4096)
def _key(spelling: str) -> str:
    """Return the normal form by which two quantities are compared."""
    plain = "".join("".join(map(plain_form, spelling)).translate(_KEY_FORMS).split())
    parts = _CASE_MATTERS.split(plain)
    parts[::2] = map(str.lower, parts[::2])
    return _KEY_OMITS.sub("", "".join(parts))


def _digits(key: str) -> str:
    """Return the part of a key that survives translation: its leading signs and its digits."""
    return "".join(re.findall(r"^[-<>≤≥]+(?=\d)|[\d.⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", key))
