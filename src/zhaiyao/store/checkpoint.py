"""The checkpoint: one safetensors file with everything needed to resume a run, and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from zhaiyao.config.settings import Settings
from zhaiyao.data.codec import codec_from_json, codec_to_json
from zhaiyao.data.pairs import SeenSources
from zhaiyao.data.training_rows import TrainingRows
from zhaiyao.i18n import _
from zhaiyao.io.atomic import write_atomically
from zhaiyao.results import Finding
from zhaiyao.store.files import CHECKPOINT, read_inside
from zhaiyao.store.migrations import ROW_SELECTIONS, migrate_checkpoint, migrate_tokenizer
from zhaiyao.store.model_folder import ModelRecord, config_of, load_settings
from zhaiyao.tables.options import Columns

_TENSOR = "$tensor"  # in the JSON, {"$tensor": name} stands for the tensor of that name
_VALUES = "values"  # the name of a byte tensor that contains the JSON
_CHECKSUM = "sha256"  # and of one with the checksum of all other tensors


class Checkpoint:
    """A run, rebuilt from the values that `read_checkpoint` returns.

    Attributes:
        initial_settings: the run's settings before any were fitted to its data.
        seen_before: hashes of the training sources of any model that it started from.
        selection: how it chose its training and validation rows.
        cuts: its warnings about truncated texts.
        state: the trainer's state.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values = migrate_checkpoint(values)
        self.initial_settings = Settings.checked(values["asked"])
        self.codec = codec_from_json(migrate_tokenizer(values["tokenizer"]), load_settings(values))
        self.columns = Columns.of(**values["columns"])
        self.seen_before = SeenSources(
            sources=values["known"].numpy().astype(np.uint64),
            held_out=values["known_held_out"].numpy().astype(np.uint64),
        )
        self.selection = ROW_SELECTIONS[values["rows_version"]]
        self.cuts = [Finding(**finding) for finding in values["cuts"]]
        self.state: dict[str, Any] = values["state"]


def describe_run(
    record: ModelRecord, initial_settings: Settings, rows: TrainingRows, cuts: list[Finding]
) -> dict[str, Any]:
    """Return the values of a `Checkpoint` that stay the same throughout a run."""
    return config_of(record) | {
        "asked": initial_settings.model_dump(),
        "tokenizer": codec_to_json(record.codec),
        "rows": rows.checksum,
        "rows_version": next(
            version for version, selection in ROW_SELECTIONS.items() if selection == rows.selection
        ),
        "known": torch.from_numpy(rows.seen_before.sources.astype(np.int64)),
        "known_held_out": torch.from_numpy(rows.seen_before.held_out.astype(np.int64)),
        "cuts": list(map(vars, cuts)),
    }


def write_checkpoint(folder: Path, values: Mapping[str, Any]) -> None:
    """Save nested JSON values, which may contain tensors, as the folder's checkpoint."""
    tensors: dict[str, Tensor] = {}
    names: dict[object, str] = {}

    def extract_tensor(tensor: Tensor) -> dict[str, str]:
        # Frozen weights occur several times in the values, and are saved once.
        name = names.setdefault((tensor.data_ptr(), tensor.shape, tensor.stride()), str(len(names)))
        if name not in tensors:
            tensors[name] = tensor.detach().to("cpu", copy=True).contiguous()
        return {_TENSOR: name}

    tensors[_VALUES] = _as_tensor(json.dumps(values, default=extract_tensor).encode())
    tensors[_CHECKSUM] = _checksum(tensors)
    write_atomically(folder / CHECKPOINT, safetensors.torch.save(tensors))


def read_checkpoint(folder: Path) -> dict[str, Any]:
    """Return the values that `write_checkpoint` saved, or raise ValueError."""

    def restore_tensor(value: dict[str, Any]) -> object:
        return tensors[value[_TENSOR]] if value.keys() == {_TENSOR} else value

    with suppress(safetensors.SafetensorError, KeyError, TypeError):
        tensors = safetensors.torch.load(read_inside(folder / CHECKPOINT))
        if tensors.pop(_CHECKSUM).equal(_checksum(tensors)):
            return dict(json.loads(tensors[_VALUES].numpy().tobytes(), object_hook=restore_tensor))
    raise ValueError(_("{name} is damaged", name=CHECKPOINT))


def _checksum(tensors: Mapping[str, Tensor]) -> Tensor:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].numpy().tobytes())
    return _as_tensor(digest.digest())


def _as_tensor(data: bytes) -> Tensor:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)
