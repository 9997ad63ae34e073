"""Any of the metrics, by name, on outputs and their references."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain
from typing import Any, Self, TypeAlias, get_args

from zhaiyao.config.tasks import Task
from zhaiyao.errors import InputError
from zhaiyao.metrics.bleu import Rows, bleu_k, bleu_tokenizer, corpus_bleu, corpus_chrf
from zhaiyao.metrics.rouge import Breaks, RougeUnit, tally_rouge
from zhaiyao.metrics.rows import References, aligned
from zhaiyao.metrics.tally import Counts, Tally
from zhaiyao.results import Scores
from zhaiyao.text.folding import composed
from zhaiyao.text.units import Unit, choose_unit

MetricNames: TypeAlias = str | Sequence[str] | None


@dataclass(frozen=True)
class Scorer:
    """Some metrics, and how they count. See `rouge` for its options."""

    metrics: tuple[str, ...]
    unit: RougeUnit | None = None
    stem: bool = False
    sentences: Breaks = "punctuation"
    lowercase: bool = False
    k: int | None = None
    distinct: bool = False
    tokenizer: str | None = None  # BLEU's

    def __post_init__(self) -> None:
        for name in set(self.metrics) - METRICS.keys():
            raise InputError(f"There is no metric {name}. Choose: {', '.join(METRICS)}.")
        if self.unit not in (None, *get_args(RougeUnit)):
            raise InputError("The unit is char, word or jieba.")
        if self.unit == "jieba" and set(self.metrics) != {"rouge"}:
            raise InputError("--unit jieba is for --metric rouge alone.")
        if "rouge" not in self.metrics and (
            self.stem or self.distinct or self.sentences != "punctuation"
        ):
            raise InputError("--stem, --distinct and --sentences are for --metric rouge.")
        if self.k is not None and ("bleu-k" not in self.metrics or self.k < 1):
            raise InputError("--k is the longest n-gram of --metric bleu-k, and at least 1.")

    @classmethod
    def of(cls, metric: MetricNames, task: Task = Task.SUMMARIZE, **options: Any) -> Self:
        """Return the scorer of the named metrics, or else of the task's own."""
        named = (metric,) if isinstance(metric, str) else tuple(metric or ())
        return cls(named or task.default_metrics, **options)

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any], task: Task = Task.SUMMARIZE) -> Self:
        """Pick `metric` and the metrics' options out of a workflow's arguments."""
        options = {
            each.name: arguments[each.name] for each in fields(cls) if each.name in arguments
        }
        return cls.of(arguments["metric"], task, **options)

    def fitted(self, references: Sequence[str]) -> Self:
        """Return a scorer that counts any rows as suits these references."""
        if self.unit and self.tokenizer:
            return self
        unit = self.unit or choose_unit(references)
        tokenizer = bleu_tokenizer(references, "word" if unit == "word" else "char")
        return replace(self, unit=unit, tokenizer=tokenizer)

    def __call__(self, outputs: Sequence[str], references: Rows) -> Scores:
        return self.tally(outputs, references).scores()

    def tally(self, outputs: Sequence[str], references: Rows) -> Tally:
        if self.lowercase:
            outputs = [text.lower() for text in outputs]
            references = [[text.lower() for text in row] for row in references]
        fitted = self.fitted(list(chain.from_iterable(references)))
        outputs = list(map(composed, outputs))
        tallies = [
            METRICS[name](fitted, outputs, references) for name in dict.fromkeys(self.metrics)
        ]
        signature = " ".join(tally.signature for tally in tallies)
        if self.lowercase:
            signature = f"lowercased {signature.replace('case:mixed', 'case:lc')}"
        return Tally({key: each for t in tallies for key, each in t.counts.items()}, signature)


METRICS: dict[str, Callable[[Scorer, Sequence[str], Rows], Tally]] = {
    "rouge": lambda options, outputs, references: tally_rouge(
        outputs, references, options.unit, options.stem, options.sentences, options.distinct
    ),
    "bleu": lambda options, outputs, references: _single(
        "bleu", *corpus_bleu(outputs, _filled(references), str(options.tokenizer))
    ),
    "chrf": lambda options, outputs, references: _single(
        "chrf", *corpus_chrf(outputs, _filled(references))
    ),
    "bleu-k": lambda options, outputs, references: _single(
        "bleu_k",
        *bleu_k(
            outputs,
            _filled(references),
            "word" if options.unit == "word" else "char",
            options.k or 2,
        ),
    ),
}


def _single(key: str, counts: Counts, signature: str) -> Tally:
    return Tally({key: counts}, signature)


def _filled(references: Rows) -> Rows:
    return [[composed(text) for text in row if text.strip()] or [""] for row in references]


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
    return scorer(*aligned(hypotheses, references))
