"""From the name of a model to a `Predictor`."""

import os
from pathlib import Path
from typing import TypeAlias

from zhaiyao.errors import InputError
from zhaiyao.predictors.base import Predictor
from zhaiyao.predictors.extractive import EXTRACTIVE
from zhaiyao.predictors.folder import load_model
from zhaiyao.predictors.neural import Model

ModelLike: TypeAlias = Predictor | str | os.PathLike[str]

_HUB = "hf:"


def load(model: ModelLike, device: str = "cpu") -> Predictor:
    """Return the model in a model folder, or the one of that name.

    Args:
        model: a folder, "lead", "textrank" or "hf:NAME". A `Predictor` is returned as it is.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
    """
    if isinstance(model, Predictor):
        return model
    if isinstance(model, str) and model in EXTRACTIVE:
        return EXTRACTIVE[model]()
    if isinstance(model, str) and model.startswith(_HUB):
        from zhaiyao.predictors.hub import load_from_hub  # imports torch

        return load_from_hub(model.removeprefix(_HUB), model, device)
    if not Path(model).is_dir():
        raise InputError(
            f"There is no model folder {model}. Name one from `train`, lead, textrank or hf:NAME."
        )
    return load_model(Path(model), device)


def load_trained(model: ModelLike, device: str = "cpu") -> Model:
    """As `load`, for work that needs a network or its vocabulary."""
    loaded = load(model, device)
    if not isinstance(loaded, Model):
        raise InputError(f"{loaded.name} is no trained model. Name a folder from `train`.")
    return loaded
