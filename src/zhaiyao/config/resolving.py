"""Resolving settings from layers, and recording which layer each value came from.

From lowest to highest priority, the layers are: the defaults or a saved model's settings, a
preset, values derived from the data or the device, the user's TOML file, and their arguments.
"""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, Self

from zhaiyao.config.combinations import check_applicable, check_combination
from zhaiyao.config.settings import Settings, flatten
from zhaiyao.errors import InputError, suggest
from zhaiyao.i18n import N_, _, join_list

UNSET = "unset"  # TOML and --set have no other way to write None
ARGUMENTS, CONFIG_FILE = N_("arguments"), N_("config file")  # origins of the user's own values

_DERIVED_ORIGINS = N_("data"), N_("validation"), N_("word vectors")  # other packages' layers
_PRESETS = resources.files(__package__) / "presets"
_DEFAULTS = Settings().flat()
_SHORTCUT_FLAGS = "task", "time", "epochs", "steps", "seed", "pretrained"


class Layer(NamedTuple):
    """Values by full or short name, flat or nested, and a label for where they come from."""

    origin: str
    values: Mapping[str, object]


@dataclass(frozen=True)
class UserSettings:
    """What the user asked for: a preset, a TOML file, and single settings as `--set` takes them."""

    preset: str | None = None
    config: str | Path | None = None
    overrides: Mapping[str, object] = field(default_factory=dict)

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Pick these out of a workflow's arguments. A flag such as `time` overrides `settings`."""
        flags = {key: arguments[key] for key in _SHORTCUT_FLAGS if arguments.get(key) is not None}
        overrides = {**(arguments["settings"] or {}), **flags}
        return cls(arguments["preset"], arguments.get("config"), overrides)

    @cached_property
    def layers(self) -> list[Layer]:
        from_file = _read_file(Path(self.config)) if self.config else {}
        return [Layer(CONFIG_FILE, from_file), Layer(ARGUMENTS, self.overrides)]

    @cached_property
    def values(self) -> dict[str, object]:
        """Everything that the user has set, by full name."""
        return {k: v for layer in self.layers for k, v in _by_full_name(layer.values).items()}


def resolve(
    user: UserSettings, start: Settings | None = None, derived: Sequence[Layer] = ()
) -> Settings:
    """Return checked settings. Their `origins` says where each value came from.

    Args:
        user: the user's choices, which override everything else.
        start: a saved model's settings. Without these or a preset, the task's preset is used.
        derived: values that follow from the data or the device. They override the preset.
    """
    preset = user.preset
    if not (preset or start):
        preset = Settings().changed(task=user.values.get("task")).task.default_preset
    presets = [Layer(f"preset {preset}", _read_preset(preset))] if preset else []
    settings = apply_layers(start or Settings(), *presets, *derived, *user.layers)
    chosen = settings.flat()
    check_applicable(settings, [name for name in user.values if chosen[name] != _DEFAULTS[name]])
    check_combination(settings)
    return settings


def apply_layers(start: Settings, *layers: Layer) -> Settings:
    """Return `start` overridden by each layer in turn. Every change to `Settings` is made here.

    A layer becomes the origin of the values that it changes, and the user of all that they name.
    """
    values, named_by = start.model_dump(), dict[str, str]()
    for origin, changes in layers:
        for name, value in _by_full_name(changes).items():
            section, _dot, key = name.rpartition(".")
            (values[section] if section else values)[key] = value
            named_by[name] = origin
    settings = Settings.checked(values)
    old, new = start.flat(), settings.flat()
    settings.origins.update(
        start.origins
        | {
            name: origin
            for name, origin in named_by.items()
            if new[name] != old[name] or origin in (ARGUMENTS, CONFIG_FILE)
        }
    )
    return settings


def origin_text(origin: str) -> str:
    """Return one of `Settings.origins` in the user's language."""
    kind, _space, name = origin.partition(" ")
    return _("preset {name}", name=name) if kind == "preset" else _(origin)


def preset_names() -> list[str]:
    """Return the names that `--preset` takes."""
    return sorted(file.name.removesuffix(".toml") for file in _PRESETS.iterdir())


def _read_preset(name: str) -> dict[str, Any]:
    if name not in preset_names():
        known = join_list(preset_names())
        raise InputError(
            _("There is no preset {name}. The presets are: {known}.", name=name, known=known)
        )
    return tomllib.loads((_PRESETS / f"{name}.toml").read_text("utf-8"))


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        reason = _("it is not TOML in UTF-8 ({error})", error=error)
        if isinstance(error, OSError):
            reason = _(error.strerror or str(error))
        raise InputError(
            _("Cannot read the settings in {path}: {reason}.", path=path, reason=reason)
        ) from None


def _by_full_name(values: Mapping[str, object]) -> dict[str, object]:
    return {_full_name(name): _plain(value) for name, value in flatten(values).items()}


def _plain(value: object) -> object:
    return None if value == UNSET else str(value) if isinstance(value, Path) else value


def _full_name(name: str) -> str:
    """Return `section.key` for a name that is written in full, or as a key of one section."""
    name = name.strip().lower().replace("-", "_")
    name = f"training.{name}" if name in ("seed", "keep") else name  # decoding has these too
    matches = [full for full in _DEFAULTS if name in (full, full.rpartition(".")[2])]
    if len(matches) > 1:
        raise InputError(
            _(
                "The setting {name} could be {one} or {other}: write it in full.",
                name=name,
                one=join_list(matches[:-1]),
                other=matches[-1],
            )
        )
    if not matches:
        by_key = {full.rpartition(".")[2]: full for full in _DEFAULTS}
        known = _DEFAULTS if "." in name else by_key
        moved = by_key.get(name.rpartition(".")[2])
        raise InputError(
            _("There is no setting {name}.", name=name) + suggest(moved or name, known)
        )
    return matches[0]
