"""Building a `Compared`: the settings that differ, the scores, and the paired tests."""

from collections.abc import Collection, Iterator, Sequence
from typing import cast

from zhaiyao.config.setting_text import setting_text
from zhaiyao.data.pairs import Pairs, evenly_spaced
from zhaiyao.evaluation.comparability import (
    Contender,
    contenders_of,
    contenders_on,
    find_incomparable,
)
from zhaiyao.evaluation.evaluator import Evaluator
from zhaiyao.evaluation.perplexity import perplexity_statistics
from zhaiyao.i18n import _
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.metrics.scoring import Scorer
from zhaiyao.metrics.statistics import CorpusStatistics
from zhaiyao.progress import reporting_only
from zhaiyao.results import (
    Compared,
    ComparedModel,
    DataProgress,
    Finding,
    RowProgress,
    Scores,
    SideBySide,
)

_NUM_EXAMPLES = 8


def compare_runs(models: Sequence[Predictor]) -> Compared:
    """Compare some models by what their folders record, with no test set."""
    contenders = contenders_of(models)
    scores = [contender.run.validation if contender.run else None for contender in contenders]
    warnings = [*find_incomparable(contenders, tested=False), *_other_metrics(scores)]
    first = next(filter(None, scores), None)
    return Compared(
        models=[
            # Scores of another kind have no place in the same table.
            ComparedModel(name=c.name, run=c.run, scores=own if _same_keys(own, first) else None)
            for c, own in zip(contenders, scores, strict=True)
        ],
        tested=False,
        settings=_differing_settings(models),
        warnings=warnings,
    )


def compare_on_test_set(
    models: Sequence[Predictor], pairs: Pairs, scorer: Scorer, hidden: Collection[int]
) -> Compared:
    """Score some models on the same rows, and test each against the first.

    `hidden` are the numbers of rows that are never shown as examples.
    """
    task = models[0].task
    baselines, examples = dict[str, Scores](), list[SideBySide]()
    if task.is_seq2seq:
        evaluator = Evaluator(pairs, scorer)
        models = [evaluator.fitted(m.with_examples(evaluator.sample, task)) for m in models]
        with reporting_only(RowProgress):
            systems = [evaluator.evaluate(m, m.resolve_decoding(1, {})) for m in models]
        with reporting_only(DataProgress):
            baselines = evaluator.baselines(task)
        statistics, sample = [system.statistics for system in systems], evaluator.sample
        contenders = contenders_on(evaluator, models, systems)
        shown = [i for i, pair in enumerate(sample) if pair.number not in hidden]
        for i in (shown[j] for j in evenly_spaced(len(shown), _NUM_EXAMPLES)):
            pair, outputs = sample[i], [system.outputs[i] for system in systems]
            examples.append(SideBySide(pair.number, pair.source, pair.targets[0], outputs))
    else:
        statistics = [perplexity_statistics(cast(Model, model), pairs) for model in models]
        contenders = contenders_of(models, pairs)
    names = {contender.name for contender in contenders}
    compared = list(_paired(contenders, statistics))
    return Compared(
        models=compared,
        tested=True,
        settings=_differing_settings(models),
        warnings=[*find_incomparable(contenders), *_other_metrics([m.scores for m in compared])],
        baselines={name: scores for name, scores in baselines.items() if name not in names},
        examples=examples,
    )


def _paired(
    contenders: Sequence[Contender], statistics: Sequence[CorpusStatistics]
) -> Iterator[ComparedModel]:
    first = statistics[0]
    for contender, own in zip(contenders, statistics, strict=True):
        is_tested = own is not first and len(own) == len(first)
        yield ComparedModel(
            name=contender.name,
            run=contender.run,
            scores=own.scores(intervals=True),
            differences=own.compare(first) if is_tested else None,
        )


def _same_keys(a: Scores | None, b: Scores | None) -> bool:
    return a is not None and b is not None and a.values.keys() == b.values.keys()


def _other_metrics(scores: Sequence[Scores | None]) -> Iterator[Finding]:
    """Warn if the scores were counted differently. How a language model keeps state is fair."""
    signatures = {score.signature.partition("|state:")[0] for score in scores if score}
    if len(signatures) > 1:
        yield Finding(
            "other metrics",
            _(
                "The scores were counted in different ways: {ways}.",
                ways=" / ".join(sorted(signatures)),
            ),
            _("Score all the models on one test set. Perplexities also need the same vocabulary."),
        )


def _differing_settings(models: Sequence[Predictor]) -> dict[str, list[str]]:
    """Return each setting in which the trained models differ. Other models have "-" for it."""
    settings = [model.settings.flat() if isinstance(model, Model) else {} for model in models]
    trained = list(filter(None, settings))
    return {
        name: [setting_text(own[name]) if own else "-" for own in settings]
        for name in (trained[0] if trained else ())
        if any(other[name] != trained[0][name] for other in trained)
    }
