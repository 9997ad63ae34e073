"""The model folder's format: what is saved of a model, and the model that comes back."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeAlias

import safetensors.numpy

from zhaiyao.config import Settings
from zhaiyao.contract import Backend
from zhaiyao.data.codec import Codec, describe_codec, load_codec
from zhaiyao.data.drafts import drafts_of
from zhaiyao.data.table import Columns
from zhaiyao.errors import InputError, MissingExtra
from zhaiyao.predictors.exported import START, STEP, OnnxBackend
from zhaiyao.predictors.migration import migrate_settings
from zhaiyao.predictors.neural import Model
from zhaiyao.predictors.parts import (
    CONFIG,
    WEIGHTS,
    checksum,
    read_config,
    read_inside,
    read_part,
    to_json,
    write_parts,
)
from zhaiyao.presets.combinations import check_combination
from zhaiyao.results import Validation

FORMAT_VERSION = 2

TOKENIZER = "tokenizer.json"
SEEN = "seen.safetensors"
HISTORY = "history.jsonl"
EXPORTED = "exported"  # the key, in an exported model's config, of its precision

_BackendOf: TypeAlias = Callable[[dict[str, Any], Codec], Backend]


def save_model(path: Path, model: Model, files: Mapping[str, bytes], about: dict[str, str]) -> str:
    """Put a model in a folder, in place of any that is there, and return its identity there.

    `files` hold its weights or its graphs, and `about` goes into its config.
    """
    parts = {
        **files,
        TOKENIZER: to_json(describe_codec(model.codec)),
        SEEN: safetensors.numpy.save({"sources": model.seen, "held_out": model.held_out}),
    }
    return checksum(to_json(write_parts(path, describe(model) | about, parts)))


def load_model(path: Path, device: str) -> Model:
    """Open a model folder. Nothing in it is unpickled or run, and nothing outside it is read."""
    backend_of = (_exported if EXPORTED in config_in(path) else _trained)(path, device)
    with refusing_damage(f"the model in {path}", "Copy the folder again, or train anew."):
        while True:
            config = read_config(path)
            try:
                return _load(path, config, backend_of)
            except (OSError, ValueError):
                if read_config(path) == config:  # else a run has saved a newer model meanwhile
                    raise


def history_in(path: Path) -> list[Validation]:
    """Return the validations of a folder's run, or none if they are missing or damaged."""
    with suppress(OSError, ValueError, TypeError):
        lines = map(json.loads, read_inside(path / HISTORY).splitlines())
        # JSON has no NaN.
        return [
            Validation(**line | {"train_loss": line["train_loss"] or math.nan}) for line in lines
        ]
    return []


def config_in(path: Path) -> dict[str, Any]:
    """Return a folder's config, or nothing if it holds no model."""
    with suppress(OSError, ValueError):
        return read_config(path)
    return {}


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


def load_settings(config: Mapping[str, Any]) -> Settings:
    """Return the settings in a config of any released format."""
    version = config["format_version"]
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"its format, {version}, needs a newer zhaiyao")
    settings = Settings.checked(migrate_settings(config["settings"], version))
    if not (settings.text.max_source and settings.text.max_target):
        raise ValueError(f"{CONFIG} lacks the length limits")
    check_combination(settings)
    return settings


def _trained(path: Path, device_name: str) -> _BackendOf:
    from zhaiyao.models.devices import choose_device
    from zhaiyao.predictors.weights import load_weights

    device = choose_device(device_name)
    return lambda config, codec: load_weights(
        read_part(path, WEIGHTS, config), config["format_version"], codec, device
    )


def _exported(path: Path, device: str) -> _BackendOf:
    if device.lower() not in ("auto", "cpu"):
        raise InputError(f"{path} is exported, and runs on the CPU. Leave out --device.")
    return lambda config, _: OnnxBackend(*(read_part(path, part, config) for part in (START, STEP)))


def _load(path: Path, config: dict[str, Any], backend_of: _BackendOf) -> Model:
    settings = load_settings(config)
    codec = load_codec(json.loads(read_part(path, TOKENIZER, config)), settings)
    model = Model(str(path), backend_of(config, codec), codec)
    model.columns, model.identity = Columns.of(**config["columns"]), checksum(to_json(config))
    if (path / SEEN).exists() or drafts_of(path / SEEN):
        vouched = SEEN in config["sha256"]
        seen = read_part(path, SEEN, config) if vouched else read_inside(path / SEEN)
        hashes = safetensors.numpy.load(seen)
        model.seen, model.held_out = hashes["sources"], hashes.get("held_out", model.held_out)
    return model
