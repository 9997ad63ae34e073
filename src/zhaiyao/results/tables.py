"""The results of `check`, `split` and `cache`, and findings about data or training."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from zhaiyao.errors import name_rows
from zhaiyao.i18n import _, join_sentences
from zhaiyao.results.display import Displayed
from zhaiyao.results.scores import Scores


@dataclass(frozen=True)
class Finding:
    """Something wrong with the data or with a run, and what to do about it.

    `rows` are row numbers in the user's file. `table` names that file if it is the validation set.
    `quote` is the part of the message or the remedy that is the user's text.
    """

    kind: str
    message: str
    remedy: str
    rows: list[int] = field(default_factory=list, repr=False)
    serious: bool = True
    table: str | None = None
    quote: str | None = None

    def without_quote(self) -> Self:
        """Return a copy with the user's text replaced by an ellipsis."""
        if not self.quote:
            return self
        message, remedy = (text.replace(self.quote, '"…"') for text in (self.message, self.remedy))
        return replace(self, message=message, remedy=remedy, quote=None)

    def __str__(self) -> str:
        message = self.message.removesuffix(".").removesuffix("。")
        if self.rows:
            message = _("{message}: {rows}", message=message, rows=name_rows(self.rows))
        return join_sentences(_("{message}.", message=message), self.remedy)


@dataclass(frozen=True)
class Lengths:
    """The minimum, four percentiles and maximum of text lengths. `unit` is "char" or "word"."""

    unit: str
    least: int
    p10: int
    median: int
    p90: int
    p99: int
    most: int


@dataclass(frozen=True, kw_only=True)
class Checked(Displayed):
    """The result of `check`. `rows` counts the usable rows. `source` and `target` name columns.

    `copyable` is the percentage of the targets' characters or words that occur in their sources.
    """

    rows: int
    valid_rows: int | None
    source: list[str]
    target: list[str]
    lengths: dict[str, Lengths]
    copyable: float | None
    baselines: dict[str, Scores]
    findings: list[Finding]


@dataclass(frozen=True)
class Split:
    """The two files that `split` wrote."""

    train: Path
    train_rows: int
    test: Path
    test_rows: int


@dataclass(frozen=True)
class Cache:
    """The folder where large corpora are cached, with its size and its size limit in bytes."""

    folder: Path
    size: int
    limit: int
