"""Choosing a device, and what differs between devices."""

import copy
import re
from collections.abc import Mapping
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from zhaiyao.contract import Ids
from zhaiyao.distributed.launch import local_rank
from zhaiyao.errors import InputError

Module = TypeVar("Module", bound=nn.Module)

_HOST = ("cpu",)


def choose_device(name: str) -> torch.device:
    """Return the named device, or for "auto" the first there is of CUDA, MPS and the CPU.

    Each of a machine's processes takes the GPU of its own number.
    """
    gpus = [f"cuda:{i}" for i in range(torch.cuda.device_count() * torch.cuda.is_available())]
    present, own = (
        [*gpus, *["mps"] * torch.backends.mps.is_available(), "cpu"],
        f"cuda:{local_rank()}",
    )
    wanted = {"auto": own if gpus else present[0], "cuda": own}.get(name.lower(), name.lower())
    if wanted not in present:
        problem = "is not available" if re.fullmatch(r"cuda:\d+|mps", wanted) else "is no device"
        shown = wanted if local_rank() else name
        raise InputError(f"{shown} {problem}. Choose from: auto, {', '.join(present)}.")
    return torch.device(wanted)


def on_host(tensor: Tensor) -> bool:
    """Say whether its values can be read at no cost. Reading a GPU's waits for all queued work."""
    return tensor.device.type in _HOST


def upload(ids: Ids, device: torch.device) -> Tensor:
    """Put ids on a device. CUDA takes them from pinned memory, so the host need not wait for it."""
    tensor = torch.from_numpy(ids)
    if device.type != "cuda":
        return tensor.to(device)
    with torch.cuda.device(device):  # else pinning would wake the first GPU
        return tensor.contiguous().pin_memory().to(device, non_blocking=True)


def distinct(keys: Tensor) -> tuple[Tensor, Tensor]:
    """Return the distinct keys, and each key's place among them.

    A GPU is not asked how many there are: zeros fill the list up to the number of keys.
    """
    if on_host(keys):
        found: tuple[Tensor, Tensor] = torch.unique(keys, return_inverse=True)
        return found
    ordered, order = keys.flatten().sort()
    ranks = (ordered.diff(prepend=ordered[:1]) != 0).cumsum(0)
    places = torch.empty_like(ranks).scatter_(0, order, ranks).view_as(keys)
    return torch.zeros_like(ordered).scatter_(0, ranks, ordered), places


def copy_of(network: Module, shared: dict[int, Any] | None = None) -> Module:
    """Copy a network, with each recurrent layer's weights in the one block that cuDNN wants."""
    copied = copy.deepcopy(network, shared)
    for module in copied.modules():
        if isinstance(module, nn.RNNBase):
            module.flatten_parameters()
    return copied


def random_state(device: torch.device) -> dict[str, torch.Tensor]:
    """Return the state of the CPU's random generator and of the device's."""
    states = {"cpu": torch.get_rng_state()}
    if device.type != "cpu":
        states[device.type] = torch.get_device_module(device).get_rng_state(device)
    return states


def set_random_state(states: Mapping[str, torch.Tensor], device: torch.device) -> None:
    """Undo `random_state`. A device of another kind than before keeps the state that it has."""
    torch.set_rng_state(states["cpu"])
    if device.type != "cpu" and device.type in states:
        torch.get_device_module(device).set_rng_state(states[device.type], device)
