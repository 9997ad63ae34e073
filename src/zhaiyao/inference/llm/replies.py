"""From a chat model's reply to a summary: without reasoning, preamble, markup or quotes."""

import re
from collections.abc import Sequence

from zhaiyao.inference.llm.client import Reply
from zhaiyao.results import Reason

_TAGS = "think|thinking|reasoning|thought"
# A chat template may have opened the block, so that the reply has only its end.
_REASONING = re.compile(rf"\A.*</(?:{_TAGS})>", re.DOTALL | re.IGNORECASE)
_OPEN_REASONING = re.compile(rf"\s*<(?:{_TAGS})>", re.IGNORECASE)
_FENCE = re.compile(r"\A```[a-z]*\n(.*?)\n?```\Z", re.DOTALL)
_MARKUP = re.compile(r"\A#{1,6} +|(?<!\*)\*\*(?=[^*\n]+\*\*(?!\*))([^*\n]+)\*\*")

_NOUN = "摘要|总结|概括|概要|标题|主题|译文|翻译"
_ENGLISH_NOUN = "summary|title|headline|translation"
_PREAMBLE = re.compile(
    r"\A(?:(?:好的|当然可以|当然|没问题)[，,。！!]\s*|(?:sure|certainly|of course|okay)[,.!]\s+)?"
    rf"(?:(?:以下|下面|这)是[^\n:：。]{{0,30}}(?:{_NOUN})[^\n:：。]{{0,10}}[:：]"
    rf"|(?:根据[^\n:：。，]{{0,12}}，)?[^\n:：。，]{{0,12}}(?:{_NOUN})(?:如下|为|是)[:：]"
    rf"|(?:内容|简短)?(?:{_NOUN})(?:[:：]|\n)|【(?:{_NOUN})】[:：]?"
    rf"|here(?:'s|’s| is)[^\n:.]{{0,40}}(?:{_ENGLISH_NOUN})[^\n:.]{{0,60}}:"
    rf"|(?:{_ENGLISH_NOUN})(?::|\n))\s*",
    re.IGNORECASE,
)
_AFTERWORD = re.compile(
    r"\s*[(（](?:共|字数[:：]?)\s*\d+\s*个?字?[)）]\Z"
    r"|\n\s*(?:希望(?:这|以上|对[你您])|如果?[你您]?还?需要?(?:进一步|调整|修改|更)"
    r"|let me know|i hope this)[^\n]*\Z",
    re.IGNORECASE,
)
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "「": "」", "『": "』", "`": "`"}
_REFUSAL = re.compile(
    r"(?:(?:很|非常)?(?:抱歉|对不起)|作为(?:一个|一名)?\s*(?:AI|人工智能|语言模型))"
    r"[^。\n]{0,30}?(?:无法|不能|不便|没办法)"
    r"|(?:你好，)?(?:这个问题)?我(?:暂时|目前)?(?:无法|不能)"
    r"(?:回答|提供|协助|处理|完成|满足|生成|为[你您]|给到|帮)"
    r"|(?:(?:i(?:'m|’m| am) sorry|sorry|i apologi[sz]e|as an ai[\w ]*),? (?:but )?)?"
    r"i(?: cannot| can['’]t| won['’]t|(?:'m|’m| am) (?:unable|not able) to) "
    r"(?:help|assist|provide|comply|fulfil|summari[sz]e|translate|do that|answer|create)",
    re.IGNORECASE,
)


def read_reply(reply: Reply, source: str, examples: Sequence[str] = ()) -> str | Reason:
    """Return the output in a reply, or why it has none.

    What looks like a preamble or quotes stays if it is the style of the `examples`' targets.
    """
    if reply.finish_reason == "content_filter":
        return Reason.REFUSED
    text = _REASONING.sub("", reply.text).strip()
    if reply.finish_reason == "length" or _OPEN_REASONING.match(text):
        return Reason.REPLY_CUT_OFF
    if (refusal := _REFUSAL.match(text)) and refusal[0].casefold() not in source.casefold():
        return Reason.REFUSED
    text = _MARKUP.sub(r"\1", _FENCE.sub(r"\1", text)).strip()
    while (preamble := _PREAMBLE.match(text)) and not any(
        example.startswith(preamble[0].strip()) for example in examples
    ):
        text = _FENCE.sub(r"\1", text[preamble.end() :])
    text = _AFTERWORD.sub("", text).strip()
    if _is_quoted(text) and not any(map(_is_quoted, examples)):
        text = text[1:-1].strip()
    return text if any(map(str.isalnum, text)) else Reason.EMPTY_REPLY


def _is_quoted(text: str) -> bool:
    """Return whether one pair of quotation marks encloses all of a text."""
    closer = _QUOTES.get(text[:1])
    return bool(closer and len(text) > 1 and text.endswith(closer) and closer not in text[1:-1])
