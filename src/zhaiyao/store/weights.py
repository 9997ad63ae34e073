"""The part of a model folder that needs torch: the weights."""

from collections.abc import Mapping

import safetensors.torch
import torch

from zhaiyao.data.codec import Codec
from zhaiyao.errors import InputError
from zhaiyao.models.backend import TorchBackend
from zhaiyao.models.building import all_finite, build_network
from zhaiyao.store.files import CONFIG, WEIGHTS
from zhaiyao.store.migrations import migrate_weights


def weights_part(weights: Mapping[str, torch.Tensor]) -> dict[str, bytes]:
    return {WEIGHTS: safetensors.torch.save({k: v.cpu().contiguous() for k, v in weights.items()})}


def load_weights(part: bytes, version: int, codec: Codec, device: torch.device) -> TorchBackend:
    """Return the network of a folder of some format, or raise ValueError."""
    weights = safetensors.torch.load(part)
    if not all_finite(weights.values()):
        raise ValueError(f"{WEIGHTS} holds numbers that are not finite")
    try:
        network = build_network(codec, most=sum(w.numel() for w in weights.values()))
        network.load_state_dict(migrate_weights(weights, version))
    except (InputError, RuntimeError):
        raise ValueError(f"the settings in {CONFIG} do not fit the weights") from None
    return TorchBackend(network.to(device).eval(), device)
