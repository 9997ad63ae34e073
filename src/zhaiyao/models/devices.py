"""Choosing a device."""

import re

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
