"""Which rows a run trains and validates on, after a brief check of them."""

import hashlib
import json
import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zhaiyao.config import Settings
from zhaiyao.data.findings import examine, examine_valid
from zhaiyao.data.pairs import Pair, Rows, count_seen, fingerprints, read_rows
from zhaiyao.data.reading import Data, read_table
from zhaiyao.data.splitting import evenly_spaced, hold_out, hold_out_end
from zhaiyao.data.table import Columns, Layout
from zhaiyao.errors import InputError
from zhaiyao.results import Finding

log = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.1
_VALID_ROWS_PER_SECOND = 8  # of a time budget, so that validation leaves time to train


@dataclass(frozen=True)
class Inputs:
    """Where the rows come from, as the user said it."""

    data: Data
    layout: Layout
    group: str | int | None = None
    valid: Data | None = None
    valid_sheet: str | None = None
    valid_target_file: str | Path | None = None

    def __post_init__(self) -> None:
        if self.valid is None and (self.valid_sheet or self.valid_target_file):
            raise InputError("--valid-sheet and --valid-target-file need --valid.")
        if self.valid is not None and self.group is not None:
            raise InputError(
                "--group says how to hold rows out, and with --valid none are held out."
            )

    def read(self, settings: Settings) -> tuple[Rows, Rows | None]:
        """Return the rows of the data and of any validation table, each with all its findings."""
        task = settings.task
        layout = replace(self.layout, translation=task == "translate")
        rows = read_rows(read_table(self.data, layout), layout, task, self.group)
        if several := next((pair for pair in rows.pairs if len(pair.targets) > 1), None):
            raise InputError(f"Training takes one target a row, and row {several.number} has more.")
        rows.findings.extend(examine(rows.pairs, task))
        if self.valid is None:
            return rows, None
        layout = replace(layout, sheet=self.valid_sheet, target_file=self.valid_target_file)
        layout = replace(layout, remembered=rows.columns)
        table = read_table(self.valid, layout)
        valid = read_rows(table, layout, task)
        valid.findings[:] = [replace(finding, table=table.name) for finding in valid.findings]
        valid.findings.extend(examine_valid(valid.pairs, rows.pairs, table.name))
        return rows, valid


@dataclass(frozen=True)
class TrainingRows:
    """`known` has the fingerprints of what an earlier model, if there is one, was trained on."""

    train: list[Pair]
    valid: list[Pair]
    held_out: bool
    columns: Columns
    findings: list[Finding]
    known: NDArray[np.uint64]

    @cached_property
    def seen(self) -> NDArray[np.uint64]:
        """The sources that must not count as new to the model."""
        return np.union1d(self.known, fingerprints(self.train + self.valid * self.held_out))

    @cached_property
    def overlap(self) -> int:
        """How many validation rows it trains on."""
        return count_seen(self.valid, np.concatenate([self.known, fingerprints(self.train)]))

    @property
    def tokens(self) -> int:
        """About how many tokens an epoch has: three bytes make a character or a subword."""
        return sum(len(text.encode()) for p in self.train for text in (p.source, *p.targets)) // 3

    @cached_property
    def checksum(self) -> str:
        """Stands for the texts of both sets and their order, whatever file they are in."""
        digest = hashlib.sha256(b"%d" % len(self.train))
        for pair in self.train + self.valid:
            digest.update(json.dumps([pair.source, *pair.targets]).encode())
        return digest.hexdigest()


def choose_rows(inputs: Inputs, settings: Settings, known: NDArray[np.uint64]) -> TrainingRows:
    """Read the rows, warn of what is serious, and hold some out if there are no others."""
    rows, other = inputs.read(settings)
    findings = rows.findings + (other.findings if other else [])
    for finding in findings:
        if finding.serious:
            log.warning("%s", finding)

    training = settings.training
    most, train = training.valid_rows, rows.pairs
    if training.time:
        most = min(most, max(int(_VALID_ROWS_PER_SECOND * training.time), 16))
    wanted = min(round(_HELD_OUT_SHARE * len(train)), most)
    if other:
        valid = other.pairs
    elif training.carry_state and inputs.group is None:
        train, valid = hold_out_end(train, wanted)
    else:
        train, valid = hold_out(train, wanted, training.seed)
    # As many as there is time for. Those of a running text stay together.
    kept = range(min(most, len(valid))) if training.carry_state else evenly_spaced(len(valid), most)
    return TrainingRows(train, [valid[i] for i in kept], not other, rows.columns, findings, known)
