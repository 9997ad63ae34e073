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
from zhaiyao.data.training_rows import TrainingRows
from zhaiyao.predictors.folder import describe, load_settings
from zhaiyao.predictors.neural import Model


class Saved:
    """A checkpoint's `values`, understood.

    Attributes:
        asked: the run's first settings, with no blank filled in.
        seen: the sources of any model that it started from.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values, self.asked = values, Settings.checked(values["asked"])
        self.codec = load_codec(values["tokenizer"], load_settings(values))
        self.columns = Columns.of(**values["columns"])
        self.seen = values["known"].numpy().astype(np.uint64)
        self.state: dict[str, Any] = values["state"]

    def began_with(self, rows: TrainingRows) -> bool:
        if "rows" in self.values:
            return bool(self.values["rows"] == rows.checksum)
        digest = hashlib.sha256(b"%d" % len(rows.train))  # as older checkpoints have it
        for pair in chain(rows.train, rows.valid):
            digest.update(json.dumps([pair.source, *pair.targets]).encode())
        return bool(self.values["data"] == digest.hexdigest())


def describe_run(model: Model, asked: Settings, rows: TrainingRows) -> dict[str, Any]:
    """Return all that `Saved` needs, but for the state."""
    return describe(model) | {
        "asked": asked.model_dump(),
        "tokenizer": describe_codec(model.codec),
        "rows": rows.checksum,
        "known": torch.from_numpy(rows.known.astype(np.int64)),
    }
