"""The folder that a training run writes: its lock, and what may be replaced or resumed."""

import logging
import math
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import Tensor

from zhaiyao.distributed.launch import launch_id
from zhaiyao.errors import InputError
from zhaiyao.io.atomic import atomic_write, holds_more_than, locked_folder
from zhaiyao.results import Validation
from zhaiyao.store.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from zhaiyao.store.files import CHECKPOINT, HISTORY, LOGS, to_json
from zhaiyao.store.model_folder import ModelRecord, config_in, refusing_damage, save_model
from zhaiyao.store.weights import weights_part

log = logging.getLogger(__name__)


class RunFolder:
    """A model folder that this run alone writes.

    Attributes:
        checkpoint: the checkpoint that the run resumes from, if any.
        run_id: tells this run's model, checkpoint and logs from those of earlier runs.
        resumable: whether the folder has a checkpoint of this run.
    """

    def __init__(self, path: Path, overwrite: bool, resume: bool) -> None:
        self.path, self._config = path, config_in(path)
        self.checkpoint: Checkpoint | None = None
        if (path / CHECKPOINT).exists() and resume:
            self.checkpoint = self._read_checkpoint()
        else:
            self._check_free(overwrite, resume)
        self.run_id = self.checkpoint.values["run"] if self.checkpoint else uuid.uuid4().hex[:12]
        self.resumable, self._replaces = bool(self.checkpoint), self._config.get("sha256")

    @classmethod
    @contextmanager
    def opened(
        cls, path: Path, overwrite: bool, resume: bool, restarted: bool
    ) -> Iterator["RunFolder"]:
        """If torchrun has `restarted` the run, it goes on from any checkpoint of its own."""
        if path.is_file():
            raise _no_model(path)
        if resume and not path.exists():
            raise InputError(f"There is no folder {path}, and so no run to resume.")
        with locked_folder(path):
            yield cls(path, overwrite, resume or (restarted and _of_this_launch(path)))

    @property
    def holds_other_model(self) -> bool:
        """Whether the folder still has the model of an earlier run."""
        return bool(self._config) and self._config.get("run") != self.run_id

    def save_checkpoint(self, values: dict[str, Any]) -> None:
        """Replace the checkpoint, and record in it which model and which launch it belongs to."""
        owner = {"run": self.run_id, "replaces": self._replaces, "launch": launch_id()}
        write_checkpoint(self.path, values | owner)
        self.resumable = True

    def save_model(
        self, record: ModelRecord, weights: Mapping[str, Tensor], history: Sequence[Validation]
    ) -> str:
        """Replace the model and its validation history, and return the model's identity."""
        identity = save_model(self.path, record, weights_part(weights), {"run": self.run_id})
        self._config = {"run": self.run_id}
        self.write(HISTORY, b"".join(to_json(_without_nan(asdict(v))) + b"\n" for v in history))
        return identity

    def write(self, name: str, data: bytes) -> None:
        """Write a file that the model does not need. A failure is only a warning."""
        with warning_on_write_error(), atomic_write(self.path / name) as temporary:
            temporary.write_bytes(data)

    def _check_free(self, overwrite: bool, resume: bool) -> None:
        path, has_checkpoint = self.path, (self.path / CHECKPOINT).exists()
        if self._config or has_checkpoint:
            if resume:
                raise InputError(
                    f"{path} has no {CHECKPOINT}, so its run cannot go on. To train its model "
                    "further, name it with --start-from."
                )
            if not overwrite:
                raise InputError(
                    f"{path} holds a model. Choose another name, or add --overwrite to replace it"
                    f"{', or --resume to go on with its run' * has_checkpoint}."
                )
        elif holds_more_than(path, LOGS):
            raise _no_model(path)
        elif resume:
            log.info("The run in %s saved nothing, so it starts again.", path)

    def _read_checkpoint(self) -> Checkpoint:
        remedy = "Train anew with --overwrite, or go on from its model with --start-from."
        with refusing_damage(f"the run in {self.path}", remedy):
            saved, config = read_checkpoint(self.path), self._config
            own = not config or config.get("run") == saved["run"]
            if not (own or config.get("sha256") == saved["replaces"]):
                raise ValueError(f"{CHECKPOINT} belongs to another model")
            if not saved["run"].isalnum():  # it goes into a file's name
                raise ValueError(f"{CHECKPOINT} is damaged")
            return Checkpoint(saved)


def _of_this_launch(path: Path) -> bool:
    with suppress(ValueError):
        return (name := launch_id()) is not None and read_checkpoint(path).get("launch") == name
    return False


def _no_model(path: Path) -> InputError:
    return InputError(f"{path} exists and holds no model. Name a new folder.")


def _without_nan(values: dict[str, Any]) -> dict[str, Any]:
    return {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in values.items()}


@contextmanager
def warning_on_write_error() -> Iterator[None]:
    """A full disk should not end a run: there may be room again by the time it is needed."""
    try:
        yield
    except InputError as error:
        log.warning("%s What was saved before is unharmed.", error)
