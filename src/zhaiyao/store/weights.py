"""The weights: the one file of a model folder that needs torch."""

from collections.abc import Mapping
from typing import Any

import safetensors.torch
import torch

from zhaiyao.data.codec import Codec
from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.models.backend import TorchBackend
from zhaiyao.models.building import all_finite, build_network
from zhaiyao.store.files import CONFIG, WEIGHTS
from zhaiyao.store.migrations import migrate_weights


def serialize_weights(weights: Mapping[str, torch.Tensor]) -> dict[str, bytes]:
    """Return a state_dict as `{file name: contents}`."""
    return {WEIGHTS: safetensors.torch.save({k: v.cpu().contiguous() for k, v in weights.items()})}


def load_weights(
    data: bytes, config: Mapping[str, Any], codec: Codec, device: torch.device
) -> TorchBackend:
    """Build a network and load the contents of its weights file, or raise ValueError."""
    weights = safetensors.torch.load(data)
    if not all_finite(weights.values()):
        raise ValueError(_("{name} contains numbers that are not finite", name=WEIGHTS))
    try:
        network = build_network(codec, max_weights=sum(w.numel() for w in weights.values()))
        network.load_state_dict(migrate_weights(weights, config))
    except (InputError, RuntimeError):
        raise ValueError(_("the settings in {name} do not fit the weights", name=CONFIG)) from None
    return TorchBackend(network.to(device).eval(), device)
