"""The TensorBoard log, written to the model folder during training."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from zhaiyao.io.atomic import explain_write_errors
from zhaiyao.io.permissions import create_file
from zhaiyao.progress import also_reporting
from zhaiyao.results import Event, TrainingProgress, Validation
from zhaiyao.store.files import LOGS

_LOG_EVERY_STEPS, _FIRST_STEPS = 10, 100  # each of the first is logged, so a short run has a curve


@contextmanager
def tensorboard_log(
    folder: Path, run: str, step: int, keep_on_failure: Callable[[], bool]
) -> Iterator[None]:
    """Log the progress events of a block to a new event file in `folder`.

    Args:
        run: the run's id, which goes into the file name.
        step: the number of steps already done, if the run is resumed.
        keep_on_failure: whether to keep the file if the block raises.
    """
    # tensorboardX's SummaryWriter starts a thread, and puts the hostname in the file name.
    from tensorboardX.proto import event_pb2, summary_pb2
    from tensorboardX.record_writer import RecordWriter

    path = folder.resolve() / LOGS.replace("*", f"{time.time_ns()}.{run}")
    with explain_write_errors(path):
        create_file(path)
        writer = RecordWriter(str(path))

    def write(**fields: object) -> None:
        with suppress(OSError):  # a full disk is reported when a checkpoint is saved
            writer.write(event_pb2.Event(wall_time=time.time(), **fields).SerializeToString())
            writer.flush()

    def write_scalars(step: int, group: str, scalars: dict[str, float | None]) -> None:
        values = [
            {"tag": f"{group}/{name}", "simple_value": value}
            for name, value in scalars.items()
            if value is not None
        ]
        write(step=step, summary=summary_pb2.Summary(value=values))

    def log(event: Event) -> None:
        if isinstance(event, Validation):
            write_scalars(
                event.step,
                "validation",
                {"loss": event.valid_loss, event.metric: event.score, "accuracy": event.accuracy},
            )
        elif isinstance(event, TrainingProgress) and (
            event.step <= _FIRST_STEPS or event.step % _LOG_EVERY_STEPS == 1
        ):
            write_scalars(
                event.step,
                "training",
                {"loss": event.loss, "tokens_per_second": event.tokens_per_second},
            )

    finished = False
    try:
        write(file_version="brain.Event:2")
        # This makes TensorBoard discard what a killed run logged after its last checkpoint.
        write(step=step + 1, session_log={"status": "START"})
        with also_reporting(log):
            yield
        finished = True
    finally:
        with suppress(OSError):
            writer.close()
        if not (finished or keep_on_failure()):
            path.unlink(missing_ok=True)


def remove_other_logs(folder: Path, run: str) -> None:
    """Remove the logs of earlier runs, so that TensorBoard shows the folder as one run."""
    for path in folder.glob(LOGS):
        if run not in path.name:
            with suppress(OSError):
                path.unlink()
