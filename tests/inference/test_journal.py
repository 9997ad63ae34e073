"""Resuming an interrupted prediction."""

from pathlib import Path

import pytest

import zhaiyao
from zhaiyao.results import RowProgress


@pytest.mark.slow
def test_an_interrupted_predict_writes_no_output_and_resumes(folder, model, new_pairs):
    texts = ["", *(source for source, _ in new_pairs[:40])]

    def predict(stop=None, **options):
        events = []

        def watch(event):
            events.append(event)
            if event.done == stop:
                raise KeyboardInterrupt

        found = zhaiyao.predict(folder, texts, "a.csv", batch_size=10, on_progress=watch, **options)
        return [best for (best,) in found], events

    with pytest.raises(KeyboardInterrupt, match=r"saved in a\.csv"):
        predict(stop=30)
    (journal,) = Path().iterdir()
    journal.write_bytes(journal.read_bytes() + b'\n[[7, ["cut sh')
    with pytest.raises(KeyboardInterrupt):  # other settings start from the first row
        predict(stop=10, max_length=3)
    assert predict() == (model.predict(texts), [RowProgress(40, 40)])
    assert [path.name for path in Path().iterdir()] == ["a.csv"]


@pytest.mark.slow
def test_warnings_come_again_after_an_interrupt(model, new_pairs, pairs, tiny, stop_at, caplog):
    def interrupt(event):
        raise KeyboardInterrupt

    texts = [source * (30 if i == 4 else 1) for i, (source, _) in enumerate(new_pairs[:12])]
    options = {"keep": "一个放不下的词", "max_length": 4, "batch_size": 4, "beam": 1}
    zhaiyao.predict(model, texts, "whole.csv", **options)
    with pytest.raises(KeyboardInterrupt):
        zhaiyao.predict(model, texts, "a.csv", on_progress=interrupt, **options)
    zhaiyao.predict(model, texts, "a.csv", **options)
    assert len(caplog.messages) == 4
    assert caplog.messages[:2] == caplog.messages[2:]

    caplog.clear()
    with pytest.raises(KeyboardInterrupt):
        zhaiyao.train(
            pairs[:30], "m", steps=3, settings=tiny | {"max_source": 9}, on_progress=stop_at(1)
        )
    first = caplog.messages.copy()
    zhaiyao.train(pairs[:30], "m", resume=True)
    assert (caplog.messages, "Cut 30 sources" in caplog.text) == (2 * first, True)
