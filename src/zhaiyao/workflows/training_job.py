"""The steps of training that `train` and `fill` share: settings, rows, and the run itself."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch

from zhaiyao.config.continuing import inherited_settings, resumed_settings, suits_starter
from zhaiyao.config.derived import for_gpus, for_rows, for_starter
from zhaiyao.config.resolving import Layer, UserSettings, resolve
from zhaiyao.config.settings import Settings
from zhaiyao.data.codec_building import initial_settings
from zhaiyao.data.options import DataOptions
from zhaiyao.data.pairs import Pairs, SeenSources
from zhaiyao.data.preparation import PreparedData, prepare, prepare_resumed
from zhaiyao.data.training_rows import RowSelection, TrainingRows, choose_rows
from zhaiyao.distributed.launch import get_process_group, restarted
from zhaiyao.errors import InputError, count_of, log, warn_of
from zhaiyao.i18n import N_, _, advice, join_sentences
from zhaiyao.inference.loading import ModelLike, load_trained
from zhaiyao.inference.neural import Model
from zhaiyao.inference.starter import NO_MODEL, Starter
from zhaiyao.interrupts import raising_on_termination
from zhaiyao.io.permissions import as_private_as
from zhaiyao.models.devices import choose_device
from zhaiyao.progress import reporting_only
from zhaiyao.results import TrainingProgress, Validation
from zhaiyao.store.checkpoint import Checkpoint
from zhaiyao.store.files import WEIGHTS
from zhaiyao.store.migrations import has_same_rows
from zhaiyao.store.run_folder import RunFolder
from zhaiyao.text.units import choose_unit
from zhaiyao.training.run import Run
from zhaiyao.workflows.autosave import train_and_save

_MAX_STARTER_ROWS = 20_000
_SAMPLE_ROWS = 200


class RunOptions(NamedTuple):
    """Where a run starts from, where it computes, and where it saves. See `train` for each."""

    out: str | Path | None
    start_from: ModelLike | None
    resume: bool
    overwrite: bool
    device: str


@contextmanager
def training_job(user: UserSettings, options: RunOptions) -> Iterator["TrainingJob"]:
    """Lock the output folder, and yield a job. Under torchrun, only rank 0 sees the folder."""
    if options.resume and options.out is None:
        raise InputError(_("To resume a run, name its folder with `out`."))
    device, process_group = choose_device(options.device), get_process_group()
    with raising_on_termination(), ExitStack() as stack:
        folder, is_restart = None, restarted(process_group)
        if options.out is not None and process_group.is_main:
            path = Path(options.out)
            opened = RunFolder.opened(path, options.overwrite, options.resume, is_restart)
            folder = stack.enter_context(opened)
        yield TrainingJob(user, options, device, folder)


class TrainingJob:
    """A run that has not read its data yet: a new one, a resumed one, or a fine-tuning.

    Attributes:
        user: the settings that the user gave.
        settings: the settings, before any are fitted to the data.
        columns: the columns that the resumed run or the earlier model was trained on, if any.
    """

    def __init__(
        self,
        user: UserSettings,
        options: RunOptions,
        device: torch.device,
        folder: RunFolder | None,
    ) -> None:
        self.user, self._out, self._device, self._folder = user, options.out, device, folder
        self._options, self._is_second_stage = options, False
        self._process_group = get_process_group()
        own = folder.checkpoint if folder else None
        values = self._process_group.broadcast(lambda: own.values if own else None)
        self._checkpoint = checkpoint = own or (Checkpoint(values) if values else None)
        self._earlier: Model | None = None
        if checkpoint:
            self.settings = resumed_settings(
                checkpoint.initial_settings, checkpoint.codec.settings, user
            )
        elif options.start_from not in (None, NO_MODEL):
            assert options.start_from is not None
            self._earlier = load_trained(options.start_from)
            _network = self._earlier.network  # an exported model is refused here, before any work
            self.settings = inherited_settings(self._earlier.settings, user)
        else:
            self.settings = initial_settings(user)
        self._may_use_starter = options.start_from is None and suits_starter(user)
        self.columns = (checkpoint or self._earlier or Model).columns

    @property
    def is_resumed(self) -> bool:
        return self._checkpoint is not None

    def unsaved(self, user: UserSettings) -> "TrainingJob":
        """Return a job that starts where this one would, with other settings, and saves nothing."""
        options = self._options._replace(out=None, resume=False)
        return TrainingJob(user, options, self._device, None)

    def fine_tune(self, earlier: Model, user: UserSettings, derived: Layer) -> None:
        """Start from the model of an `unsaved` first stage, with new settings."""
        self._earlier, self.user = earlier, user
        self._may_use_starter, self._is_second_stage = False, True
        self.settings = inherited_settings(earlier.settings, user, [derived])

    def resume_with(self, user: UserSettings) -> None:
        """Take the new budget of a resumed run from these settings instead."""
        assert self._checkpoint
        initial, current = self._checkpoint.initial_settings, self._checkpoint.codec.settings
        self.user, self.settings = user, resumed_settings(initial, current, user)

    def run(self, inputs: DataOptions, command: str, unlabelled: Sequence[str] = ()) -> Model:
        """Train on the rows and return the model.

        `command` is shown in the report. The starter also learns from `unlabelled` texts.
        """
        checkpoint, earlier = self._checkpoint, self._earlier
        inputs = inputs.for_model(self.settings.task, self.columns)
        # Weights can give away what they were trained on.
        models = [Path(name, WEIGHTS) for name in (self._out, earlier and earlier.name) if name]
        with as_private_as([*inputs.files, *models]):
            rows, prepared = self._resume(inputs, checkpoint) if checkpoint else self._begin(inputs)
            warn_of(prepared.truncations)
            with reporting_only(TrainingProgress, Validation):
                model = self._train(
                    rows,
                    prepared,
                    command,
                    unlabelled if isinstance(self._earlier, Starter) else (),
                )
        model.identity = self._process_group.broadcast(lambda: model.identity)  # set by saving
        return model

    def _begin(self, inputs: DataOptions) -> tuple[TrainingRows, PreparedData]:
        """Split the rows, fit the settings to them, and encode them."""
        loaded = inputs.read(self.settings.task)
        pairs = loaded.rows.pairs
        if self._may_use_starter:
            self._earlier = _starter_for(pairs)
        earlier = self._earlier
        if is_starter := isinstance(earlier, Starter):
            log.info(
                join_sentences(
                    _("Starting from the starter model."),
                    advice(_("--start-from none trains from scratch.")),
                )
            )
            derived = for_starter(len(pairs), _target_length(pairs), self.user)
            self.settings = inherited_settings(earlier.settings, self.user, [derived])
        seen = earlier.seen if earlier else SeenSources()
        selection = RowSelection(cross_validate=is_starter or self._is_second_stage)
        rows = choose_rows(loaded, self.settings, seen, selection)
        if not (earlier or self.user.preset or self.settings.model.family.is_pretrained):
            self.settings = self._process_group.broadcast(lambda: self._scaled_preset(rows))
        self._log_plan(rows)
        return rows, prepare(rows, self.settings, earlier.codec if earlier else None)

    def _resume(
        self, inputs: DataOptions, checkpoint: Checkpoint
    ) -> tuple[TrainingRows, PreparedData]:
        """Split and encode the rows as the checkpoint's run did."""
        settings, selection = checkpoint.initial_settings, checkpoint.selection
        loaded = replace(inputs, tidy=selection.tidy).read(settings.task)
        rows = choose_rows(loaded, settings, checkpoint.seen_before, selection)
        if not has_same_rows(checkpoint.values, rows):
            raise InputError(
                join_sentences(
                    _("These are not the rows that the run in {out} began with.", out=self._out),
                    advice(
                        _(
                            "Give the same data, columns, --valid and --group, or train on new "
                            "data "
                            "with --start-from."
                        )
                    ),
                )
            )
        self._log_plan(rows)
        return rows, prepare_resumed(rows, checkpoint.codec, self.settings, checkpoint.cuts)

    def _train(
        self, rows: TrainingRows, prepared: PreparedData, command: str, unlabelled: Sequence[str]
    ) -> Model:
        checkpoint, state = self._checkpoint, None
        if checkpoint:  # a run that had ended continues if it is given another budget
            same_budget = self.settings == checkpoint.codec.settings
            state = checkpoint.state if same_budget else checkpoint.state | {"stopped": None}
        name = "model" if self._out is None else str(self._out)
        run = Run(
            name,
            rows,
            prepared,
            self._device,
            self._process_group,
            self._earlier,
            state,
            unlabelled,
        )
        if checkpoint:
            _log_resumed(run)
        if self._folder:
            initial = checkpoint.initial_settings if checkpoint else self.settings
            train_and_save(run, self._folder, initial, rows, command)
        else:
            run.train(checkpoint=lambda: None)
        return run.model

    def _scaled_preset(self, rows: TrainingRows) -> Settings:
        """Scale a task's default preset to a GPU, and the summarizer's to the rows as well."""
        derived = []
        if self._device.type == "cuda":
            gigabytes = torch.cuda.get_device_properties(self._device).total_memory / 1e9
            gpus = self._process_group.world_size
            derived.append(for_gpus(len(rows.train), gigabytes, gpus, self.settings))
        if self.settings.task.condenses:
            settings = resolve(self.user, derived=derived)
            derived.append(for_rows(len(rows.train), rows.tokens, settings))
        return resolve(self.user, derived=derived)

    def _log_plan(self, rows: TrainingRows) -> None:
        processes, device = self._process_group.world_size, str(self._device)
        if processes > 1:
            device = _("{device}, in {count} processes", device=device, count=processes)
        if rows.folds:
            plan = N_(
                "Training on {rows} and validating by {count}-fold cross-validation, on {device}."
            )
        elif rows.held_out:
            plan = N_("Training on {rows} and validating on {count:,} held out, on {device}.")
        else:
            plan = N_("Training on {rows} and validating on {count:,} more, on {device}.")
        count = len(rows.folds or rows.valid)
        log.info(_(plan, rows=count_of(len(rows.train), "row"), count=count, device=device))
        hint = advice(_("There is a GPU, and --device cuda would use it."))
        if hint and self._device.type == "cpu" and torch.cuda.is_available():
            log.info(hint)


def _starter_for(pairs: Pairs) -> Starter | None:
    """Return the starter if it would help: for Chinese, unless there are rows enough without it."""
    sample = pairs.sample(_SAMPLE_ROWS)
    sides = [pair.source for pair in sample], [pair.targets[0] for pair in sample]
    if len(pairs) > _MAX_STARTER_ROWS or any(choose_unit(side) != "char" for side in sides):
        return None
    starter = Starter.load()
    return starter if all(map(starter.can_read, sides)) else None


def _target_length(pairs: Pairs) -> float:
    return fmean(len(pair.targets[0]) for pair in pairs.sample(_SAMPLE_ROWS))


def _log_resumed(run: Run) -> None:
    schedule = run.trainer.schedule
    if run.trainer.stopped and not schedule.steps_since_validation:
        log.info(_("This run had ended. To train further, give a larger budget."))
    else:
        log.info(
            _(
                "Resuming after step {step:,} and {seconds:.0f} s.",
                step=schedule.step,
                seconds=schedule.seconds,
            )
        )
