"""Predictions against references, beside the baseline."""

from collections.abc import Sequence
from functools import partial

from zhaiyao.data.pairs import Pair
from zhaiyao.data.splitting import evenly_spaced
from zhaiyao.metrics.rouge import Breaks, rouge
from zhaiyao.predictors.lead import Lead
from zhaiyao.results import Evaluation, Example
from zhaiyao.text.units import Unit

_EXAMPLES = 3


def lead_for(pairs: Sequence[Pair]) -> Lead:
    """Return the baseline for some rows: the start of each source, as long as a usual target."""
    return Lead.like([target for pair in pairs for target in pair.targets])


def assess(
    name: str,
    predictions: Sequence[str],
    pairs: Sequence[Pair],
    *,
    seen: int = 0,
    unit: Unit | None = None,
    stem: bool = False,
    sentences: Breaks = "punctuation",
) -> Evaluation:
    """Score one prediction for each pair, and the baseline on the same pairs."""
    references = [pair.targets for pair in pairs]
    score = partial(rouge, references=references, unit=unit, stem=stem, sentences=sentences)
    lead = lead_for(pairs)
    baselines = {}
    if lead.name != name:
        baselines[lead.name] = score(lead.predict(pair.source for pair in pairs))
    # Evenly spaced, so that the examples do not flatter.
    shown = evenly_spaced(len(pairs), _EXAMPLES)
    return Evaluation(
        **vars(score(predictions)),
        name=name,
        baselines=baselines,
        seen_in_training=seen,
        examples=[Example(pairs[i].source, pairs[i].targets[0], predictions[i]) for i in shown],
    )
