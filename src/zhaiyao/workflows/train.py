"""From a table to a model folder."""

import logging
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from zhaiyao.config import Settings, Task
from zhaiyao.data.pairs import Pair, count_seen, fingerprints, read_pairs, read_texts
from zhaiyao.data.preparation import prepare
from zhaiyao.data.reading import Data, read_table
from zhaiyao.data.splitting import evenly_spaced, hold_out, hold_out_end
from zhaiyao.data.table import ColumnNames, Columns, Layout
from zhaiyao.errors import InputError, count_of
from zhaiyao.models.devices import choose_device
from zhaiyao.predictors.folder import check_destination, save_model
from zhaiyao.predictors.neural import Model
from zhaiyao.presets.resolving import resolve
from zhaiyao.report.chart import loss_chart
from zhaiyao.report.tensorboard import live_log
from zhaiyao.results import OnProgress, ignore_progress
from zhaiyao.training.run import train_model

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
    task: Task | None = None,
    preset: str | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    device: str = "auto",
    overwrite: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> Model:
    """Train a model, save it in the folder `out` if one is given, and return it.

    `data` and `valid` are files, data frames or lists of (source, target) pairs, or for a language
    model of texts. `settings` holds what `--set` takes, as in `{"model.dropout": 0.2}`. The other
    arguments are the flags of `zhaiyao train`. The model's `training` says how the run went.
    """
    budget = {"time": time, "epochs": epochs, "steps": steps, "seed": seed}
    given: dict[str, object] = {
        f"training.{key}": value for key, value in budget.items() if value is not None
    }
    given |= {"task": task} if task else {}
    chosen = resolve(preset, config, {**(settings or {}), **given})
    if out is not None:
        check_destination(Path(out), overwrite)
    if valid is None and (valid_sheet or valid_target_file):
        raise InputError("--valid-sheet and --valid-target-file need --valid.")
    if valid is not None and group is not None:
        raise InputError("--group says how to hold rows out, and with --valid none are held out.")
    hardware = choose_device(device)

    layout = Layout(Columns.of(source, target), Columns(), sheet, encoding, header, target_file)
    layout = replace(layout, translation=chosen.task == "translate")
    pairs, columns = _read(data, layout, group, chosen.task)
    if valid is None:
        train_pairs, valid_pairs = _hold_out(pairs, chosen, grouped=group is not None)
    else:
        layout = replace(
            layout, remembered=columns, sheet=valid_sheet, target_file=valid_target_file
        )
        read = read_texts if chosen.task == "lm" else read_pairs
        train_pairs, valid_pairs = pairs, read(read_table(valid, layout), layout)[0]
    valid_pairs = _thinned(valid_pairs, chosen)
    log.info(
        "Training on %s and validating on %s, on %s.",
        count_of(len(train_pairs), "row"),
        f"{len(valid_pairs):,} {'held out' if valid is None else 'more'}",
        hardware,
    )
    overlap = count_seen(valid_pairs, fingerprints(train_pairs))
    prepared = prepare(train_pairs, valid_pairs, valid is None, chosen)

    name = "model" if out is None else str(out)
    with nullcontext(on_progress) if out is None else live_log(Path(out), on_progress) as report:
        model, weights = train_model(name, prepared, valid_pairs, overlap, hardware, report)
    model.columns, model.seen = columns, np.unique(fingerprints(pairs))
    if out is not None:
        check_destination(Path(out), overwrite)  # another run may have finished meanwhile
        assert model.training
        save_model(Path(out), model, weights, loss_chart(model.training))
    return model


def _read(
    data: Data, layout: Layout, group: str | int | None, task: Task
) -> tuple[list[Pair], Columns]:
    read = read_texts if task == "lm" else read_pairs
    pairs, columns = read(read_table(data, layout), layout, group)
    several = next((pair for pair in pairs if len(pair.targets) > 1), None)
    if several:
        raise InputError(f"Training takes one target a row, and row {several.number} has more.")
    return pairs, columns


def _hold_out(
    pairs: list[Pair], settings: Settings, grouped: bool
) -> tuple[list[Pair], list[Pair]]:
    wanted = min(round(_HELD_OUT_SHARE * len(pairs)), _most_valid_rows(settings))
    if settings.training.carry_state and not grouped:
        return hold_out_end(pairs, wanted)
    return hold_out(pairs, wanted, settings.training.seed)


def _thinned(pairs: list[Pair], settings: Settings) -> list[Pair]:
    """Keep as many validation rows as there is time for. Those of a running text stay together."""
    most = _most_valid_rows(settings)
    if settings.training.carry_state:
        return pairs[:most]
    return [pairs[i] for i in evenly_spaced(len(pairs), most)]


def _most_valid_rows(settings: Settings) -> int:
    most, time = settings.training.valid_rows, settings.training.time
    return min(most, max(int(_VALID_ROWS_PER_SECOND * time), 16)) if time else most
