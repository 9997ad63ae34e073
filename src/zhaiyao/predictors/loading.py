"""From the name of a model to a `Predictor`."""

import os
from pathlib import Path
from typing import TypeAlias

from zhaiyao.errors import InputError
from zhaiyao.predictors.base import Predictor
from zhaiyao.predictors.lead import LEAD, Lead
from zhaiyao.predictors.neural import Model

ModelLike: TypeAlias = Predictor | str | os.PathLike[str]


def load(model: ModelLike, device: str = "auto") -> Predictor:
    """Return the model in a model folder, or the one named "lead".

    Args:
        model: a folder or "lead". A `Predictor` is returned as it is.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
    """
    if isinstance(model, Predictor):
        return model
    if model == LEAD:
        return Lead()
    if not Path(model).is_dir():
        raise InputError(f"There is no model folder {model}. Name one from `train`, or {LEAD}.")
    from zhaiyao.predictors.folder import load_model  # imports torch

    return load_model(Path(model), device)


def load_trained(model: ModelLike, device: str = "auto") -> Model:
    """As `load`, for work that needs a network or its vocabulary."""
    loaded = load(model, device)
    if not isinstance(loaded, Model):
        raise InputError(f"{loaded.name} is no trained model. Name a folder from `train`.")
    return loaded
