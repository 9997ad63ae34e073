"""From a table to a model folder."""

import logging
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import torch

from zhaiyao.config import Settings, Task
from zhaiyao.data.inputs import Inputs
from zhaiyao.data.preparation import prepare, prepare_again
from zhaiyao.data.privacy import as_private_as
from zhaiyao.data.reading import Data
from zhaiyao.data.table import ColumnNames, Columns, Layout
from zhaiyao.data.training_rows import Known, TrainingRows, choose_rows
from zhaiyao.errors import InputError, count_of
from zhaiyao.interrupts import endings_interrupt
from zhaiyao.models.devices import choose_device
from zhaiyao.parallel.launch import join, restarted
from zhaiyao.parallel.team import Team
from zhaiyao.predictors.loading import ModelLike, load_trained
from zhaiyao.predictors.neural import Model
from zhaiyao.predictors.parts import WEIGHTS
from zhaiyao.predictors.weights import network_of
from zhaiyao.presets.continuing import inherited_settings, resumed_settings
from zhaiyao.presets.fitting import for_gpus, for_pretrained, for_rows
from zhaiyao.presets.resolving import given_settings, resolve, with_flags
from zhaiyao.progress import reporting
from zhaiyao.report.command import command_of
from zhaiyao.results import OnProgress, ignore_progress
from zhaiyao.text.pretrained import Pretrained
from zhaiyao.training.run import Run
from zhaiyao.training.saved import Saved
from zhaiyao.workflows.run_folder import RunFolder

log = logging.getLogger(__name__)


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
    header_row: int | None = None,
    separator: str | None = None,
    time: str | float | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    seed: int | None = None,
    task: Task | None = None,
    preset: str | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    pretrained: str | Path | None = None,
    start_from: ModelLike | None = None,
    resume: bool = False,
    device: str = "cpu",
    overwrite: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> Model:
    """Train a model, save it in the folder `out` if one is given, and return it.

    `data` and `valid` are files, data frames or lists of (source, target) pairs, or for a language
    model of texts. `settings` holds what `--set` takes, as in `{"model.dropout": 0.2}`. The other
    arguments are the flags of `zhaiyao train`. The model's `training` says how the run went.
    """
    command = command_of("train", locals(), "data")
    if resume and out is None:
        raise InputError("To resume a run, name its folder with `out`.")
    given = with_flags(
        settings, task=task, time=time, epochs=epochs, steps=steps, seed=seed, pretrained=pretrained
    )
    chosen, hardware, team = partial(resolve, preset, config, given), choose_device(device), join()
    with endings_interrupt(), ExitStack() as stack:
        folder, earlier, again = None, None, restarted(team)
        if out is not None and team.leads:
            folder = stack.enter_context(RunFolder.opened(Path(out), overwrite, resume, again))
        saved = _shared(folder.saved if folder else None, team)
        if saved:
            wanted = resumed_settings(saved.asked, saved.codec.settings, chosen)
        elif start_from is not None:
            network_of(earlier := load_trained(start_from))  # refuses an exported model
            wanted = inherited_settings(earlier.settings, chosen)
        else:
            wanted = fresh_settings(preset, config, given)

        before = saved or earlier or Model
        columns = Columns.of(source, target), before.columns
        layout = Layout(*columns, sheet, encoding, header, header_row, separator, target_file)
        inputs = Inputs(data, layout, group, valid, valid_sheet, valid_target_file)
        # Weights can give away what they were trained on.
        models = [Path(name, WEIGHTS) for name in (out, earlier and earlier.name) if name]
        stack.enter_context(as_private_as([*inputs.files, *models]))
        with reporting(on_progress):
            if saved:
                rows = choose_rows(inputs, saved.asked, saved.known, saved.rows_version)
            else:
                rows = choose_rows(
                    inputs, wanted, Known((earlier or Model).seen, (earlier or Model).held_out)
                )
            if saved and not saved.began_with(rows):
                raise InputError(
                    f"These are not the rows that the run in {out} began with. Give the same data, "
                    "columns, --valid and --group, or train on new data with --start-from."
                )
            if not (saved or earlier or preset or wanted.model.pretrained):
                wanted = team.from_leader(partial(_fitted, chosen, rows, hardware, team))
            _say_training(rows, hardware, team)
            if saved:
                prepared = prepare_again(rows, saved.codec, wanted, saved.cuts)
            else:
                prepared = prepare(rows, wanted, earlier.codec if earlier else None)
        for finding in prepared.cuts:
            log.warning("%s", finding)

        name = "model" if out is None else str(out)
        state = _state_for(saved, wanted) if saved else None
        run = Run(name, rows, prepared, hardware, team, earlier, state)
        if saved:
            _say_resumed(run)
        if folder:
            folder.train(run, wanted, rows, command, on_progress)
        else:
            run.train(on_progress, checkpoint=lambda: None)
        run.model.identity = team.from_leader(lambda: run.model.identity)  # once it is saved
    return run.model


def _shared(saved: Saved | None, team: Team) -> Saved | None:
    """Only the leader needs to see the folder."""
    values = team.from_leader(lambda: saved.values if saved else None)
    return saved or (Saved(values) if values else None)


def _fitted(
    chosen: Callable[..., Settings], rows: TrainingRows, device: torch.device, team: Team
) -> Settings:
    """Fit a task's default preset to a GPU, and the summarizer's to the rows as well."""
    fitted: dict[str, object] = {}
    if device.type == "cuda":
        gigabytes = torch.cuda.get_device_properties(device).total_memory / 1e9
        fitted = for_gpus(len(rows.train), gigabytes, team.size, chosen())
    if (settings := chosen(fitted=fitted)).task != "summarize":
        return settings
    return chosen(fitted=fitted | for_rows(len(rows.train), rows.tokens, settings))


def _say_training(rows: TrainingRows, device: torch.device, team: Team) -> None:
    log.info(
        "Training on %s and validating on %s, on %s%s.",
        count_of(len(rows.train), "row"),
        f"{len(rows.valid):,} {'held out' if rows.held_out else 'more'}",
        device,
        f", in {team.size} processes" * (team.size > 1),
    )
    if device.type == "cpu" and torch.cuda.is_available():
        log.info("There is a GPU, and --device cuda would use it. That is still untested.")


def fresh_settings(
    preset: str | None, config: str | Path | None, given: dict[str, object]
) -> Settings:
    """Return the settings of a run that starts afresh. A pretrained model chooses the preset."""
    named = given_settings(config, given)
    if not (name := named.get("model.pretrained")):
        return resolve(preset, config, given)
    model = Pretrained.open(str(name))
    own, fitted = for_pretrained(model.config["model_type"], model.writes, named.get("task"))
    settings = resolve(preset or own, config, given, fitted=fitted)
    if model.writes != (settings.model.layer == "pretrained"):
        raise InputError(f"{name} does not go with these settings. Leave out --preset and layer.")
    return settings


def _state_for(saved: Saved, wanted: Settings) -> dict[str, object]:
    """A run that had ended goes on if it is given another budget."""
    return saved.state if wanted == saved.codec.settings else saved.state | {"stopped": None}


def _say_resumed(run: Run) -> None:
    schedule = run.trainer.schedule
    if run.trainer.stopped and not schedule.unvalidated:
        log.info("This run had ended. To train on, give a larger budget.")
    else:
        log.info("Going on after step %s and %.0f s.", f"{schedule.step:,}", schedule.seconds)
