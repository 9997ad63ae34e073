"""The one channel for progress."""

import pytest

import zhaiyao
from zhaiyao.progress import also_reporting, report, report_stage, reporting, reporting_only, track
from zhaiyao.results import DataProgress, RowProgress, TrainingProgress, Validation

ROWS, DATA = RowProgress(1, 2), DataProgress("Reading", 1, 2)


def test_events_reach_only_the_innermost_callback_and_only_within_its_block():
    outer, inner = [], []
    with reporting(outer.append):
        with reporting(inner.append):
            report(ROWS)
        with pytest.raises(ZeroDivisionError), reporting(inner.append):
            raise ZeroDivisionError
        report(DATA)
    report(ROWS)
    assert (outer, inner) == ([DATA], [ROWS])


def test_a_filter_drops_other_kinds_of_event_within_its_block():
    events = []
    with reporting(events.append):
        with reporting_only(RowProgress, Validation):
            report(DATA)
            report(ROWS)
        report(DATA)
    assert events == [ROWS, DATA]


def test_an_observer_comes_before_the_callback():
    calls = []
    with (
        reporting(lambda event: calls.append(("callback", event))),
        also_reporting(lambda event: calls.append(("observer", event))),
    ):
        report(ROWS)
    assert calls == [("observer", ROWS), ("callback", ROWS)]


def test_only_a_stage_that_is_under_way_is_reported():
    events, items = [], range(40_000)
    with reporting(events.append):
        for done in range(3):
            report_stage("Reading", done, 2)
        assert list(track(items[:9], "Encoding")) == list(items[:9])
        assert events == [DATA]
        assert list(track(items, "Encoding")) == list(items)
    assert {(event.stage, event.total) for event in events[1:]} == {("Encoding", 40_000)}


@pytest.mark.slow
def test_training_does_not_report_the_rows_that_validation_decodes(pairs, tiny):
    events = []
    zhaiyao.train(pairs[:20], steps=2, settings=tiny, on_progress=events.append)
    assert list(map(type, events)) == [TrainingProgress, TrainingProgress, Validation]


def test_a_callback_that_runs_a_model_is_not_reentered(raw_model, new_pairs):
    events, texts = [], [source for source, _ in new_pairs[:3]]

    def on_progress(event):
        events.append(event)
        if len(events) == 1:
            raw_model.predict(texts[:1], max_length=2)

    zhaiyao.predict(raw_model, texts, batch_size=1, max_length=2, on_progress=on_progress)
    assert events == [RowProgress(done, 3) for done in (1, 2, 3)]
