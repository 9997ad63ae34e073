"""The decoding flags, which are generated from the settings."""

from unittest.mock import Mock

import pytest

from tests.helpers.decoding import example_of
from zhaiyao.config.settings import DecodingSettings


@pytest.fixture
def predict(monkeypatch):
    """Stands in for the workflow, and records its keywords."""
    mock = Mock()
    monkeypatch.setattr("zhaiyao.predict", mock)
    return mock


@pytest.mark.parametrize("name", [name for name in DecodingSettings.model_fields if name != "tune"])
def test_each_decoding_setting_is_a_flag_of_predict(run, predict, name):
    value, flag = example_of(name), f"--{name.replace('_', '-')}"
    words = value if isinstance(value, list) else [value]
    assert run("predict", "lead", "--text", "甲", f"{flag}={words[0]}").status == 0
    keywords = predict.call_args.kwargs
    chosen = {key: keywords.get(key) for key in DecodingSettings.model_fields}
    assert chosen == dict.fromkeys(chosen) | {name: value}


def test_tune_is_not_a_flag_because_it_acts_during_training(run):
    outcome = run("predict", "lead", "--text", "甲", "--tune")
    assert (outcome.status, "--tune" in outcome.err) == (2, True)
