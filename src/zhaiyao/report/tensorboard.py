"""TensorBoard's log, written into the model's folder while it trains."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from zhaiyao.io.atomic import writing
from zhaiyao.io.permissions import create
from zhaiyao.progress import also_reporting
from zhaiyao.results import Event, TrainingProgress, Validation
from zhaiyao.store.files import LOGS

_STEPS_BETWEEN = 10


@contextmanager
def live_log(folder: Path, run: str, step: int, wanted: Callable[[], bool]) -> Iterator[None]:
    """Log a block's progress events to a folder. A failed run's log stays if it is `wanted`."""
    # tensorboardX's usual writer starts a thread, and puts the computer's name in the file's.
    from tensorboardX.proto import event_pb2, summary_pb2
    from tensorboardX.record_writer import RecordWriter

    path = folder.resolve() / LOGS.replace("*", f"{time.time_ns()}.{run}")
    with writing(path):
        create(path)
        writer = RecordWriter(str(path))

    def write(**fields: object) -> None:
        with suppress(OSError):  # a full disk is reported when a checkpoint meets it
            writer.write(event_pb2.Event(wall_time=time.time(), **fields).SerializeToString())
            writer.flush()

    def log(event: Event) -> None:
        if isinstance(event, TrainingProgress | Validation) and (scalars := _scalars(event)):
            values = [{"tag": tag, "simple_value": value} for tag, value in scalars.items()]
            write(step=event.step, summary=summary_pb2.Summary(value=values))

    finished = False
    try:
        write(file_version="brain.Event:2")
        # This has TensorBoard drop what a killed run logged after its last checkpoint.
        write(step=step + 1, session_log={"status": "START"})
        with also_reporting(log):
            yield
        finished = True
    finally:
        with suppress(OSError):
            writer.close()
        if not (finished or wanted()):
            path.unlink(missing_ok=True)


def remove_other_logs(folder: Path, run: str) -> None:
    """Remove the logs of earlier runs, so that the folder is one run."""
    for path in folder.glob(LOGS):
        if run not in path.name:
            with suppress(OSError):
                path.unlink()


def _scalars(event: TrainingProgress | Validation) -> dict[str, float]:
    if isinstance(event, Validation):
        values = {"loss": event.valid_loss, event.metric: event.score, "accuracy": event.accuracy}
        return {f"validation/{key}": value for key, value in values.items() if value is not None}
    if event.step % _STEPS_BETWEEN != 1:
        return {}
    return {"training/loss": event.loss, "training/tokens_per_second": event.tokens_per_second}
