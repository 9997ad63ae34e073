"""The checkpoint: one safetensors file with all that a run needs to go on, and its own checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from zhaiyao.data.drafts import new_file
from zhaiyao.predictors.parts import read_inside

CHECKPOINT = "checkpoint.safetensors"

_TENSOR = "$tensor"
_VALUES, _CHECKSUM = "values", "sha256"  # tensors of bytes


def write_checkpoint(folder: Path, values: Mapping[str, Any]) -> None:
    """Save nested values, among which may be tensors."""
    tensors: dict[str, Tensor] = {}
    names: dict[object, str] = {}

    def set_aside(tensor: Tensor) -> dict[str, str]:
        # Frozen weights are met several times, and saved once.
        name = names.setdefault((tensor.data_ptr(), tensor.shape, tensor.stride()), str(len(names)))
        if name not in tensors:
            tensors[name] = tensor.detach().to("cpu", copy=True).contiguous()
        return {_TENSOR: name}

    tensors[_VALUES] = _as_tensor(json.dumps(values, default=set_aside).encode())
    tensors[_CHECKSUM] = _checksum(tensors)
    with new_file(folder / CHECKPOINT) as draft:
        draft.write_bytes(safetensors.torch.save(tensors))


def read_checkpoint(folder: Path) -> dict[str, Any]:
    """Return what was saved, or raise ValueError."""
    try:
        tensors = safetensors.torch.load(read_inside(folder / CHECKPOINT))
        whole = tensors.pop(_CHECKSUM).equal(_checksum(tensors))
    except (safetensors.SafetensorError, KeyError, TypeError):
        whole = False
    if not whole:
        raise ValueError(f"{CHECKPOINT} is damaged")

    def put_back(value: dict[str, Any]) -> object:
        return tensors[value[_TENSOR]] if value.keys() == {_TENSOR} else value

    values: dict[str, Any] = json.loads(tensors[_VALUES].numpy().tobytes(), object_hook=put_back)
    return values


def _checksum(tensors: Mapping[str, Tensor]) -> Tensor:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].numpy().tobytes())
    return _as_tensor(digest.digest())


def _as_tensor(data: bytes) -> Tensor:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)
