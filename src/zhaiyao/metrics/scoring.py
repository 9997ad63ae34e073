"""Any of the metrics, by name, on outputs and their references."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal, Self, TypeAlias, get_args

from zhaiyao.errors import InputError
from zhaiyao.metrics.bleu import Rows, bleu_k, bleu_tokenizer, corpus_bleu, corpus_chrf
from zhaiyao.metrics.rouge import Breaks, RougeUnit, tally_rouge
from zhaiyao.metrics.rows import References, aligned
from zhaiyao.metrics.tally import Counts, Tally
from zhaiyao.results import Scores
from zhaiyao.text.folding import composed
from zhaiyao.text.units import Unit, choose_unit

Metric: TypeAlias = Literal["rouge", "bleu", "chrf", "bleu-k"]
MetricNames: TypeAlias = Metric | Sequence[Metric] | None


@dataclass(frozen=True)
class Scorer:
    """Some metrics, and how they count. See `rouge` for its options."""

    metrics: tuple[Metric, ...]
    unit: RougeUnit | None = None
    stem: bool = False
    sentences: Breaks = "punctuation"
    lowercase: bool = False
    k: int | None = None
    distinct: bool = False
    tokenizer: str | None = None  # BLEU's

    def __post_init__(self) -> None:
        for name in set(self.metrics) - set(get_args(Metric)):
            raise InputError(f"There is no metric {name}. Choose: {', '.join(get_args(Metric))}.")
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
    def of(cls, metric: MetricNames, task: str = "summarize", **options: Any) -> Self:
        """Return the scorer of the named metrics, or else of the task's own."""
        named = (metric,) if isinstance(metric, str) else tuple(metric or ())
        usual: tuple[Metric, ...] = (
            ("bleu", "chrf", "bleu-k") if task == "translate" else ("rouge",)
        )
        return cls(named or usual, **options)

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
        named, outputs = fitted.unit, list(map(composed, outputs))
        unit: Unit = "word" if named == "word" else "char"
        filled = [[composed(text) for text in row if text.strip()] or [""] for row in references]
        values: dict[str, Counts] = {}
        signatures = ["lowercased"] if self.lowercase else []
        for metric in dict.fromkeys(self.metrics):
            match metric:
                case "rouge":
                    options = named, self.stem, self.sentences, self.distinct
                    found = tally_rouge(outputs, references, *options)
                    values, signature = values | found.counts, found.signature
                case "bleu":
                    values["bleu"], signature = corpus_bleu(outputs, filled, str(fitted.tokenizer))
                case "chrf":
                    values["chrf"], signature = corpus_chrf(outputs, filled)
                case "bleu-k":
                    values["bleu_k"], signature = bleu_k(outputs, filled, unit, self.k or 2)
            signatures.append(signature.replace("case:mixed", "case:lc", self.lowercase))
        return Tally(values, " ".join(signatures))


def bleu(
    hypotheses: Iterable[str],
    references: References,
    *,
    unit: Unit | None = None,
    lowercase: bool = False,
    k: int | None = None,
) -> Scores:
    """Return BLEU, chrF and BLEU-k, from 0 to 100. The texts are given as for `rouge`."""
    scorer = Scorer.of(None, "translate", unit=unit, lowercase=lowercase, k=k)
    return scorer(*aligned(hypotheses, references))
