"""The part of a model folder that needs torch: the weights."""

from collections.abc import Mapping
from typing import cast

import safetensors.torch
import torch
from torch import nn

from zhaiyao.data.codec import Codec
from zhaiyao.errors import InputError
from zhaiyao.models.backend import TorchBackend
from zhaiyao.models.weights import all_finite, build_network
from zhaiyao.predictors.migration import migrate_weights
from zhaiyao.predictors.neural import Model
from zhaiyao.predictors.parts import CONFIG, WEIGHTS


def network_of(model: Model) -> nn.Module:
    """Return a model's torch network, or refuse an exported model."""
    if not isinstance(model.backend, TorchBackend):
        raise InputError(f"{model.name} is an exported model. Name the folder from `train`.")
    return cast(nn.Module, model.backend.network)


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
