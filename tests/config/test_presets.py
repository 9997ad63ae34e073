import json
from importlib import resources
from pathlib import Path

import pytest

from tests.helpers import settings_of
from zhaiyao.config.resolving import preset_names
from zhaiyao.config.settings import Settings


def flat(settings):
    sections = settings.model_dump(mode="json", exclude={"task"}).items()
    values = {f"{name}.{key}": value for name, keys in sections for key, value in keys.items()}
    return {"task": settings.task} | values


def test_the_base_and_the_recipes_never_change():
    pinned = json.loads((Path(__file__).parent / "recipes.json").read_text("utf-8"))
    base = pinned.pop("base")
    assert {name: flat(Settings())[name] for name in base} == base
    for preset, differences in pinned.items():
        assert flat(settings_of(preset)) == flat(Settings()) | differences


@pytest.mark.parametrize("preset", preset_names())
def test_a_preset_lists_only_what_differs_from_the_base(preset):
    listed = (
        (resources.files("zhaiyao.config") / "presets" / f"{preset}.toml")
        .read_text("utf-8")
        .count(" = ")
    )
    overrides = {"pretrained": "name"} if "pretrained" in preset else {}
    values = flat(settings_of(preset, overrides=overrides)).items()
    assert listed + len(overrides) == sum(value != flat(Settings())[key] for key, value in values)
