"""Task-adaptive pretraining (Gururangan et al. 2020) on the rows that have no target."""

from collections.abc import Sequence
from itertools import islice
from statistics import fmean

from torch import nn

from zhaiyao.config.derived import TITLE_LENGTH
from zhaiyao.data.codec import Codec
from zhaiyao.data.pairs import Pair, Pairs, evenly_spaced
from zhaiyao.data.preparation import build_dataset
from zhaiyao.errors import log
from zhaiyao.i18n import _
from zhaiyao.text.clauses import gap_pair
from zhaiyao.training.trainer import train_briefly

_MAX_LABELLED = 1000  # rows. More than these leave nothing for the others to add
_MAX_TEXTS, _MIN_PAIRS, _MAX_PAIRS = 2000, 32, 512
_MAX_CHARACTERS = 1000  # of a text
_RATE_FACTOR, _TIME_SHARE = 0.5, 0.2  # of the run's learning rate, and of its time budget


def adapt(network: nn.Module, codec: Codec, labelled: Pairs, texts: Sequence[str]) -> None:
    """Train for one epoch on writing a clause that was taken out of each unlabelled text."""
    if len(labelled) > _MAX_LABELLED:
        return
    length = fmean(len(pair.targets[0]) for pair in labelled)
    if length > TITLE_LENGTH:  # one clause is no model of a long summary
        return
    sample = (texts[i][:_MAX_CHARACTERS] for i in evenly_spaced(len(texts), _MAX_TEXTS))
    gaps = islice(
        filter(None, (gap_pair(text, round(1.5 * length)) for text in sample)), _MAX_PAIRS
    )
    pairs = [Pair(number, source, [target]) for number, (source, target) in enumerate(gaps, 1)]
    if len(pairs) < _MIN_PAIRS:
        return
    log.info(_("Learning the wording of {count:,} unlabelled rows first.", count=len(pairs)))
    training = codec.settings.training
    changes = {
        "epochs": 1,
        "steps": training.steps,
        "time": training.time and _TIME_SHARE * training.time,
        "learning_rate": _RATE_FACTOR * training.learning_rate,
    }
    dataset = build_dataset(Pairs.of(pairs), codec)
    adapted = train_briefly(network, dataset, training.model_copy(update=changes))
    network.load_state_dict(adapted.state_dict())
