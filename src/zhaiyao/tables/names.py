"""Common names of columns, in Chinese and English, and how names are normalized and compared."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from zhaiyao.text.units import UNSPACED

SOURCE_NAMES = frozenset(
    "source src text content document doc article body input dialogue dialog conversation "
    "messages turns utterances conversations shorttext "
    "transcript sourcetext fulltext inputtext 正文 内容 文本 原文 全文 文章 文档 对话 输入 源文本 "
    "正文内容 文章内容 文本内容 新闻内容 对话内容 內容 內文 對話".split()
)
TARGET_NAMES = frozenset(
    "target tgt title headline highlights reference output report targettext outputtext "
    "references summaries summarization articletitle ti "
    "标题 题目 题名 篇名 小结 总结 概要 输出 目标 报告 文章标题 论文标题 论文题目 新闻标题 "
    "標題 題目 總結".split()
)
# The target beside a full text, and the source beside a title. AB and TI are Web of Science's.
ABSTRACT_NAMES = frozenset("summary abstract ab 摘要 论文摘要 内容摘要 文章摘要".split())
TRANSLATION_NAMES = frozenset("translation 译文 翻译 譯文 翻譯".split())
COMMON_NAMES = SOURCE_NAMES | TARGET_NAMES | ABSTRACT_NAMES | TRANSLATION_NAMES

# The columns that zhaiyao adds. One whose name is taken gets a number, as in prediction_2.
PREDICTION, CHECKED, CHECKSUM_ENDING = "prediction", "checked", "_checksum"
DETAILS = "confidence", "not_in_source", "review"
"""The columns that `--confidence` adds."""
_CHECKED_NAME = re.compile(r"checked\d*|已核对|已核對")
_CHECKSUM_NAME = re.compile(r"prediction\d*checksum")
_OUTPUT_NAME = re.compile(
    rf"(?:prediction|confidence|notinsource)\d*|{_CHECKED_NAME.pattern}|{_CHECKSUM_NAME.pattern}"
)
_REVIEW_NAME = re.compile(r"review\d*")

# The last word of a name says what kind of thing its column contains.
_CHINESE_ENDINGS = tuple(
    "号 號 码 名 名称 名稱 称 题 类 类型 类别 類型 级 别 率 量 数 额 值 文 语 词 人 员 者 方 项 "
    "时间 時間 日期 年份 年度 月份 年龄 地址 地点 地区 区域 位置 单位 部门 科室 机构 来源 库 渠道 "
    "电话 方式 状态 属性 备注 備註 说明 內容 内容 描述 详情 详细 情况 经过 过程 事项 事由 原因 "
    "记录 記錄 纪要 结论 結論 结果 意见 建议 措施 办法 方案 答复 回复 回答 答案 提问 留言 评论 "
    "评价 反馈 诉求 投诉 陈述 要点 概述 概况 简介 简述 综述 摘要 小结 总结 概要 报告 信息 现象 "
    "症状 主诉 病史 诊断 医嘱 案情 案由 事实 理由 术语 标签 品牌 项目 比例 剂量 对话 文本 句子 "
    "段落 列 栏 字段".split()
)
_LAST_WORDS = COMMON_NAMES | frozenset(
    "id no number num index idx code key name date time year type kind category class label tag "
    "status author user customer department unit address phone email url link note remark comment "
    "description detail question answer query response reply prompt completion instruction subject "
    "topic issue problem complaint request resolution outcome conclusion result finding impression "
    "review feedback narrative story message sentence paragraph passage gist brief score amount "
    "count price brand model format language column col field keyword value item ask english "
    "chinese german french japanese spanish en zh de fr ja es ko ru".split()
)
_REMARK = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|【[^【】]*】|[*★]|:$")
_BILINGUAL = re.compile(r"[a-z .]+[-/|\n]+(\W*[^\x00-\x7f].*)|([^\x00-\x7f]+)[-/|\n ]+[a-z .]+")
_MAX_NAME_LENGTH = 200


def name_key(name: str) -> str:
    """Normalize a name for comparison, ignoring letter case, character width and spacing."""
    return re.sub(r"[\s_\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(4096)
def role_key(name: str) -> str:
    """Return the `name_key` of a name without its remarks. A bilingual name keeps its Chinese half.

    So 正文（必填） is 正文, and Source-文献来源, which is a journal, is not taken for a source.
    """
    return name_key(_strip_remarks(name)) if len(name) <= _MAX_NAME_LENGTH else ""


def is_output(names: Sequence[str], column: int) -> bool:
    """Return whether zhaiyao added a column. `review` counts only after another that it added."""
    if column and _REVIEW_NAME.fullmatch(name_key(names[column])):
        column -= 1
    return bool(_OUTPUT_NAME.fullmatch(name_key(names[column])))


def is_checked_name(name: str) -> bool:
    """Return whether a column is for a person's marks that the predictions are right."""
    return bool(_CHECKED_NAME.fullmatch(role_key(name)))


def is_checksum_name(name: str) -> bool:
    return bool(_CHECKSUM_NAME.fullmatch(name_key(name)))


def unnumbered_key(name: str) -> str:
    """Return the `name_key` of a column that zhaiyao may have added, without its number."""
    return name_key(name).rstrip("0123456789")


def is_label(name: str) -> bool:
    """Return whether a text ends in a word that is typical of column names, such as 编号 or id."""
    if len(name) > _MAX_NAME_LENGTH:
        return False
    bare = _strip_remarks(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).rstrip("0123456789_ ")
    if UNSPACED.search(bare):
        return bare.endswith((*_CHINESE_ENDINGS, "id"))
    words = re.findall("[a-z]+", bare)
    return 0 < len(words) <= 5 and bool({words[-1], words[-1].removesuffix("s")} & _LAST_WORDS)


def _strip_remarks(name: str) -> str:
    normalized = unicodedata.normalize("NFKC", name).casefold().strip()
    bare = _REMARK.sub("", normalized).strip() or normalized.strip("[]【】()")
    bilingual = _BILINGUAL.fullmatch(bare)
    return (bilingual[1] or bilingual[2]) if bilingual else bare
