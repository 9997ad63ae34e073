"""The model folder: its format, writing it whole, and reading it with every part checked."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.numpy
import safetensors.torch
import torch

from zhaiyao.config import Settings
from zhaiyao.contract import RESERVED
from zhaiyao.data.codec import Codec, Splitter
from zhaiyao.data.files import check_creatable, new_folder
from zhaiyao.data.table import Columns
from zhaiyao.errors import InputError, MissingExtra
from zhaiyao.models.backend import TorchBackend
from zhaiyao.models.devices import choose_device
from zhaiyao.models.network import Seq2Seq
from zhaiyao.predictors.migration import migrate_settings, migrate_weights
from zhaiyao.predictors.neural import Model
from zhaiyao.presets.combinations import check_combination
from zhaiyao.text.cleaning import Cleaner
from zhaiyao.text.tokenizers import load_tokenizer
from zhaiyao.text.vocabulary import Vocabulary

FORMAT_VERSION = 2

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
HISTORY = "history.jsonl"
SEEN = "seen.safetensors"
CHART = "loss.svg"
LOGS = "events.out.tfevents.*.zhaiyao"  # TensorBoard's, which are there before the model is


def check_destination(path: Path, overwrite: bool) -> None:
    """Refuse, before training, a folder that must not or cannot be written."""
    if path.exists() and not (path.is_dir() and all(file.match(LOGS) for file in path.iterdir())):
        try:
            _read_config(path)
        except (OSError, ValueError):
            raise InputError(f"{path} exists and holds no model. Name a new folder.") from None
        if not overwrite:
            raise InputError(f"{path} holds a model. Choose another name, or add --overwrite.")
    if path.resolve() in (Path.cwd(), *Path.cwd().parents):
        raise InputError(f"{path} is the working folder. Give the model a folder of its own.")
    check_creatable(path)


def save_model(path: Path, model: Model, weights: Mapping[str, torch.Tensor], chart: str) -> None:
    """Write the folder under another name, and rename it when it is complete."""
    essential = {
        WEIGHTS: safetensors.torch.save({k: v.cpu().contiguous() for k, v in weights.items()}),
        TOKENIZER: _json(_saved_codec(model.codec)),
    }
    config = {
        "format_version": FORMAT_VERSION,
        "settings": model.settings.model_dump(),
        "columns": asdict(model.columns),
        "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in essential.items()},
    }
    history = model.training.history if model.training else []
    files = essential | {
        CONFIG: _json(config, indent=2) + b"\n",
        HISTORY: b"".join(_json(asdict(validation)) + b"\n" for validation in history),
        SEEN: safetensors.numpy.save({"sources": model.seen}),
        CHART: chart.encode(),
    }
    with new_folder(path) as draft:
        for name, data in files.items():
            (draft / name).write_bytes(data)
    for log in sorted(path.glob(LOGS))[:-1]:  # those of earlier runs
        log.unlink()


def load_model(path: Path, device_name: str) -> Model:
    """Open a model folder. Nothing in it is unpickled or run."""
    device = choose_device(device_name)
    try:
        return _load(path, device)
    except MissingExtra:
        raise
    except (OSError, ValueError, LookupError, TypeError, safetensors.SafetensorError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(
            f"Cannot open the model in {path}: {reason}. Copy the folder again, or train anew."
        ) from None


def _load(path: Path, device: torch.device) -> Model:
    config = _read_config(path)
    version = config["format_version"]
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"its format, {version}, needs a newer zhaiyao")
    settings = Settings.checked(migrate_settings(config["settings"], version))
    if not (settings.text.max_source and settings.text.max_target):
        raise ValueError(f"{CONFIG} lacks the length limits")
    check_combination(settings)
    codec = _load_codec(json.loads(_read_checked(path, TOKENIZER, config)), settings)

    network = Seq2Seq(settings, *codec.sizes)
    weights = safetensors.torch.load(_read_checked(path, WEIGHTS, config))
    try:
        network.load_state_dict(migrate_weights(weights, version))
    except RuntimeError:
        raise ValueError(f"the settings in {CONFIG} do not fit the weights") from None

    model = Model(str(path), TorchBackend(network.to(device).eval(), device), codec)
    model.columns = Columns.of(**config["columns"])
    if (path / SEEN).exists():
        model.seen = safetensors.numpy.load((path / SEEN).read_bytes())["sources"]
    return model


def _saved_codec(codec: Codec) -> dict[str, Any]:
    saved = codec.splitter.tokenizer.to_json() | {"cleaning": asdict(codec.splitter.cleaner)}
    saved |= {"tokens": codec.vocabulary.tokens, "writable": codec.vocabulary.writable}
    if codec.source_vocabulary is not codec.vocabulary:
        saved["source_tokens"] = codec.source_vocabulary.tokens
    return saved


def _load_codec(saved: dict[str, Any], settings: Settings) -> Codec:
    source = target = Vocabulary(saved["tokens"], saved["writable"])
    if "source_tokens" in saved:
        source = Vocabulary(saved["source_tokens"], RESERVED)
    splitter = Splitter(Cleaner(**saved.get("cleaning", {})), load_tokenizer(saved))
    return Codec(splitter, source, target, settings)


def _read_config(path: Path) -> dict[str, Any]:
    try:
        config = json.loads(_read(path, CONFIG))
    except (json.JSONDecodeError, UnicodeError):
        raise ValueError(f"{CONFIG} is damaged") from None
    if not isinstance(config, dict) or "format_version" not in config:
        raise ValueError(f"{CONFIG} was not written by zhaiyao")
    return config


def _read_checked(path: Path, name: str, config: dict[str, Any]) -> bytes:
    data = _read(path, name)
    if hashlib.sha256(data).hexdigest() != config["sha256"][name]:
        raise ValueError(f"{name} is damaged, or belongs to another model")
    return data


def _read(path: Path, name: str) -> bytes:
    if not (path / name).is_file():
        raise ValueError(f"{name} is missing")
    return (path / name).read_bytes()


def _json(value: object, indent: int | None = None) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=indent).encode()
