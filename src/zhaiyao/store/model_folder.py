"""Saving and loading a model folder."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.numpy

from zhaiyao.config.combinations import check_combination
from zhaiyao.config.settings import Settings
from zhaiyao.contract import Backend
from zhaiyao.data.codec import Codec, codec_from_json, codec_to_json
from zhaiyao.data.pairs import SeenSources
from zhaiyao.errors import InputError, MissingExtra
from zhaiyao.i18n import N_, _, join_sentences
from zhaiyao.io.atomic import temporary_files_of
from zhaiyao.io.os_errors import os_reason
from zhaiyao.models.onnx.backend import START_GRAPH, STEP_GRAPH, OnnxBackend
from zhaiyao.store import migrations
from zhaiyao.store.files import (
    CONFIG,
    SEEN,
    TOKENIZER,
    WEIGHTS,
    checksum,
    read_config,
    read_verified,
    to_json,
    write_model_files,
)
from zhaiyao.tables.options import Columns

EXPORTED = "exported"  # the config key that marks an ONNX export. Its value is the precision


class ModelRecord(NamedTuple):
    """Everything that is saved of a model besides its network."""

    codec: Codec
    columns: Columns = Columns()
    seen: SeenSources = SeenSources()


def save_model(
    path: Path, record: ModelRecord, network: Mapping[str, bytes], extra: dict[str, str]
) -> str:
    """Write a model to a folder atomically, replacing any that is there.

    `network` has the weights or the ONNX graphs by file name, and `extra` goes into config.json.
    Returns the model's identity, which is the checksum of its config.
    """
    files = {
        **network,
        TOKENIZER: to_json(codec_to_json(record.codec)),
        SEEN: safetensors.numpy.save(record.seen._asdict()),
    }
    return checksum(to_json(write_model_files(path, config_of(record) | extra, files)))


def load_model(path: Path, device: str) -> tuple[ModelRecord, Backend, str]:
    """Return a folder's record, the backend that runs its network, and its identity.

    Nothing in the folder is unpickled or run, and nothing outside it is read.
    """
    make_loader = _onnx_loader if EXPORTED in read_config_or_empty(path) else _torch_loader
    load_network = make_loader(path, device)  # first, so that a bad device is not called damage
    with explain_load_errors(
        N_("Cannot open the model in {path}: {reason}."),
        path,
        _("Copy the folder again, or train a new model."),
    ):
        while True:
            config = read_config(path)
            try:
                record = _load_record(path, config)
                return record, load_network(config, record.codec), checksum(to_json(config))
            except (OSError, ValueError):
                if (
                    read_config(path) == config
                ):  # otherwise a run saved a new model meanwhile: retry
                    raise


def read_config_or_empty(path: Path) -> dict[str, Any]:
    """Return a folder's config, or an empty dict if it contains no model."""
    with suppress(OSError, ValueError):
        return read_config(path)
    return {}


@contextmanager
def explain_load_errors(message: str, path: Path, remedy: str) -> Iterator[None]:
    """Turn any error in loading saved files into `InputError`.

    `message` is not yet translated, and has the fields `path` and `reason`.
    """
    try:
        yield
    except MissingExtra:
        raise
    except Exception as error:  # the tokenizers library raises nothing more specific
        reason = str(error).rstrip(".。")
        if isinstance(error, KeyError):
            reason = _("{name} is missing", name=error)
        elif isinstance(error, OSError):
            reason = os_reason(error)
        raise InputError(join_sentences(_(message, path=path, reason=reason), remedy)) from None


def config_of(record: ModelRecord) -> dict[str, Any]:
    """Return the contents of config.json, without the checksums."""
    return {
        "format_version": migrations.FORMAT_VERSION,
        "settings": record.codec.settings.model_dump(),
        "columns": asdict(record.columns),
    }


def load_settings(config: Mapping[str, Any]) -> Settings:
    """Return the settings in a config of any released format."""
    settings = Settings.checked(migrations.migrate_settings(config))
    if not (settings.text.max_source and settings.text.max_target):
        raise ValueError(_("{name} lacks the length limits", name=CONFIG))
    check_combination(settings)
    settings.origins.update(dict.fromkeys(settings.origins, N_("saved model")))
    return settings


def _load_record(path: Path, config: dict[str, Any]) -> ModelRecord:
    settings = load_settings(config)
    tokenizer = migrations.migrate_tokenizer(json.loads(read_verified(path, TOKENIZER, config)))
    seen = SeenSources()
    if (path / SEEN).exists() or temporary_files_of(path / SEEN):  # the user may delete it
        seen = SeenSources(
            **safetensors.numpy.load(
                read_verified(path, SEEN, migrations.migrate_checksums(config, path))
            )
        )
    return ModelRecord(codec_from_json(tokenizer, settings), Columns.of(**config["columns"]), seen)


def _torch_loader(path: Path, device_name: str) -> Callable[[dict[str, Any], Codec], Backend]:
    from zhaiyao.models.devices import choose_device  # these import torch
    from zhaiyao.store.weights import load_weights

    device = choose_device(device_name)
    return lambda config, codec: load_weights(
        read_verified(path, WEIGHTS, config), config, codec, device
    )


def _onnx_loader(path: Path, device: str) -> Callable[[dict[str, Any], Codec], Backend]:
    if device.lower() not in ("auto", "cpu"):
        raise InputError(
            _("{path} is exported, and runs on the CPU. Leave out --device.", path=path)
        )
    return lambda config, _codec: OnnxBackend(
        *(read_verified(path, name, config) for name in (START_GRAPH, STEP_GRAPH))
    )
