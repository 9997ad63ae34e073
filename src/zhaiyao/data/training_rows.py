"""Which rows a run trains and validates on."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zhaiyao.config.settings import Settings
from zhaiyao.data.cache import cached, key_of
from zhaiyao.data.inputs import Inputs
from zhaiyao.data.pairs import Hashes, Pairs, SeenSources, evenly_spaced, is_among
from zhaiyao.data.splitting import hold_out, hold_out_end
from zhaiyao.io.disk_arrays import ArrayStore
from zhaiyao.limits import MAX_ROWS
from zhaiyao.results import Finding
from zhaiyao.tables.options import Columns

_HELD_OUT_SHARE = 0.1
_VALID_ROWS_PER_SECOND = 8  # of a time budget, so that validation leaves time to train


class RowSelection(NamedTuple):
    """How rows are prepared and split. A resumed run keeps those that it began with.

    Attributes:
        tidy: remove HTML and hard line wraps from the texts.
        fixed_split: hold out the same rows whatever the time budget, and none that an earlier
            model was trained on.
    """

    tidy: bool = True
    fixed_split: bool = True


@dataclass(frozen=True)
class TrainingRows:
    """Both sets of rows.

    Attributes:
        watched: the validation rows that there is time for while training. All give the last score.
        known: what an earlier model, if there is one, has seen.
        checksum: stands for the texts of both sets and their order, whatever file they are in.
        key: stands for them in the cache, if they are there.
    """

    train: Pairs
    valid: Pairs
    watched: Pairs
    held_out: bool
    columns: Columns
    findings: list[Finding]
    known: SeenSources
    selection: RowSelection
    checksum: str
    key: str | None

    @cached_property
    def learnt(self) -> Hashes:
        """The sources that this run or an earlier one trains on, sorted."""
        return np.sort(np.concatenate([self.known.trained_on, self.train.fingerprints]))

    @cached_property
    def known_after(self) -> SeenSources:
        """What the model of this run has seen."""
        held = np.concatenate([self.known.held_out] + [self.valid.fingerprints] * self.held_out)
        ordered = np.sort(np.concatenate([self.learnt, held]))  # np.unique would hash them first
        seen = np.extract(np.append(True, ordered[1:] != ordered[:-1]), ordered)
        return SeenSources(seen, np.unique(held[~is_among(held, self.learnt)]))

    @property
    def tokens(self) -> int:
        """About how many tokens an epoch has: three bytes make a character or a subword."""
        return self.train.size // 3


def choose_rows(
    inputs: Inputs, settings: Settings, known: SeenSources, selection: RowSelection
) -> TrainingRows:
    """Read the rows, warn of what is serious, and hold some out if there are no others."""
    rows, other, digest, key = replace(inputs, tidied=selection.tidy).read(settings.task)
    rows.warn()
    training = settings.training
    in_time = max(int(_VALID_ROWS_PER_SECOND * training.time), 16) if training.time else MAX_ROWS
    most = training.valid_rows if selection.fixed_split else min(training.valid_rows, in_time)
    earlier = (known.trained_on, known.held_out) if selection.fixed_split else ()

    def some(size: int, count: int) -> list[int]:
        """The rows of a running text stay together."""
        return list(range(min(count, size))) if training.carry_state else evenly_spaced(size, count)

    def split(_: ArrayStore) -> object:
        count = min(round(_HELD_OUT_SHARE * len(rows.pairs)), most)
        if training.carry_state and inputs.group is None:
            return hold_out_end(rows.pairs, count).tolist()
        return hold_out(rows.pairs, count, training.seed, *earlier).tolist()

    held = []
    if other:
        train, valid = rows.pairs, Pairs.of(other.at(some(len(other), most)))
    else:
        before = [hashlib.sha256(each.tobytes()).hexdigest() for each in earlier]
        key = key_of(key, training.seed, training.carry_state, most, before)
        held = cached("split", key, split).about
        chosen = rows.pairs.at([held[i] for i in some(len(held), most)])
        train, valid = rows.pairs.without(held), Pairs.of(chosen)
    watched = Pairs.of(valid.at(some(len(valid), in_time))) if len(valid) > in_time else valid
    checksum = hashlib.sha256(f"{digest} {held} {valid.digest}".encode()).hexdigest()
    return TrainingRows(
        train=train,
        valid=valid,
        watched=watched,
        held_out=not other,
        columns=rows.columns,
        findings=rows.findings,
        known=known,
        selection=selection,
        checksum=checksum,
        key=key,
    )
