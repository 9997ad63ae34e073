"""The result of `compare`."""

from dataclasses import dataclass, field

from zhaiyao.i18n import _
from zhaiyao.results.display import Displayed
from zhaiyao.results.runs import RunSummary
from zhaiyao.results.scores import Difference, Scores
from zhaiyao.results.tables import Finding


@dataclass(frozen=True, kw_only=True)
class ComparedModel:
    """One of the models that were compared.

    Attributes:
        run: its training run, if its folder has a record of one.
        scores: on the test set, or without one on its own validation rows.
        differences: its scores minus the first model's, if they were paired on a test set.
    """

    name: str
    run: RunSummary | None
    scores: Scores | None
    differences: dict[str, Difference] | None = None


@dataclass(frozen=True)
class SideBySide:
    """One row of the test set, with each model's output."""

    row: int
    source: str
    reference: str
    predictions: list[str]


@dataclass(frozen=True, kw_only=True)
class Compared(Displayed):
    """Some models side by side.

    Attributes:
        tested: whether the scores are on one test set.
        settings: each setting that differs, with each model's value as `--set` takes it.
        warnings: the reasons why the runs are not comparable, if there are any.
    """

    models: list[ComparedModel]
    tested: bool
    settings: dict[str, list[str]]
    warnings: list[Finding]
    baselines: dict[str, Scores] = field(default_factory=dict)
    examples: list[SideBySide] = field(default_factory=list, repr=False)

    @property
    def scores(self) -> dict[str, Scores]:
        """The scores of the models that have any, and then of the baselines, by name."""
        return {m.name: m.scores for m in self.models if m.scores} | self.baselines

    @property
    def paired_tests(self) -> list[str]:
        """A sentence for each model that was tested against the first."""
        return [
            model.differences[model.scores.main].describe(
                model.name, self.models[0].name, model.scores.main, comparable=not self.warnings
            )
            for model in self.models
            if model.differences and model.scores
        ]

    @property
    def note_on_scores(self) -> str:
        """What the scores, and any tests, can and cannot show."""
        if self.tested:
            return _(
                "The tests allow for the choice of rows, but not for the seed: train again with "
                "another --seed before you trust a small gap."
            )
        return _(
            "Each model is scored on its own validation rows. Give --data for paired tests and "
            "outputs side by side."
        )

    @property
    def runs(self) -> dict[str, RunSummary]:
        """The training runs that are on record, by the model's name."""
        return {model.name: model.run for model in self.models if model.run}

    @property
    def differences(self) -> dict[str, list[str]]:
        """The `settings`, and how long each model was trained, as rows of text."""
        runs = [model.run for model in self.models]
        return self.settings | {
            _("Steps trained"): [f"{run.steps:,}" if run else "-" for run in runs],
            _("Epochs trained"): [f"{run.epochs:.1f}" if run else "-" for run in runs],
            _("Seconds trained"): [f"{run.seconds:,.0f}" if run else "-" for run in runs],
            _("Training rows"): [f"{run.rows:,}" if run and run.rows else "-" for run in runs],
        }

    @property
    def has_other_tokens(self) -> bool:
        """Whether the models tokenize differently, so that their losses per token differ too."""
        return not self.settings.keys().isdisjoint(("text.tokens", "text.subwords"))
