"""A run as its checkpoint holds it."""

import hashlib
import json
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
import torch

from zhaiyao.config import Settings
from zhaiyao.data.codec import describe_codec, load_codec
from zhaiyao.data.table import Columns
from zhaiyao.data.training_rows import Known, TrainingRows
from zhaiyao.predictors.folder import describe, load_settings
from zhaiyao.predictors.neural import Model
from zhaiyao.results import Finding


class Saved:
    """A checkpoint's `values`, understood.

    Attributes:
        asked: the run's first settings, with no blank filled in.
        known: the sources of any model that it started from.
        cuts: the warnings of texts that are cut.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values, self.asked = values, Settings.checked(values["asked"])
        self.codec = load_codec(values["tokenizer"], load_settings(values))
        self.columns = Columns.of(**values["columns"])
        hashes = values["known"], values.get("known_held_out", torch.zeros(0))
        self.known = Known(*(each.numpy().astype(np.uint64) for each in hashes))
        self.rows_version: int = values.get("rows_version", 1)
        self.cuts = [Finding(**finding) for finding in values.get("cuts", ())]
        self.state: dict[str, Any] = values["state"]

    def began_with(self, rows: TrainingRows) -> bool:
        if "rows" in self.values:
            return bool(self.values["rows"] == rows.checksum)
        digest = hashlib.sha256(b"%d" % len(rows.train))  # as older checkpoints have it
        for pair in chain(rows.train, rows.valid):
            digest.update(json.dumps([pair.source, *pair.targets]).encode())
        return bool(self.values["data"] == digest.hexdigest())


def describe_run(
    model: Model, asked: Settings, rows: TrainingRows, cuts: list[Finding], rows_version: int
) -> dict[str, Any]:
    """Return all that `Saved` needs, but for the state."""
    return describe(model) | {
        "asked": asked.model_dump(),
        "tokenizer": describe_codec(model.codec),
        "rows": rows.checksum,
        "rows_version": rows_version,
        "known": torch.from_numpy(rows.known.seen.astype(np.int64)),
        "known_held_out": torch.from_numpy(rows.known.held_out.astype(np.int64)),
        "cuts": list(map(vars, cuts)),
    }
