"""TensorBoard's log, written into the model's folder while it trains."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from zhaiyao.predictors.folder import LOGS
from zhaiyao.results import Event, OnProgress, TrainingProgress, Validation

_STEPS_BETWEEN = 10


@contextmanager
def live_log(folder: Path, on_progress: OnProgress) -> Iterator[OnProgress]:
    """Yield a callback that also logs to a folder. If the run fails, its log is removed."""
    # tensorboardX's usual writer starts a thread, and puts the computer's name in the file's.
    from tensorboardX.proto import event_pb2, summary_pb2
    from tensorboardX.record_writer import RecordWriter

    folder = folder.resolve()
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    path = folder / LOGS.replace("*", str(time.time_ns()))

    def write(**fields: object) -> None:
        writer.write(event_pb2.Event(wall_time=time.time(), **fields).SerializeToString())
        writer.flush()

    def log(event: Event) -> None:
        if isinstance(event, TrainingProgress | Validation) and (scalars := _scalars(event)):
            values = [{"tag": tag, "simple_value": value} for tag, value in scalars.items()]
            write(step=event.step, summary=summary_pb2.Summary(value=values))
        on_progress(event)

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(RecordWriter(str(path))) as writer:
            write(file_version="brain.Event:2")
            yield log
    except BaseException:
        path.unlink(missing_ok=True)
        for made in created:
            with suppress(OSError):
                made.rmdir()
        raise


def _scalars(event: TrainingProgress | Validation) -> dict[str, float]:
    if isinstance(event, Validation):
        values = {"loss": event.valid_loss, event.metric: event.score, "accuracy": event.accuracy}
        return {f"validation/{key}": value for key, value in values.items() if value is not None}
    if event.step % _STEPS_BETWEEN != 1:
        return {}
    return {"training/loss": event.loss, "training/tokens_per_second": event.tokens_per_second}
