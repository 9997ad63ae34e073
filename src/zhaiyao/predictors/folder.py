"""The model folder's format: what is saved of a model, and the model that comes back."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.numpy
import safetensors.torch
import torch

from zhaiyao.config import Settings
from zhaiyao.contract import RESERVED
from zhaiyao.data.codec import Codec, Splitter
from zhaiyao.data.drafts import drafts_of
from zhaiyao.data.table import Columns
from zhaiyao.errors import InputError, MissingExtra
from zhaiyao.models.backend import TorchBackend
from zhaiyao.models.devices import choose_device
from zhaiyao.models.weights import all_finite, build_network
from zhaiyao.predictors.migration import migrate_settings, migrate_weights
from zhaiyao.predictors.neural import Model
from zhaiyao.predictors.parts import (
    CONFIG,
    checksum,
    read_config,
    read_inside,
    read_part,
    to_json,
    write_parts,
)
from zhaiyao.presets.combinations import check_combination
from zhaiyao.text.cleaning import Cleaner
from zhaiyao.text.passages import Selector
from zhaiyao.text.tokenizers import load_tokenizer
from zhaiyao.text.vocabulary import Vocabulary

FORMAT_VERSION = 2

WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
SEEN = "seen.safetensors"


def save_model(path: Path, model: Model, weights: Mapping[str, torch.Tensor], run: str) -> None:
    """Put a model in a folder, in place of any that is there. `run` names its training run."""
    parts = {
        WEIGHTS: safetensors.torch.save({k: v.cpu().contiguous() for k, v in weights.items()}),
        TOKENIZER: to_json(describe_codec(model.codec)),
        SEEN: safetensors.numpy.save({"sources": model.seen}),
    }
    model.identity = checksum(to_json(write_parts(path, describe(model) | {"run": run}, parts)))


def load_model(path: Path, device_name: str) -> Model:
    """Open a model folder. Nothing in it is unpickled or run, and nothing outside it is read."""
    device = choose_device(device_name)
    with refusing_damage(f"the model in {path}", "Copy the folder again, or train anew."):
        while True:
            config = read_config(path)
            try:
                return _load(path, config, device)
            except (OSError, ValueError):
                if read_config(path) == config:  # else a run has saved a newer model meanwhile
                    raise


@contextmanager
def refusing_damage(what: str, remedy: str) -> Iterator[None]:
    """Turn any failure to make sense of saved files into a message."""
    try:
        yield
    except MissingExtra:
        raise
    except Exception as error:  # tokenizers raises nothing more specific
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"Cannot open {what}: {reason}. {remedy}") from None


def describe(model: Model) -> dict[str, Any]:
    """Return a model's config."""
    return {
        "format_version": FORMAT_VERSION,
        "settings": model.settings.model_dump(),
        "columns": asdict(model.columns),
    }


def describe_codec(codec: Codec) -> dict[str, Any]:
    """Return all that `load_codec` needs."""
    saved = codec.splitter.tokenizer.to_json() | {"cleaning": asdict(codec.splitter.cleaner)}
    saved |= {"tokens": codec.vocabulary.tokens, "writable": codec.vocabulary.writable}
    if codec.source_vocabulary is not codec.vocabulary:
        saved["source_tokens"] = codec.source_vocabulary.tokens
    return saved | {"usual_codes": codec.usual_codes, "selector": codec.selector}


def load_settings(config: dict[str, Any]) -> Settings:
    """Return the settings in a config of any released format."""
    version = config["format_version"]
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"its format, {version}, needs a newer zhaiyao")
    settings = Settings.checked(migrate_settings(config["settings"], version))
    if not (settings.text.max_source and settings.text.max_target):
        raise ValueError(f"{CONFIG} lacks the length limits")
    check_combination(settings)
    return settings


def load_codec(saved: dict[str, Any], settings: Settings) -> Codec:
    source = target = Vocabulary(saved["tokens"], saved["writable"])
    if "source_tokens" in saved:
        source = Vocabulary(saved["source_tokens"], RESERVED)
    splitter = Splitter(Cleaner(**saved.get("cleaning", {})), load_tokenizer(saved))
    selector = Selector(*saved["selector"]) if saved.get("selector") else None
    return Codec(splitter, source, target, settings, saved.get("usual_codes", ()), selector)


def _load(path: Path, config: dict[str, Any], device: torch.device) -> Model:
    settings = load_settings(config)
    codec = load_codec(json.loads(read_part(path, TOKENIZER, config)), settings)
    weights = safetensors.torch.load(read_part(path, WEIGHTS, config))
    if not all_finite(weights.values()):
        raise ValueError(f"{WEIGHTS} holds numbers that are not finite")
    try:
        network = build_network(codec, most=sum(w.numel() for w in weights.values()))
        network.load_state_dict(migrate_weights(weights, config["format_version"]))
    except (InputError, RuntimeError):
        raise ValueError(f"the settings in {CONFIG} do not fit the weights") from None

    model = Model(str(path), TorchBackend(network.to(device).eval(), device), codec)
    model.columns, model.identity = Columns.of(**config["columns"]), checksum(to_json(config))
    if (path / SEEN).exists() or drafts_of(path / SEEN):
        vouched = SEEN in config["sha256"]
        seen = read_part(path, SEEN, config) if vouched else read_inside(path / SEEN)
        model.seen = safetensors.numpy.load(seen)["sources"]
    return model
