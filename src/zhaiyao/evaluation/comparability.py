"""The reasons why a comparison of some models is not a fair one."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zhaiyao.data.pairs import Pairs
from zhaiyao.errors import count_of
from zhaiyao.evaluation.evaluator import Evaluator, SystemScores
from zhaiyao.evaluation.symptoms import find_symptoms
from zhaiyao.i18n import _
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.results import Finding, RunSummary
from zhaiyao.results.labels import SYMPTOMS, system_name
from zhaiyao.store.run_summary import read_run_summary

_MAX_STEPS_RATIO = 2


class Contender(NamedTuple):
    """A model in a comparison.

    Attributes:
        name: its name, made unique.
        symptoms: the kinds of collapse that its outputs on the test set show.
        seen: the number of test rows that it has seen in training.
    """

    name: str
    model: Predictor
    run: RunSummary | None
    symptoms: Sequence[str] = ()
    seen: int = 0


def contenders_on(
    evaluator: Evaluator, models: Sequence[Predictor], systems: Sequence[SystemScores]
) -> list[Contender]:
    """Return the contenders, given each model's result from the evaluator."""
    return [
        contender._replace(symptoms=[f.kind for f in find_symptoms(s.outputs, evaluator.sample)])
        for contender, s in zip(contenders_of(models, evaluator.pairs), systems, strict=True)
    ]


def contenders_of(models: Sequence[Predictor], pairs: Pairs | None = None) -> list[Contender]:
    """Return the contenders, with "again" after any name that is taken. `pairs` is the test set."""
    contenders: list[Contender] = []
    for model in models:
        name = model.name
        while any(name == other.name for other in contenders):
            name += " again"
        seen = pairs.count_among(model.seen.sources) if pairs else 0
        contenders.append(Contender(name, model, run_of(model), seen=seen))
    return contenders


def run_of(model: Predictor) -> RunSummary | None:
    """Return the record of a model's training, if it or its folder has one."""
    if not isinstance(model, Model):
        return None
    return model.training or read_run_summary(Path(model.name), model.identity)


def find_incomparable(contenders: Sequence[Contender], tested: bool = True) -> Iterator[Finding]:
    """Yield what else could explain a gap. Unless `tested`, each has its own validation scores."""
    for contender in contenders:
        yield from _faults_of(contender)
    runs = [(c.run.steps, c.name) for c in contenders if c.run]
    if runs and max(runs)[0] > _MAX_STEPS_RATIO * min(runs)[0]:
        (fewest, short), (most, long) = min(runs), max(runs)
        yield Finding(
            "steps",
            _(
                "{short} was trained for {fewest}, and {long} for {most}.",
                short=short,
                fewest=count_of(fewest, "step"),
                long=long,
                most=count_of(most, "step"),
            ),
            _("The gap may come from that alone. Train them with the same --steps."),
        )
    trained = [c for c in contenders if len(c.model.seen.sources)]
    for other in trained[1:]:
        yield from _other_rows(trained[0], other, tested)


def _faults_of(contender: Contender) -> Iterator[Finding]:
    name, of_run = system_name(contender.name), contender.run.problems if contender.run else []
    if kinds := [kind for kind in (*contender.symptoms, *of_run) if kind in SYMPTOMS]:
        yield Finding(
            "collapsed",
            _("{name} has collapsed: {symptom}.", name=name, symptom=_(SYMPTOMS[kinds[0]])),
            _("Its score says nothing of its settings. Train it longer, or read its report."),
        )
    elif {"not finite", "not learning"}.intersection(of_run):
        yield Finding(
            "collapsed",
            _(
                "The training of {name} failed: its loss did not fall, or became infinite.",
                name=name,
            ),
            _("Its score says nothing of its settings. Train it longer, or read its report."),
        )
    if contender.seen:
        yield Finding(
            "trained on",
            _("{name} was trained on {count:,} of these rows.", name=name, count=contender.seen),
            _("Compare on rows that none of the models has seen."),
        )


def _other_rows(first: Contender, other: Contender, tested: bool) -> Iterator[Finding]:
    a, b = first.model.seen, other.model.seen
    if len(np.setxor1d(a.sources, b.sources)):
        yield Finding(
            "other rows",
            _(
                "{first} and {other} were trained on different rows.",
                first=first.name,
                other=other.name,
            ),
            _("The gap may come from the data. To test a setting, train both on the same table."),
        )
    elif not tested and len(np.setxor1d(a.held_out, b.held_out)):
        yield Finding(
            "other rows",
            _(
                "{first} and {other} were scored on different rows.",
                first=first.name,
                other=other.name,
            ),
            _("Give --data, to score both on one test set."),
        )
