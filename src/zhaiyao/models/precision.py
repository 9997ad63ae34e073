"""Mixed precision: where matrix products run in bfloat16, under `torch.autocast`."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor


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
