"""From the name of a model to a summarizer."""

import os
from pathlib import Path
from typing import TypeAlias

from zhaiyao.errors import InputError
from zhaiyao.predictors.base import Predictor
from zhaiyao.predictors.lead import LEAD, Lead

ModelLike: TypeAlias = Predictor | str | os.PathLike[str]


def load(model: ModelLike, device: str = "auto") -> Predictor:
    """Return the summarizer in a model folder, or the one named "lead".

    Args:
        model: a folder or "lead". A summarizer is returned as it is.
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
