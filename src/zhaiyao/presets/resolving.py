"""The user's file and single settings, laid over a preset, laid over the base."""

import tomllib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from zhaiyao.config import Settings
from zhaiyao.errors import InputError, suggest
from zhaiyao.presets.combinations import check_applicable, check_combination

DEFAULT_PRESETS = {"summarize": "pointer", "translate": "translator", "lm": "language-model"}
UNSET = "unset"  # TOML and --set have no other way to write None


def resolve(
    preset: str | None = None,
    config: str | Path | None = None,
    overrides: Mapping[str, object] | None = None,
    start: Settings | None = None,
    fitted: Mapping[str, object] | None = None,
) -> Settings:
    """Lay a TOML file, and then single settings such as `model.dropout`, over a preset.

    With no preset named, `start` is taken as it is, or else the task's default preset. Settings
    that were `fitted` to the data lie between the preset and the user's.
    """
    given = given_settings(config, overrides)
    if not (preset or start):
        preset = DEFAULT_PRESETS[Settings().changed(task=given.get("task")).task]
    values = (start or Settings()).model_dump()
    listed = _by_full_name(_read_preset(preset) if preset else {}) | _by_full_name(fitted or {})
    for name, value in (listed | given).items():
        section, _, key = name.rpartition(".")
        (values[section] if section else values)[key] = value
    settings = Settings.checked(values)
    base = flatten(Settings().model_dump())
    chosen = flatten(settings.model_dump())
    check_applicable(settings, [name for name in given if chosen[name] != base[name]])
    check_combination(settings)
    return settings


def given_settings(
    config: str | Path | None, overrides: Mapping[str, object] | None
) -> dict[str, object]:
    """Return all that the user has set, by full name."""
    return _by_full_name(_read_file(Path(config)) if config else {}) | _by_full_name(
        overrides or {}
    )


def with_flags(settings: Mapping[str, object] | None, **flags: object) -> dict[str, object]:
    """Return single settings, overridden by those flags, such as `time`, that are given."""
    return {**(settings or {}), **{key: flag for key, flag in flags.items() if flag is not None}}


def preset_names() -> list[str]:
    """Return the names that `--preset` takes."""
    files = (file.name for file in resources.files(__package__).iterdir())
    return sorted(name.removesuffix(".toml") for name in files if name.endswith(".toml"))


def _by_full_name(values: Mapping[str, object]) -> dict[str, object]:
    names = list(flatten(Settings().model_dump()))
    return {_full_name(name, names): _plain(value) for name, value in flatten(values).items()}


def _plain(value: object) -> object:
    return None if value == UNSET else str(value) if isinstance(value, Path) else value


def _read_preset(name: str) -> dict[str, Any]:
    if name not in preset_names():
        known = ", ".join(preset_names())
        raise InputError(f"There is no preset {name}. The presets are: {known}.")
    return tomllib.loads((resources.files(__package__) / f"{name}.toml").read_text("utf-8"))


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the settings in {path}: {error}") from None


def flatten(values: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    """Return nested settings under full names, such as `model.dropout`."""
    flat: dict[str, object] = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def _full_name(name: str, names: list[str]) -> str:
    """Return `section.key` for a name that is written whole, or as a key that one section has."""
    name = name.strip().lower().replace("-", "_")
    name = f"training.{name}" if name in ("seed", "keep") else name  # and not decoding's
    matches = [full for full in names if name in (full, full.rpartition(".")[2])]
    if len(matches) > 1:
        raise InputError(f"The setting {name} could be {' or '.join(matches)}: write it in full.")
    if not matches:
        by_key = {full.rpartition(".")[2]: full for full in names}
        known = names if "." in name else by_key
        moved = by_key.get(name.rpartition(".")[2])
        raise InputError(f"There is no setting {name}.{suggest(moved or name, known)}")
    return matches[0]
