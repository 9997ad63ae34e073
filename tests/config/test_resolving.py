"""Resolving settings from their layers, and refusing wrong ones."""

from pathlib import Path

import pytest

from tests.helpers import settings_of
from zhaiyao import InputError
from zhaiyao.config.settings import Settings


def test_single_settings_beat_the_file_which_beats_the_preset():
    Path("my.toml").write_text("[model]\ndropout = 0.3\nencoder = 7\n[training]\ntime = '1.5m'")
    settings = settings_of("pointer", "my.toml", {"model.encoder": "9", "Learning-Rate": "0.02"})
    assert (settings.model.dropout, settings.model.encoder) == (0.3, 9)
    assert (settings.training.time, settings.training.learning_rate) == (90, 0.02)
    assert settings.decoding.beam == settings_of().decoding.beam != Settings().decoding.beam


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"model.dropuot": 0.1}, "Did you mean model.dropout"),
        ({"epoch": 1}, "Did you mean epochs"),
        ({"training.dropout": 0.1}, "Did you mean model.dropout"),
        ({"batch_size": 8}, "training.batch_size or decoding.batch_size"),
        ({"dropout": "1.5"}, "model.dropout cannot be '1.5'"),
        ({"time": "soon"}, "such as 90s"),
        ({"patience": 0}, "never ends"),
        ({"time": "0s"}, "training.time"),
        ({"learning_rate": "nan"}, "training.learning_rate"),
        ({"min_length": 9, "max_length": 3}, "above"),
        ({"task": "chat"}, "task cannot be 'chat'"),
        ({"attention": "none"}, "copying works through attention"),
        ({"attention": "dot", "decoder": 100}, "equal sizes"),
        ({"first_state": "final", "decoder": 100}, "cannot start the decoder"),
        ({"first_state": "final", "decoder_layers": 2}, "too few layers"),
        ({"shared_vocabulary": False}, "ids differ"),
        ({"heads": 2}, "is for layer=transformer"),
        ({"layer": "transformer", "feed": "add"}, "is for recurrent layers"),
        ({"layer": "transformer", "heads": 5}, "5 heads"),
        ({"coverage_loss": 2}, "needs coverage=true"),
        ({"freeze_vectors": True}, "needs vectors"),
        ({"dictionary": "words.txt"}, "needs tokens=jieba"),
        ({"top_k": 5}, "needs a temperature"),
        ({"carry_state": True}, "is for --task lm"),
        ({"task": "lm", "bidirectional": True}, "has no source"),
        ({"task": "lm", "layer": "transformer"}, "no state to carry"),
        ({"forcing_schedule": "linear"}, "runs over the budget"),
    ],
)
def test_a_wrong_setting_is_named(overrides, message):
    with pytest.raises(InputError, match=message):
        settings_of(overrides=overrides)


def test_unknown_presets_and_broken_files():
    with pytest.raises(InputError, match=r"presets are: .*pointer"):
        settings_of("pointr")
    Path("bad.toml").write_text("dropout = ")
    with pytest.raises(InputError, match=r"bad\.toml"):
        settings_of(config="bad.toml")


@pytest.mark.parametrize(
    ("preset", "overrides", "message"),
    [
        ("plain-lstm", {"first_state": "zeros"}, "never sees the source"),
        ("plain-lstm", {"feed": "add"}, "nothing to feed"),
        ("plain-lstm", {"coverage": True}, "coverage works through attention"),
        ("context-gru", {"feed": "none"}, "through its input"),
        ("pointer", {"task": "lm"}, "a language model has none"),
        ("language-model", {"task": "translate"}, "is a language model"),
        ("lstm-lm", {"task": "summarize"}, "is a language model"),
    ],
)
def test_a_combination_that_makes_no_sense_is_refused(preset, overrides, message):
    with pytest.raises(InputError, match=message):
        settings_of(preset, overrides=overrides)


def test_the_task_picks_a_preset_and_a_preset_a_task():
    assert settings_of(overrides={"task": "lm"}) == settings_of("language-model")
    assert settings_of("context-gru").task == "translate"
    assert settings_of("context-gru", overrides={"task": "summarize"}).task == "summarize"


def test_values_as_they_are_typed():
    settings = settings_of(
        "plain-lstm", None, {"max_length": "unset", "dropout_on": "layers,outputs", "seed": "7"}
    )
    assert (settings.decoding.max_length, settings.training.seed) == (None, 7)
    assert settings.model.dropout_on == ("layers", "outputs")
