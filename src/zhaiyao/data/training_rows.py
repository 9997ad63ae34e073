"""Which rows a run trains and validates on."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zhaiyao.config import Settings
from zhaiyao.data.cache import cached, key_of
from zhaiyao.data.inputs import Inputs
from zhaiyao.data.pairs import Hashes, Pairs, evenly_spaced
from zhaiyao.data.splitting import hold_out, hold_out_end
from zhaiyao.data.store import Store
from zhaiyao.data.table import Columns
from zhaiyao.results import Finding

_HELD_OUT_SHARE = 0.1
_VALID_ROWS_PER_SECOND = 8  # of a time budget, so that validation leaves time to train


@dataclass(frozen=True)
class TrainingRows:
    """Both sets of rows.

    Attributes:
        known: the fingerprints of what an earlier model, if there is one, was trained on.
        checksum: stands for the texts of both sets and their order, whatever file they are in.
        key: stands for them in the cache, if they are there.
    """

    train: Pairs
    valid: Pairs
    held_out: bool
    columns: Columns
    findings: list[Finding]
    known: Hashes
    checksum: str
    key: str | None

    @cached_property
    def seen(self) -> Hashes:
        """The sources that must not count as new to the model."""
        sets = [self.known, self.train.fingerprints] + [self.valid.fingerprints] * self.held_out
        ordered = np.sort(np.concatenate(sets))  # np.unique would hash them first
        return np.extract(np.append(True, ordered[1:] != ordered[:-1]), ordered)

    @cached_property
    def overlap(self) -> int:
        """How many validation rows it trains on."""
        return self.valid.count_among(np.concatenate([self.known, self.train.fingerprints]))

    @property
    def tokens(self) -> int:
        """About how many tokens an epoch has: three bytes make a character or a subword."""
        return self.train.size // 3


def choose_rows(inputs: Inputs, settings: Settings, known: Hashes) -> TrainingRows:
    """Read the rows, warn of what is serious, and hold some out if there are no others."""
    rows, other, digest, key = inputs.read(settings.task)
    rows.warn()
    training, most = settings.training, settings.training.valid_rows
    if training.time:
        most = min(most, max(int(_VALID_ROWS_PER_SECOND * training.time), 16))

    def affordable(size: int) -> list[int]:
        """As many as there is time for. Those of a running text stay together."""
        return list(range(min(most, size))) if training.carry_state else evenly_spaced(size, most)

    def split(_: Store) -> object:
        count = min(round(_HELD_OUT_SHARE * len(rows.pairs)), most)
        if training.carry_state and inputs.group is None:
            return hold_out_end(rows.pairs, count).tolist()
        return hold_out(rows.pairs, count, training.seed).tolist()

    held = []
    if other:
        train, valid = rows.pairs, Pairs.of(other.at(affordable(len(other))))
    else:
        key = key_of(key, training.seed, training.carry_state, most)
        held = cached("split", key, split).about
        chosen = rows.pairs.at([held[i] for i in affordable(len(held))])
        train, valid = rows.pairs.without(held), Pairs.of(chosen)
    checksum = hashlib.sha256(f"{digest} {held} {valid.digest}".encode()).hexdigest()
    return TrainingRows(train, valid, not other, rows.columns, rows.findings, known, checksum, key)
