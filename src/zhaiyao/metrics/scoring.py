"""The table of metrics, and the scorer that runs any of them by name.

To add a metric, write a function from a `Corpus` and the `MetricOptions` to a
`CorpusStatistics`, and list it in `METRICS`. The `--metric` flag, `Scores`, intervals, significance
tests and reports follow. All of them take a score to run from 0 to 100, with higher being better.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain
from typing import Any, Self, TypeAlias

from zhaiyao.config.tasks import Task
from zhaiyao.errors import InputError
from zhaiyao.i18n import _, join_list
from zhaiyao.metrics.bleu import (
    bleu_k_statistics,
    bleu_statistics,
    chrf_statistics,
    unspaced_tokenizer,
)
from zhaiyao.metrics.inputs import Corpus, MetricOptions, References, aligned
from zhaiyao.metrics.rouge import rouge_statistics
from zhaiyao.metrics.statistics import CorpusStatistics
from zhaiyao.results import Scores
from zhaiyao.text.folding import composed
from zhaiyao.text.units import Unit, choose_unit

MetricNames: TypeAlias = str | Sequence[str] | None

METRICS: dict[str, Callable[[Corpus, MetricOptions], CorpusStatistics]] = {
    "rouge": rouge_statistics,
    "bleu": bleu_statistics,
    "chrf": chrf_statistics,
    "bleu-k": bleu_k_statistics,
}


@dataclass(frozen=True)
class Scorer(MetricOptions):
    """Some names from `METRICS`, with the options to compute them with."""

    metrics: tuple[str, ...]

    def __post_init__(self) -> None:
        if unknown := [name for name in self.metrics if name not in METRICS]:
            raise InputError(
                _(
                    "There is no metric {name}. Choose: {names}.",
                    name=unknown[0],
                    names=join_list(METRICS),
                )
            )
        super().__post_init__()
        if self.unit == "jieba" and set(self.metrics) != {"rouge"}:
            raise InputError(_("--unit jieba is for --metric rouge alone."))
        if "rouge" not in self.metrics and (
            self.stem or self.distinct or self.sentences != "punctuation"
        ):
            raise InputError(_("--stem, --distinct and --sentences are for --metric rouge."))
        if self.k is not None and ("bleu-k" not in self.metrics or self.k < 1):
            raise InputError(_("--k is the longest n-gram of --metric bleu-k, and at least 1."))

    @classmethod
    def of(cls, metric: MetricNames, task: Task = Task.SUMMARIZE, **options: Any) -> Self:
        """Return a scorer for the named metrics, or for the task's default ones."""
        names = (metric,) if isinstance(metric, str) else tuple(metric or ())
        return cls(names or task.default_metrics, **options)

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any], task: Task = Task.SUMMARIZE) -> Self:
        """Pick `metric` and the metrics' options out of a workflow's arguments."""
        options = {f.name: arguments[f.name] for f in fields(cls) if f.name in arguments}
        return cls.of(arguments["metric"], task, **options)

    def fitted_to(self, references: Sequence[str]) -> Self:
        """Return a copy with the unit and BLEU's tokenizer fixed to suit these references.

        It then tokenizes every chunk of a corpus alike, whatever language a chunk is mostly in.
        """
        if self.unit and self.tokenizer:
            return self
        unit = self.unit or choose_unit(references)
        tokenizer = "13a" if unit == "word" else unspaced_tokenizer(references)
        return replace(self, unit=unit, tokenizer=tokenizer)

    def statistics(
        self, outputs: Sequence[str], references: Sequence[Sequence[str]]
    ) -> CorpusStatistics:
        """Return every metric's sufficient statistics. A row may have many references."""
        if self.lowercase:
            outputs = [text.lower() for text in outputs]
            references = [[text.lower() for text in row] for row in references]
        options = self.fitted_to(list(chain.from_iterable(references)))
        corpus = Corpus(list(map(composed, outputs)), references)
        results = [METRICS[name](corpus, options) for name in dict.fromkeys(self.metrics)]
        signature = " ".join(result.signature for result in results)
        if self.lowercase:
            signature = f"lowercased {signature.replace('case:mixed', 'case:lc')}"
        return CorpusStatistics(
            {key: s for result in results for key, s in result.by_key.items()}, signature
        )


def bleu(
    hypotheses: Iterable[str],
    references: References,
    *,
    unit: Unit | None = None,
    lowercase: bool = False,
    k: int | None = None,
) -> Scores:
    """Return BLEU, chrF and BLEU-k, from 0 to 100. The texts are given as for `rouge`."""
    scorer = Scorer.of(None, Task.TRANSLATE, unit=unit, lowercase=lowercase, k=k)
    return scorer.statistics(*aligned(hypotheses, references)).scores()
