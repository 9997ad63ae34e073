"""Choosing a device, its precision, and its random generator."""

import re
from collections.abc import Mapping

import torch

from zhaiyao.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    """Return the named device, or for "auto" the first there is of CUDA, MPS and the CPU."""
    present = [f"cuda:{i}" for i in range(torch.cuda.device_count() * torch.cuda.is_available())]
    present += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    wanted = {"auto": present[0], "cuda": "cuda:0"}.get(name.lower(), name.lower())
    if wanted in present:
        return torch.device(wanted)
    problem = "is not available" if re.fullmatch(r"cuda:\d+|mps", wanted) else "is no device"
    raise InputError(f"{name} {problem}. Choose from: auto, {', '.join(present)}.")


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


def quick_in_bf16(device: torch.device) -> bool:
    """Say whether a device is a CPU with instructions for bfloat16."""
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def fast_precision(device: torch.device, wanted: bool) -> torch.autocast:
    """Return a context in which large products run in bfloat16, where that is quicker."""
    return torch.autocast("cpu", torch.bfloat16, enabled=wanted and quick_in_bf16(device))
