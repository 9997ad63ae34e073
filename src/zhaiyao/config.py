"""Every setting, with its default, its help and its check in one place.

The defaults here are plain ones. A preset lists what differs from them, and `resolve` lays the
user's file and single settings over the preset.
"""

import re
import tomllib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from zhaiyao.errors import InputError, suggest

DEFAULT_PRESET = "pointer"
MAX_BEAM = 256
MAX_TOKENS = 4096

_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(|s|m|min|h)", value.strip().lower())
    if not match:
        raise ValueError("write a duration such as 90s, 5m or 1.5h")
    return float(match[1]) * _SECONDS[match[2]]


class Section(BaseModel):
    """A group of settings that cannot change once checked."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def changed(self, **changes: object) -> Self:
        """Return a checked copy with the given values. None leaves a setting as it is."""
        given = {key: value for key, value in changes.items() if value is not None}
        for key in given.keys() - type(self).model_fields.keys():
            raise InputError(f"There is no setting {key}.{suggest(key, type(self).model_fields)}")
        return self.checked(self.model_dump() | given)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Build the settings, or name the first value that is wrong."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"]))
            reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it must")
            raise InputError(f"{key} cannot be {problem['input']!r}: {reason}.") from None


class TextSettings(Section):
    """How text becomes tokens."""

    tokens: Literal["auto", "characters", "subwords"] = Field(
        "auto", description="`auto` is characters for Chinese, and subwords for other text."
    )
    subwords: int = Field(4000, ge=1, le=250_000, description="The most subwords to learn.")
    min_rows: int = Field(
        2, ge=1, description="A token found in fewer rows than this can only be copied."
    )
    max_source: int | None = Field(
        None, ge=1, le=MAX_TOKENS, description="Tokens read of a source. Unset: from the data."
    )
    max_target: int | None = Field(
        None, ge=1, le=MAX_TOKENS, description="Tokens learnt of a target. Unset: from the data."
    )


class ModelSettings(Section):
    """The network's shape."""

    embedding: int = Field(128, ge=1, le=4096, description="Size of a token's vector.")
    encoder: int = Field(128, ge=1, le=4096, description="Encoder units in each direction.")
    decoder: int = Field(256, ge=1, le=4096, description="Decoder units.")
    dropout: float = Field(0.0, ge=0, lt=1, description="Share of units dropped in training.")
    token_dropout: float = Field(
        0.0, ge=0, lt=1, description="Share of a batch's distinct tokens read as unknown."
    )


class TrainingSettings(Section):
    """The budget and the optimizer."""

    time: Annotated[float | None, BeforeValidator(_seconds)] = Field(
        None, gt=0, description="The longest to train, validation included: 90s, 5m, 1.5h."
    )
    epochs: int | None = Field(None, ge=1, description="The most passes over the data.")
    steps: int | None = Field(None, ge=1, description="The most updates.")
    seed: int = Field(42, ge=0, lt=2**63, description="Seeds the split, weights and batch order.")
    batch_size: int = Field(64, ge=1, description="The most rows in a batch.")
    batch_tokens: int = Field(
        16384, ge=1, description="The most source and target tokens in a batch, with padding."
    )
    learning_rate: float = Field(0.001, gt=0, le=1, description="AdamW's highest rate.")
    warmup: int = Field(0, ge=0, description="Steps over which the rate rises from zero.")
    weight_decay: float = Field(0.0, ge=0, le=1, description="AdamW's decay of weight matrices.")
    clip: float = Field(1.0, gt=0, description="The largest gradient norm.")
    average: float = Field(
        0.0,
        ge=0,
        lt=1,
        description="Keep a moving average of the weights, over about this share of the steps.",
    )
    patience: int = Field(
        0, ge=0, description="Stop after this many validations without a gain. 0: never."
    )
    valid_rows: int = Field(500, ge=1, description="The most rows to hold out and validate on.")


class DecodingSettings(Section):
    """How outputs are searched for. Lengths count the model's tokens."""

    beam: int = Field(1, ge=1, le=MAX_BEAM, description="Beam width. 1 is greedy.")
    length_penalty: float = Field(
        1.0, ge=0, le=10, description="Rank by log-probability over length to this power."
    )
    no_repeat_ngram: int | None = Field(
        None, ge=0, description="No run of this many tokens repeats. 0: off. Unset: from the data."
    )
    min_length: int = Field(1, ge=0, le=MAX_TOKENS, description="The fewest tokens in an output.")
    max_length: int | None = Field(
        None, ge=1, le=MAX_TOKENS, description="The most tokens. Unset: from the data."
    )
    batch_size: int = Field(64, ge=1, description="The most rows decoded at once.")

    @field_validator("max_length")
    @classmethod
    def _leaves_room(cls, most: int | None, checked: ValidationInfo) -> int | None:
        if most and checked.data.get("min_length", 0) > most:
            raise ValueError("min_length is above it")
        return most


class Settings(Section):
    """All the settings of a model."""

    text: TextSettings = TextSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    decoding: DecodingSettings = DecodingSettings()


def resolve(
    preset: str = DEFAULT_PRESET,
    config: str | Path | None = None,
    overrides: Mapping[str, object] | None = None,
) -> Settings:
    """Lay a TOML file, and then single settings such as `model.dropout`, over a preset."""
    layers = [_read_preset(preset), _read_file(Path(config)) if config else {}, overrides or {}]
    values = Settings().model_dump()
    names = [f"{section}.{key}" for section, keys in values.items() for key in keys]
    for layer in layers:
        for name, value in _flatten(layer).items():
            section, key = _full_name(name, names).split(".")
            values[section][key] = value
    settings = Settings.checked(values)
    run = settings.training
    if not (run.patience or run.time or run.epochs or run.steps):
        raise InputError("With patience 0, training never ends. Give --time, --epochs or --steps.")
    return settings


def _read_preset(name: str) -> dict[str, Any]:
    folder = resources.files("zhaiyao") / "presets"
    presets = {file.name.removesuffix(".toml"): file for file in folder.iterdir()}
    if name not in presets:
        raise InputError(f"There is no preset {name}. The presets are: {', '.join(presets)}.")
    return tomllib.loads(presets[name].read_text("utf-8"))


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the settings in {path}: {error}") from None


def _flatten(values: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    flat: dict[str, object] = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            flat |= _flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def _full_name(name: str, names: list[str]) -> str:
    """Return `section.key` for a name that is written whole, or as a key that one section has."""
    name = name.strip().lower().replace("-", "_")
    matches = [full for full in names if name in (full, full.split(".")[1])]
    if len(matches) > 1:
        raise InputError(f"The setting {name} could be {' or '.join(matches)}: write it in full.")
    if not matches:
        by_key = {full.split(".")[1]: full for full in names}
        known = names if "." in name else by_key
        moved = by_key.get(name.rpartition(".")[2])
        raise InputError(f"There is no setting {name}.{suggest(moved or name, known)}")
    return matches[0]
