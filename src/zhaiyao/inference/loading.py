"""From the name of a model to a `Predictor`."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from zhaiyao.errors import InputError
from zhaiyao.i18n import _, advice, join_list, join_sentences
from zhaiyao.inference.extractive import Lead, TextRank
from zhaiyao.inference.llm.options import LLMOptions
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.inference.starter import STARTER, Starter
from zhaiyao.store.model_folder import load_model

ModelLike: TypeAlias = Predictor | str | os.PathLike[str]


def _from_hub(name: str, device: str) -> Predictor:
    from zhaiyao.inference.huggingface import load_from_hub  # imports torch

    return load_from_hub(name, device)


def _chat_model(name: str, options: LLMOptions) -> Predictor:
    from zhaiyao.inference.llm.model import ChatModel

    return ChatModel(name, options)


MODEL_KINDS: dict[str, Callable[[str, str, LLMOptions], Predictor]] = {
    STARTER: lambda name, device, llm: Starter.load(device),
    "lead": lambda name, device, llm: Lead(),
    "textrank": lambda name, device, llm: TextRank(),
    "hf:NAME": lambda name, device, llm: _from_hub(name, device),
    "llm:NAME": lambda name, device, llm: _chat_model(name, llm),
}
"""The kinds of MODEL besides a folder. `load`, its error message and `--help` all read this.

A key is a plain word or "PREFIX:NAME". Its loader takes the NAME, if any, the device, and the
options of large language models.
"""


def load(model: ModelLike, device: str = "cpu", **llm: Any) -> Predictor:
    """Load a model from its folder, or by one of the names in `MODEL_KINDS`.

    Args:
        model: a folder, or a name such as "lead" or "hf:NAME". A `Predictor` is returned unchanged.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
        llm: for "llm:NAME", the attributes of `LLMOptions`, such as `llm_url` and `examples`.
    """
    return load_all([model], device, LLMOptions(**llm))[0]


def load_all(models: Sequence[ModelLike], device: str, llm: LLMOptions) -> list[Predictor]:
    """Load the models of one command, and refuse options that none of them takes."""
    if llm.given and not any(isinstance(name, str) and name.startswith("llm:") for name in models):
        raise InputError(
            _("{option} applies only to a model that is named llm:NAME.", option=llm.given[0])
        )
    return [_load(model, device, llm) for model in models]


def _load(model: ModelLike, device: str, llm: LLMOptions) -> Predictor:
    if isinstance(model, Predictor):
        return model
    if isinstance(model, str):
        prefix, colon, name = model.partition(":")
        if loader := MODEL_KINDS.get(f"{prefix}:NAME" if colon else model):
            return loader(name, device, llm)
    if not Path(model).is_dir():
        raise InputError(
            join_sentences(
                _("There is no model folder {model}.", model=model),
                advice(_("Name one from `train`, or: {kinds}.", kinds=join_list(MODEL_KINDS))),
            )
        )
    record, backend, identity = load_model(Path(model), device)
    return Model(str(Path(model)), backend, record, identity)


def load_trained(model: ModelLike, device: str = "cpu") -> Model:
    """As `load`, for work that needs a network or its vocabulary."""
    loaded = load(model, device)
    if not isinstance(loaded, Model):
        raise InputError(
            join_sentences(
                _("{model} is not a trained model.", model=loaded.name),
                advice(_("Name a folder from `train`.")),
            )
        )
    return loaded
