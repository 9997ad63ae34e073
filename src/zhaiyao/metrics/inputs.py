"""What every metric is given: a corpus of outputs and references, and the options."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias, get_args

from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.text.folding import composed

Breaks: TypeAlias = Literal["punctuation", "lines"]
RougeUnit: TypeAlias = Literal["char", "word", "jieba"]
References: TypeAlias = Iterable[str | Sequence[str]]
"""For each row, one reference or a list of them."""


@dataclass(frozen=True)
class Corpus:
    """One output for each row, and each row's references. A reference may be blank."""

    outputs: Sequence[str]
    references: Sequence[Sequence[str]]

    @cached_property
    def clean_references(self) -> list[list[str]]:
        """The references in NFC, without the blank ones. A row with none left gets one ""."""
        return [[composed(text) for text in row if text.strip()] or [""] for row in self.references]


@dataclass(frozen=True, kw_only=True)
class MetricOptions:
    """The options of all metrics. `zhaiyao.rouge` describes those of ROUGE."""

    unit: RougeUnit | None = None
    stem: bool = False
    sentences: Breaks = "punctuation"
    lowercase: bool = False
    k: int | None = None  # the longest n-gram of BLEU-k
    distinct: bool = False
    tokenizer: str | None = None  # sacreBLEU's name for BLEU's tokenizer

    def __post_init__(self) -> None:
        if self.unit not in (None, *get_args(RougeUnit)) or self.sentences not in get_args(Breaks):
            raise InputError(
                _("The unit is char, word or jieba, and sentences are punctuation or lines.")
            )


def aligned(hypotheses: Iterable[str], references: References) -> tuple[list[str], list[list[str]]]:
    """Return the outputs and a list of references for each, after checking that they pair up."""
    if isinstance(hypotheses, str) or isinstance(references, str):
        raise InputError(_("Give lists of texts, with one item for each row: [a], [b]."))
    outputs = list(hypotheses)
    reference_rows = [[row] if isinstance(row, str) else list(row) for row in references]
    if len(outputs) != len(reference_rows) or not outputs:
        raise InputError(
            _(
                "There are {outputs:,} hypotheses and references for {references:,} rows. Give as "
                "many of one as of the other, and at least one.",
                outputs=len(outputs),
                references=len(reference_rows),
            )
        )
    return outputs, reference_rows
