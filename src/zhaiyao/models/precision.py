"""Where products run in bfloat16."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor


def in_bf16(tensor: Tensor) -> bool:
    """Say whether products run in bfloat16 here. The hand-written gradients are not for that."""
    kind = tensor.device.type
    return torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)


def full_precision(tensor: Tensor) -> AbstractContextManager[object]:
    return torch.autocast(tensor.device.type, enabled=False) if in_bf16(tensor) else nullcontext()


def quick_in_bf16(device: torch.device) -> bool:
    """Say whether a device is a CPU with instructions for bfloat16."""
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def fast_precision(device: torch.device, wanted: bool) -> torch.autocast:
    """Return a context in which large products run in bfloat16, where that is quicker."""
    return torch.autocast("cpu", torch.bfloat16, enabled=wanted and quick_in_bf16(device))


def in_precision(device: torch.device, precision: str) -> AbstractContextManager[object]:
    """Return a context in which products run as the setting `precision` says."""
    return torch.autocast(device.type, torch.bfloat16) if precision == "bf16" else nullcontext()
