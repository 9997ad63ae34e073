"""The folder that a training run writes: its lock, and what may be replaced or resumed."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from torch import Tensor

from zhaiyao.distributed.launch import launch_id
from zhaiyao.errors import InputError, log
from zhaiyao.i18n import N_, _, advice, join_sentences
from zhaiyao.io.atomic import has_other_files, locked_folder, write_atomically
from zhaiyao.results import RunSummary
from zhaiyao.store.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from zhaiyao.store.files import CHECKPOINT, LOGS
from zhaiyao.store.migrations import migrate_checkpoint
from zhaiyao.store.model_folder import (
    ModelRecord,
    explain_load_errors,
    read_config_or_empty,
    save_model,
)
from zhaiyao.store.run_summary import summary_files
from zhaiyao.store.weights import serialize_weights


class RunFolder:
    """A model folder that is locked for one training run. Use `opened` to get one.

    Attributes:
        checkpoint: the checkpoint that the run resumes from, if any.
        run_id: distinguishes this run's model, checkpoint and logs from those of earlier runs.
        resumable: whether the folder has a checkpoint of this run.
    """

    def __init__(self, path: Path, overwrite: bool, resume: bool) -> None:
        self.path, self._config = path, read_config_or_empty(path)
        self.checkpoint: Checkpoint | None = None
        if (path / CHECKPOINT).exists() and resume:
            self.checkpoint = self._read_checkpoint()
        else:
            self._check_can_start(overwrite, resume)
        self.run_id = self.checkpoint.values["run"] if self.checkpoint else uuid.uuid4().hex[:12]
        self.resumable = bool(self.checkpoint)
        self._replaces = self._config.get("sha256")  # identifies the model that was here before

    @classmethod
    @contextmanager
    def opened(
        cls, path: Path, overwrite: bool, resume: bool, restarted: bool
    ) -> Iterator["RunFolder"]:
        """Lock the folder. A run that torchrun `restarted` resumes from its own checkpoint."""
        if path.is_file():
            raise _not_a_model_folder(path)
        if resume and not path.exists():
            raise InputError(_("There is no folder {path}, and so no run to resume.", path=path))
        with locked_folder(path):
            yield cls(path, overwrite, resume or (restarted and _is_from_this_launch(path)))

    @property
    def has_other_model(self) -> bool:
        """Whether the folder still has the model of an earlier run."""
        return bool(self._config) and self._config.get("run") != self.run_id

    def save_checkpoint(self, values: dict[str, Any]) -> None:
        """Replace the checkpoint, and record in it which model and which launch it belongs to."""
        owner = {"run": self.run_id, "replaces": self._replaces, "launch": launch_id()}
        write_checkpoint(self.path, values | owner)
        self.resumable = True

    def save_model(
        self, record: ModelRecord, weights: Mapping[str, Tensor], run: RunSummary
    ) -> str:
        """Replace the model and the record of its run, and return the model's identity."""
        identity = save_model(self.path, record, serialize_weights(weights), {"run": self.run_id})
        self._config = {"run": self.run_id}
        for name, data in summary_files(run, identity).items():
            self.write(name, data)
        return identity

    def write(self, name: str, data: bytes) -> None:
        """Write a file that the model does not need. A failure is only a warning."""
        with warning_on_write_error():
            write_atomically(self.path / name, data)

    def _check_can_start(self, overwrite: bool, resume: bool) -> None:
        """Raise `InputError` unless a new run may write to the folder."""
        path, has_checkpoint = self.path, (self.path / CHECKPOINT).exists()
        if self._config or has_checkpoint:
            if resume:
                cause = _(
                    "{path} has no {name}, so its run cannot be resumed.",
                    path=path,
                    name=CHECKPOINT,
                )
                remedy = _("To train its model further, name it with --start-from.")
                raise InputError(join_sentences(cause, advice(remedy)))
            if not overwrite:
                remedy = _("Choose another name, or add --overwrite to replace it.")
                if has_checkpoint:
                    remedy = _(
                        "Choose another name, or add --overwrite to replace it, or --resume to "
                        "resume its run."
                    )
                cause = _("{path} already contains a model.", path=path)
                raise InputError(join_sentences(cause, advice(remedy)))
        elif has_other_files(path, LOGS):
            raise _not_a_model_folder(path)
        elif resume:
            log.info(_("The run in {path} saved nothing, so it starts again.", path=path))

    def _read_checkpoint(self) -> Checkpoint:
        remedy = advice(
            _("Start again with --overwrite, or fine-tune its model with --start-from."),
            on_page=_("Train again."),
        )
        with explain_load_errors(N_("Cannot open the run in {path}: {reason}."), self.path, remedy):
            saved = read_checkpoint(self.path)
            if (
                self._config
                and self._config.get("run") != saved["run"]
                and self._config.get("sha256") != saved["replaces"]
            ):
                raise ValueError(_("{name} belongs to another model", name=CHECKPOINT))
            if not saved["run"].isalnum():  # it goes into a file's name
                raise ValueError(_("{name} is damaged", name=CHECKPOINT))
            return Checkpoint(saved)


def _is_from_this_launch(path: Path) -> bool:
    """Whether the folder's checkpoint was saved under the current torchrun launch."""
    with suppress(ValueError, KeyError):
        return (
            launch_id() is not None
            and launch_id() == migrate_checkpoint(read_checkpoint(path))["launch"]
        )
    return False


def _not_a_model_folder(path: Path) -> InputError:
    return InputError(_("{path} exists and contains no model. Name a new folder.", path=path))


@contextmanager
def warning_on_write_error() -> Iterator[None]:
    """Log a failed write as a warning. A full disk may have space again by the next save."""
    try:
        yield
    except InputError as error:
        log.warning(join_sentences(str(error), _("What was saved before is unharmed.")))
