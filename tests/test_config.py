from pathlib import Path

import pytest

from zhaiyao import InputError
from zhaiyao.config import Settings, resolve


def test_single_settings_beat_the_file_which_beats_the_preset():
    Path("my.toml").write_text("[model]\ndropout = 0.3\nencoder = 7\n[training]\ntime = '1.5m'")
    settings = resolve("pointer", "my.toml", {"model.encoder": "9", "Learning-Rate": "0.02"})
    assert (settings.model.dropout, settings.model.encoder) == (0.3, 9)
    assert (settings.training.time, settings.training.learning_rate) == (90, 0.02)
    assert settings.decoding.beam == resolve().decoding.beam != Settings().decoding.beam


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
    ],
)
def test_a_wrong_setting_is_named(overrides, message):
    with pytest.raises(InputError, match=message):
        resolve(overrides=overrides)


def test_unknown_presets_and_broken_files():
    with pytest.raises(InputError, match="presets are: pointer"):
        resolve("pointr")
    Path("bad.toml").write_text("dropout = ")
    with pytest.raises(InputError, match=r"bad\.toml"):
        resolve(config="bad.toml")


def test_the_docs_list_every_setting_with_its_default():
    page = (Path(__file__).parents[1] / "docs" / "training.md").read_text("utf-8")
    for section, values in resolve().model_dump().items():
        for key, value in values.items():
            assert f"| `{section}.{key}` | {'unset' if value is None else value} |" in page
