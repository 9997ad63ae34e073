"""`Settings.origins`: which layer each value came from."""

from pathlib import Path

import pytest

import zhaiyao
from tests.helpers import SAVED_MODELS, settings_of
from zhaiyao.config.resolving import Layer
from zhaiyao.config.settings import Settings


@pytest.mark.parametrize(
    ("name", "value", "origin"),
    [
        ("model.layer", "lstm", "default"),
        ("model.embedding", 96, "preset pointer"),
        ("model.decoder", 11, "data"),
        ("model.encoder", 22, "config file"),
        ("model.dropout", 0.3, "arguments"),
    ],
)
def test_the_highest_layer_that_sets_a_value_is_its_origin(name, value, origin):
    Path("my.toml").write_text("[model]\nencoder = 22\ndropout = 0.2")
    data = Layer("data", {"decoder": 11, "encoder": 11, "dropout": 0.15})
    settings = settings_of("pointer", "my.toml", {"dropout": 0.3}, [data])
    assert (settings.flat()[name], settings.origins[name]) == (value, origin)


def test_repeating_a_default_changes_its_origin_only_if_the_user_does_it():
    data = Layer("data", {"layer": "lstm"})
    origins = settings_of("pointer", overrides={"coverage": False}, derived=[data]).origins
    assert (origins["model.layer"], origins["model.coverage"]) == ("default", "arguments")


def test_every_setting_has_an_origin_that_is_neither_shared_nor_compared():
    chosen = settings_of(overrides={"dropout": 0.1})
    assert chosen.origins.keys() == chosen.flat().keys()
    assert set(Settings().origins.values()) == {"default"}
    assert chosen.origins != settings_of().origins
    assert chosen == settings_of()


def test_a_run_records_what_it_fitted_to_the_data(raw_model):
    origins = raw_model.settings.origins
    assert origins["text.max_source"] == "data"
    assert origins["training.steps"] == origins["model.embedding"] == "arguments"
    assert origins["model.copying"] == "preset pointer"


def test_a_loaded_model_is_the_origin_of_all_that_fine_tuning_leaves_alone(pairs):
    earlier = zhaiyao.load(SAVED_MODELS / "1-characters")
    tuned = zhaiyao.train(pairs[:20], start_from=earlier, steps=1, settings={"dropout": 0.3})
    assert set(earlier.settings.origins.values()) == {"saved model"}
    assert tuned.settings.origins["model.embedding"] == "saved model"
    assert tuned.settings.origins["model.dropout"] == "arguments"
