"""The verdict on a model: whether it is good enough, what is wrong, and what to do next."""

from dataclasses import dataclass, field

from zhaiyao.errors import count_of, name_rows
from zhaiyao.i18n import N_, _, advice, join_sentences
from zhaiyao.results.labels import SYMPTOMS, score_name

_PROBLEMS = SYMPTOMS | {
    "not finite": N_("the loss became infinite"),
    "not learning": N_("it has barely learned anything"),
    "swapped": N_("the source and target columns seem to be swapped"),
    "unrelated": N_("the targets do not seem to belong to their sources"),
    "stock target": N_("many rows have the same target"),
    "garbled": N_("some rows are garbled"),
    "overfitting": N_("it has memorized its training rows"),
    "still improving": N_("it was still improving when its budget ended"),
    "few rows": N_("the rows are too few to be sure of the score"),
}


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """The facts of a verdict, which `sentences` and `str` put into the user's language.

    Attributes:
        metric, score, rows: the main score's key and value, and the number of rows it rests on.
        standing: "better", "worse" or "unclear" against the baseline; "too few rows" to tell;
            "agreement", if the references are a teacher's; or
            "no baseline", for a language model or for the baseline itself.
        baseline: "lead", which is the start of each text, or for a translator "source".
        gap_low, gap_high: the 95% interval of the score minus the baseline's.
        problems: what is wrong, the gravest first: "trained on", "too short", "too long", "few
            rows", or the `kind` of a finding.
        seen_in_training: the number of rows that the model had seen.
        length_ratio, precision, recall: of the outputs against the references.
        next_step: "label", "train longer", "fix rows", "fix columns", "change settings", "score
            new rows", "score more rows", "use baseline" or "use".
        amount: for "label" and "score more rows" the number of rows to add, and for "train longer"
            the larger budget.
        budget: for "train longer", the budget that ended: "time", "epochs" or "steps".
        rows_to_fix: for "fix rows", their numbers.
        table_to_fix: the file that they are in, if there were several.
    """

    metric: str
    score: float
    rows: int
    standing: str
    baseline: str | None = None
    baseline_score: float | None = None
    gap_low: float | None = None
    gap_high: float | None = None
    problems: list[str] = field(default_factory=list)
    seen_in_training: int = 0
    length_ratio: float | None = None
    precision: float | None = None
    recall: float | None = None
    next_step: str = "use"
    amount: int | None = None
    budget: str | None = None
    rows_to_fix: list[int] = field(default_factory=list, repr=False)
    table_to_fix: str | None = None

    @property
    def sentences(self) -> list[str]:
        """How the model compares and how sure that is, anything wrong, and the next step."""
        problems = _("; ").join(map(self._problem, self.problems))
        wrong = [_("What is wrong: {problems}.", problems=problems)] if problems else []
        return [self._standing(), *wrong, self._next_step()]

    @property
    def is_good(self) -> bool:
        """Whether the model is clearly better than its baseline, with nothing wrong."""
        return self.standing in ("better", "no baseline") and not self.problems

    def __str__(self) -> str:
        return join_sentences(*self.sentences)

    def _standing(self) -> str:
        rows, metric = count_of(self.rows, "row"), score_name(self.metric)
        if self.standing == "agreement":
            return _(
                "No person's rows could score it. On {rows}, its agreement with the teacher is "
                "{metric} {score:.1f}.",
                rows=rows,
                metric=metric,
                score=self.score,
            )
        if self.standing == "too few rows":
            return _(
                "Only {rows} could be scored, too few to tell whether the model is good enough.",
                rows=rows,
            )
        if self.standing == "no baseline":
            return _(
                "On {rows}, its {metric} is {score:.1f}.",
                rows=rows,
                metric=metric,
                score=self.score,
            )
        baseline = (
            _("just taking the start of each text")
            if self.baseline == "lead"
            else _("leaving the text untranslated")
        )
        figures = _(
            "{metric} {score:.1f} against {other:.1f} on {rows}, and on others like them the gap "
            "is likely to be {low:+.1f} to {high:+.1f}",
            metric=metric,
            score=self.score,
            other=self.baseline_score,
            rows=rows,
            low=self.gap_low,
            high=self.gap_high,
        )
        if "trained on" in self.problems and self.next_step == "score new rows":
            return _(
                "These rows cannot show whether the model beats {baseline}, although its {metric} "
                "is {score:.1f} against {other:.1f}.",
                baseline=baseline,
                metric=metric,
                score=self.score,
                other=self.baseline_score,
            )
        sentence = {
            "better": N_("The model is clearly better than {baseline}: {figures}."),
            "worse": N_("The model is worse than {baseline}: {figures}."),
            "unclear": N_("It is not clear that the model beats {baseline}: {figures}."),
        }[self.standing]
        return _(sentence, baseline=baseline, figures=figures)

    def _problem(self, kind: str) -> str:
        if kind == "trained on":
            return _(
                "it has seen {seen:,} of these {rows} in training, which flatters the score",
                seen=self.seen_in_training,
                rows=count_of(self.rows, "row"),
            )
        if kind in ("too short", "too long"):
            clause = (
                N_(
                    "its outputs are much shorter than the references ({ratio:.0%} of their "
                    "length; precision {precision:.0f}, recall {recall:.0f})"
                )
                if kind == "too short"
                else N_(
                    "its outputs are much longer than the references ({ratio:.1f} times their "
                    "length; precision {precision:.0f}, recall {recall:.0f})"
                )
            )
            return _(clause, ratio=self.length_ratio, precision=self.precision, recall=self.recall)
        return _(_PROBLEMS[kind])

    def _next_step(self) -> str:
        match self.next_step:
            case "label" if self.metric == "perplexity":
                return _(
                    "Next: add about {count:,} more lines, and train again.", count=self.amount
                )
            case "label":
                return _(
                    "Next: label about {count:,} more rows, and train again.", count=self.amount
                )
            case "train longer":
                value = f"{self.amount}s" if self.budget == "time" else self.amount
                budget = f"--{self.budget} {value}"
                return advice(
                    _(
                        "Next: train longer, by adding --resume to the training command and "
                        "raising its budget to {budget}.",
                        budget=budget,
                    ),
                    on_page=_("Next: train again, so that it goes on learning."),
                )
            case "fix rows" if self.table_to_fix:
                return _(
                    "Next: fix or remove {rows} of {table}, and run it again.",
                    rows=name_rows(self.rows_to_fix),
                    table=self.table_to_fix,
                )
            case "fix rows":
                return _(
                    "Next: fix or remove {rows}, and run it again.",
                    rows=name_rows(self.rows_to_fix),
                )
            case "fix columns":
                return _("Next: check which columns were chosen, and that their rows line up.")
            case "change settings":
                return advice(
                    _("Next: change the setting that the run's diagnosis names, and train again."),
                    on_page=_("Next: read the outputs, and check the labelled rows."),
                )
            case "score new rows":
                return _("Next: score it on rows that it has never seen.")
            case "score more rows":
                return _("Next: score it on about {count:,} more rows.", count=self.amount)
            case "use baseline":
                return advice(
                    _("Next: use `lead` as the model, since the start of each text does as well."),
                    on_page=_("Next: consider using the start of each text as its summary."),
                )
        if self.metric == "perplexity":
            return _("Next: read some text from `zhaiyao generate`, which no score can judge.")
        return _("Next: read a few outputs, since no score can tell whether they are right.")
