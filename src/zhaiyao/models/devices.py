"""Choosing a device, and what differs between devices, including bfloat16 mixed precision."""

import copy
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar, cast

import torch
from torch import Tensor, nn

from zhaiyao.contract import Ids
from zhaiyao.distributed.launch import local_rank
from zhaiyao.errors import InputError
from zhaiyao.i18n import _, join_list

Module = TypeVar("Module", bound=nn.Module)

_HOST_DEVICE_TYPES = ("cpu",)  # tests empty it, to run a GPU's code paths on a CPU


def choose_device(name: str) -> torch.device:
    """Return the named device, or for "auto" the first available of CUDA, MPS and the CPU.

    In a distributed run, "auto" and "cuda" mean the GPU of this process's local rank.
    """
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_available() else ()
    others = ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    available = [f"cuda:{i}" for i in gpus] + others
    own_gpu = f"cuda:{local_rank()}"
    aliases = {"auto": own_gpu if gpus else others[0], "cuda": own_gpu}
    device = aliases.get(name.lower(), name.lower())
    if device not in available:
        name, names = device if local_rank() else name, join_list(["auto", *available])
        if re.fullmatch(r"cuda:\d+|mps", device):
            raise InputError(
                _("{name} is not available. Choose from: {names}.", name=name, names=names)
            )
        raise InputError(_("{name} is not a device. Choose from: {names}.", name=name, names=names))
    return torch.device(device)


def on_host(tensor: Tensor) -> bool:
    """Return whether reading its values is free. On a GPU it would wait for all queued work."""
    return tensor.device.type in _HOST_DEVICE_TYPES


def to_device(ids: Ids, device: torch.device) -> Tensor:
    """Return NumPy ids as a tensor on a device. CUDA copies from pinned memory, asynchronously."""
    tensor = torch.from_numpy(ids)
    if device.type != "cuda":
        return tensor.to(device)
    with torch.cuda.device(device):  # or pinning would initialize the first GPU
        return tensor.contiguous().pin_memory().to(device, non_blocking=True)


def unique_with_inverse(keys: Tensor) -> tuple[Tensor, Tensor]:
    """As `torch.unique(keys, return_inverse=True)`, but it never synchronizes with a GPU.

    There the number of unique keys is not read, so they are padded with zeros to `keys.numel()`.
    """
    if on_host(keys):
        return cast(tuple[Tensor, Tensor], torch.unique(keys, return_inverse=True))
    ordered, order = keys.flatten().sort()
    ranks = (ordered.diff(prepend=ordered[:1]) != 0).cumsum(0)
    inverse = torch.empty_like(ranks).scatter_(0, order, ranks).view_as(keys)
    return torch.zeros_like(ordered).scatter_(0, ranks, ordered), inverse


def copy_network(network: Module, shared: dict[int, Any] | None = None) -> Module:
    """Deep-copy a network, and flatten each recurrent layer's weights as cuDNN needs them.

    `shared` is the memo of `copy.deepcopy`: what it maps by id is used in place of a copy.
    """
    copied = copy.deepcopy(network, shared)
    for module in copied.modules():
        if isinstance(module, nn.RNNBase):
            module.flatten_parameters()
    return copied


def random_state(device: torch.device) -> dict[str, Tensor]:
    """Return the states of the CPU's and the device's random generators, by device type."""
    states = {"cpu": torch.get_rng_state()}
    if device.type != "cpu":
        states[device.type] = torch.get_device_module(device).get_rng_state(device)
    return states


def set_random_state(states: Mapping[str, Tensor], device: torch.device) -> None:
    """Restore what `random_state` returned. A device of another type keeps its current state."""
    torch.set_rng_state(states["cpu"])
    if device.type != "cpu" and device.type in states:
        torch.get_device_module(device).set_rng_state(states[device.type], device)


def in_bf16(tensor: Tensor) -> bool:
    """Return whether autocast is on for its device. The hand-written gradients need it off."""
    device_type = tensor.device.type
    return torch.amp.is_autocast_available(device_type) and torch.is_autocast_enabled(device_type)


def full_precision(tensor: Tensor) -> AbstractContextManager[object]:
    """Return a context in which autocast is off for the tensor's device."""
    return torch.autocast(tensor.device.type, enabled=False) if in_bf16(tensor) else nullcontext()


def is_bf16_cpu(device: torch.device) -> bool:
    """Return whether a device is a CPU with bfloat16 instructions (AVX-512 BF16)."""
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def cpu_autocast(device: torch.device, enabled: bool) -> torch.autocast:
    """Return a context that autocasts to bfloat16, but only on a CPU where that is faster."""
    return torch.autocast("cpu", torch.bfloat16, enabled=enabled and is_bf16_cpu(device))


def in_precision(device: torch.device, precision: str) -> AbstractContextManager[object]:
    """Return the context for the `precision` setting: autocast for "bf16", and otherwise none."""
    return torch.autocast(device.type, torch.bfloat16) if precision == "bf16" else nullcontext()
