"""The training and validation sets of a run."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zhaiyao.config.settings import Settings
from zhaiyao.data.cache import cached, derive_key
from zhaiyao.data.joining import LoadedData, log_numbering
from zhaiyao.data.pairs import Hashes, Pairs, SeenSources, evenly_spaced, isin_sorted
from zhaiyao.data.several import Part
from zhaiyao.data.splitting import hold_out, hold_out_end, split_folds
from zhaiyao.io.disk_arrays import ArrayStore
from zhaiyao.limits import MAX_ROWS
from zhaiyao.results import Finding
from zhaiyao.tables.options import Columns

_HELD_OUT_SHARE = 0.1
_FOLDS, _MAX_CROSS_VALIDATED_ROWS = 2, 400  # more folds would cost more than the run itself
_VALID_ROWS_PER_SECOND = 8  # of a time budget, so that validation leaves time to train


class RowSelection(NamedTuple):
    """How rows are prepared and split. A resumed run keeps those that it began with.

    Attributes:
        tidy: remove HTML and hard line wraps from the texts.
        fixed_split: hold out the same rows whatever the time budget, and none that an earlier
            model was trained on.
        cross_validate: with few rows and no validation table, train on all of them and score by
            cross-validation.
    """

    tidy: bool = True
    fixed_split: bool = True
    cross_validate: bool = False


@dataclass(frozen=True)
class TrainingRows:
    """A run's training and validation rows, and where they came from.

    Attributes:
        valid_subset: the validation rows that there is time to score during training. It is `valid`
            itself unless the time budget is short. The final score is of all of them.
        held_out: whether `valid` was split off the data, and is not a table of its own.
        seen_before: the sources that the model being fine-tuned has seen, if there is one.
        checksum: a hash of the texts of both sets and their order, whatever file they are in.
        key: their key in the cache, if they are cached.
        folds: for cross-validation, the indices of each fold. `train` and `valid` are then the
            same rows.
        hidden: the numbers of the validation rows that their sheet hides.
        parts: the tables, if there are several.
    """

    train: Pairs
    valid: Pairs
    valid_subset: Pairs
    held_out: bool
    columns: Columns
    findings: list[Finding]
    seen_before: SeenSources
    selection: RowSelection
    checksum: str
    key: str | None
    folds: Sequence[list[int]] = ()
    hidden: Collection[int] = ()
    parts: Sequence[Part] = ()

    @cached_property
    def trained_on(self) -> Hashes:
        """The sorted fingerprints of the sources that this run or an earlier one trains on."""
        return np.sort(np.concatenate([self.seen_before.trained_on, self.train.fingerprints]))

    @cached_property
    def seen_after(self) -> SeenSources:
        """The sources that the model will have seen after this run."""
        held = self.seen_before.held_out
        if self.held_out:
            held = np.concatenate([held, self.valid.fingerprints])
        seen = np.sort(np.concatenate([self.trained_on, held]))  # np.unique would hash them first
        return SeenSources(
            sources=seen[np.append(True, seen[1:] != seen[:-1])],
            held_out=np.unique(held[~isin_sorted(held, self.trained_on)]),
        )

    @property
    def tokens(self) -> int:
        """Roughly how many tokens an epoch has, at three bytes to a character or a subword."""
        return self.train.size // 3


def choose_rows(
    loaded: LoadedData, settings: Settings, seen_before: SeenSources, selection: RowSelection
) -> TrainingRows:
    """Warn of the rows' serious findings. Without a validation table, hold some out."""
    rows, valid_table, digest, key = loaded.rows, loaded.valid, loaded.digest, loaded.key
    rows.warn()
    if not valid_table:
        log_numbering(loaded.parts)
    training = settings.training
    max_subset = max(int(_VALID_ROWS_PER_SECOND * training.time), 16) if training.time else MAX_ROWS
    max_valid = (
        training.valid_rows if selection.fixed_split else min(training.valid_rows, max_subset)
    )
    seen = seen_before if selection.fixed_split else SeenSources()

    def pick(size: int, count: int) -> list[int]:
        """Return up to `count` indices below `size`. The lines of a running text stay together."""
        return list(range(min(count, size))) if training.carry_state else evenly_spaced(size, count)

    def split(_: ArrayStore) -> object:
        count = min(round(_HELD_OUT_SHARE * len(rows.pairs)), max_valid)
        if training.carry_state and not len(rows.pairs.groups):
            return hold_out_end(rows.pairs, count).tolist()
        return hold_out(rows.pairs, count, training.seed, seen).tolist()

    held_out, folds = [], []
    if valid_table:
        valid = Pairs.of(valid_table.at(pick(len(valid_table), max_valid)))
    elif selection.cross_validate and len(rows.pairs) <= _MAX_CROSS_VALIDATED_ROWS:
        folds = split_folds(rows.pairs, _FOLDS, training.seed)
        valid, max_subset = rows.pairs, MAX_ROWS
    else:
        hashes = [hashlib.sha256(a.tobytes()).hexdigest() for a in (seen.trained_on, seen.held_out)]
        key = derive_key(key, training.seed, training.carry_state, max_valid, hashes)
        held_out = cached("split", key, split).metadata
        valid = Pairs.of(rows.pairs.at([held_out[i] for i in pick(len(held_out), max_valid)]))
    contents = f"{digest} {held_out or folds} {valid.digest}"
    return TrainingRows(
        train=rows.pairs if valid_table or folds else rows.pairs.without(held_out),
        valid=valid,
        valid_subset=(
            Pairs.of(valid.at(pick(len(valid), max_subset))) if len(valid) > max_subset else valid
        ),
        held_out=not valid_table,
        columns=rows.columns,
        findings=rows.findings,
        seen_before=seen_before,
        selection=selection,
        checksum=hashlib.sha256(contents.encode()).hexdigest(),
        key=key,
        folds=folds,
        hidden=loaded.hidden,
        parts=loaded.parts,
    )
