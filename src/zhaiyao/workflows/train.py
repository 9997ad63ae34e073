"""From a table to a model folder."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from zhaiyao.config import DEFAULT_PRESET, TrainingSettings, resolve
from zhaiyao.contract import Network
from zhaiyao.data.pairs import Pair, count_seen, fingerprints, read_pairs
from zhaiyao.data.preparation import Prepared, prepare
from zhaiyao.data.reading import Data, read_table
from zhaiyao.data.splitting import evenly_spaced, hold_out
from zhaiyao.data.table import ColumnNames, Columns, Layout
from zhaiyao.errors import InputError, count_of
from zhaiyao.evaluation import assess
from zhaiyao.models.backend import TorchBackend
from zhaiyao.models.devices import choose_device
from zhaiyao.models.pointer import Pointer
from zhaiyao.predictors.folder import check_destination, save_model
from zhaiyao.predictors.neural import Model
from zhaiyao.results import Evaluation, OnProgress, ignore_progress
from zhaiyao.training.loop import fit

log = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.1
_VALID_ROWS_PER_SECOND = 8  # of a time budget, so that validation leaves time to train


def train(
    data: Data,
    out: str | Path | None = None,
    *,
    valid: Data | None = None,
    source: ColumnNames = None,
    target: ColumnNames = None,
    group: str | int | None = None,
    sheet: str | None = None,
    valid_sheet: str | None = None,
    target_file: str | Path | None = None,
    valid_target_file: str | Path | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    time: str | float | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    seed: int | None = None,
    preset: str = DEFAULT_PRESET,
    config: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    device: str = "auto",
    overwrite: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> Model:
    """Train a summarizer, save it in the folder `out` if one is given, and return it.

    `data` and `valid` are files, data frames or lists of (source, target) pairs. `settings` holds
    what `--set` takes, as in `{"model.dropout": 0.2}`. The other arguments are the flags of
    `zhaiyao train`. The model's `training` attribute says how the run went.
    """
    budget = {"time": time, "epochs": epochs, "steps": steps, "seed": seed}
    given = {f"training.{key}": value for key, value in budget.items() if value is not None}
    chosen = resolve(preset, config, {**(settings or {}), **given})
    if out is not None:
        check_destination(Path(out), overwrite)
    if valid is None and (valid_sheet or valid_target_file):
        raise InputError("--valid-sheet and --valid-target-file need --valid.")
    if valid is not None and group is not None:
        raise InputError("--group says how to hold rows out, and with --valid none are held out.")
    hardware = choose_device(device)

    layout = Layout(Columns.of(source, target), Columns(), sheet, encoding, header, target_file)
    pairs, columns = _read(data, layout, group)
    most_valid = _most_valid_rows(chosen.training)
    if valid is None:
        wanted = min(round(_HELD_OUT_SHARE * len(pairs)), most_valid)
        train_pairs, valid_pairs = hold_out(pairs, wanted, chosen.training.seed)
    else:
        layout = replace(
            layout, remembered=columns, sheet=valid_sheet, target_file=valid_target_file
        )
        train_pairs, valid_pairs = pairs, read_pairs(read_table(valid, layout), layout)[0]
    valid_pairs = [valid_pairs[i] for i in evenly_spaced(len(valid_pairs), most_valid)]
    log.info(
        "Training on %s and validating on %s, on %s.",
        count_of(len(train_pairs), "row"),
        f"{len(valid_pairs):,} {'held out' if valid is None else 'more'}",
        hardware,
    )
    overlap = count_seen(valid_pairs, fingerprints(train_pairs))
    prepared = prepare(train_pairs, valid_pairs, valid is None, chosen)

    name = "model" if out is None else str(out)
    model, network = _fit(name, prepared, valid_pairs, overlap, hardware, on_progress)
    model.columns, model.seen = columns, np.unique(fingerprints(pairs))
    if out is not None:
        check_destination(Path(out), overwrite)  # another run may have finished meanwhile
        save_model(Path(out), model, network.state_dict())
    return model


def _read(data: Data, layout: Layout, group: str | int | None) -> tuple[list[Pair], Columns]:
    pairs, columns = read_pairs(read_table(data, layout), layout, group)
    several = next((pair for pair in pairs if len(pair.targets) > 1), None)
    if several:
        raise InputError(f"Training takes one target a row, and row {several.number} has more.")
    return pairs, columns


def _most_valid_rows(settings: TrainingSettings) -> int:
    if not settings.time:
        return settings.valid_rows
    return min(settings.valid_rows, max(int(_VALID_ROWS_PER_SECOND * settings.time), 16))


def _fit(
    name: str,
    prepared: Prepared,
    valid_pairs: list[Pair],
    overlap: int,
    device: torch.device,
    on_progress: OnProgress,
) -> tuple[Model, Pointer]:
    settings, codec = prepared.settings, prepared.codec

    def as_model(network: Network) -> Model:
        return Model(name, TorchBackend(network, device), codec, settings)

    def judge(network: Network) -> tuple[float, Evaluation]:
        found = as_model(network).search(prepared.valid_sources, settings.decoding)
        evaluation = assess(name, [texts[0] for texts in found], valid_pairs, seen=overlap)
        return evaluation.rougeL, evaluation

    torch.manual_seed(settings.training.seed)
    network = Pointer(settings.model, len(codec.vocabulary), codec.vocabulary.writable).to(device)
    training = fit(network, prepared.train, prepared.valid, judge, settings.training, on_progress)
    model = as_model(network)
    model.training = training
    return model, network
