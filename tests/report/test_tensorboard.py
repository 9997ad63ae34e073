"""The loss picture and TensorBoard's log."""

import json
import struct
from pathlib import Path
from xml.etree import ElementTree

import pytest
from tensorboardX.proto.event_pb2 import Event

import zhaiyao


def scalars(folder, tag):
    """Each record is a length, its checksum, an event and its checksum."""
    (log,) = Path(folder).glob("*tfevents*")
    data, found = log.read_bytes(), {}
    while data:
        (size,) = struct.unpack_from("<Q", data)
        event, data = Event.FromString(data[12 : 12 + size]), data[16 + size :]
        found.update((event.step, v.simple_value) for v in event.summary.value if v.tag == tag)
    return found


def test_a_run_leaves_its_log_and_its_picture(folder):
    history = list(map(json.loads, (folder / "history.jsonl").read_text().splitlines()))
    losses = {line["step"]: line["valid_loss"] for line in history}
    assert scalars(folder, "validation/loss") == pytest.approx(losses)
    assert scalars(folder, "validation/rougeL").keys() == losses.keys()

    picture = ElementTree.parse(folder / "loss.svg")
    training, validation = (
        [float(point.split(",")[1]) for point in line.get("points").split()]
        for line in picture.findall("{*}polyline")
    )
    assert len(validation) == len(history)
    assert 0 < training[0] < training[-1] < 400  # the loss falls, and so runs down the page


def test_the_log_is_live_and_a_failed_run_leaves_none(pairs, tiny):
    def fail(event):
        assert scalars("runs/a", "training/loss") == {1: pytest.approx(event.loss)}
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        zhaiyao.train(pairs[:20], "runs/a", settings=tiny, on_progress=fail)
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_the_log_of_a_killed_run_does_not_block_the_next(pairs, tiny):
    Path("a").mkdir()
    Path("a/events.out.tfevents.1.zhaiyao").touch()
    zhaiyao.train(pairs[:20], "a", steps=1, settings=tiny)
    assert list(scalars("a", "validation/loss")) == [1]
