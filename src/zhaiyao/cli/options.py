"""Flags that several commands share. Each field is a keyword of the public functions."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from cyclopts import Group, Parameter

from zhaiyao.config.tasks import Task
from zhaiyao.errors import InputError

_TRAINING, _TABLE = Group("Training", sort_key=0), Group("Table", sort_key=1)

Overwrite: TypeAlias = Annotated[bool, Parameter(help="Replace the output if it exists.")]
Json: TypeAlias = Annotated[bool, Parameter(help="Print one JSON object.")]
Device: TypeAlias = Annotated[
    str, Parameter(help="cpu, cuda, cuda:N, mps, or auto for a GPU if any.")
]
Config: TypeAlias = Annotated[
    str | None, Parameter(help="A TOML file of settings.", group=_TRAINING)
]
DataFile: TypeAlias = Annotated[
    str,
    Parameter(
        help="A table or a text file, such as xlsx, csv or jsonl.", allow_leading_hyphen=True
    ),
]
GroupColumn: TypeAlias = Annotated[
    str | None,
    Parameter(
        help="A column, such as a patient's id, whose rows are never split apart.", group=_TABLE
    ),
]


@Parameter(name="*", group=_TABLE)
@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    source: list[str] | None = None
    """The column of texts: its name, or its number from 1. Repeat it to join several."""
    sheet: str | None = None
    """The sheet of a workbook."""
    encoding: str | None = None
    """The encoding of a text file, such as gbk. By default it is detected."""
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    """Whether the table has a header row. By default this is detected."""
    header_row: int | None = None
    """The number of the header row, from 1. By default it is detected."""
    separator: str | None = None
    """The field separator of a text file: a character, or tab. By default it is detected."""


@Parameter(name="*", group=_TABLE)
@dataclass(frozen=True, kw_only=True)
class TableOptions(SourceOptions):
    target: list[str] | None = None
    """The column of summaries or translations. In `evaluate`, repeat it for several references."""


@Parameter(name="*", group=_TABLE)
@dataclass(frozen=True, kw_only=True)
class PairOptions(TableOptions):
    target_file: str | None = None
    """A file of targets, one per line, when DATA has one source per line."""


@Parameter(name="*", group=_TABLE)
@dataclass(frozen=True, kw_only=True)
class ValidOptions:
    valid: str | None = None
    """A table to validate on. By default some rows of DATA are held out."""
    valid_sheet: str | None = None
    """The sheet of the validation workbook."""
    valid_target_file: str | None = None
    """A file of targets, one per line, aligned with the validation file."""


@Parameter(name="*", group=_TRAINING)
@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    time: str | None = None
    """The time budget, validation included, such as 90s or 5m."""
    epochs: int | None = None
    """The maximum number of epochs."""
    steps: int | None = None
    """The maximum number of optimizer steps."""
    seed: int | None = None
    """Seeds the split, the weights and the order of the batches."""
    resume: bool = False
    """Resume from the checkpoint in the model's folder, on the same data."""
    pretrained: str | None = None
    """A Hugging Face model's name or folder, to fine-tune or to use as the encoder."""
    start_from: str | None = None
    """A model folder to fine-tune, or `none`. For Chinese summaries the default is `starter`."""
    device: Device = "cpu"
    overwrite: Overwrite = False


@Parameter(name="*", group=_TRAINING)
@dataclass(frozen=True, kw_only=True)
class SettingsOptions:
    task: Task | None = None
    """By default the preset's task, or else summarize. lm is language modelling."""
    preset: str | None = None
    """A preset in place of the task's default: plain-lstm, context-gru,
    additive-gru, dot-bilstm, lstm-lm or transformer."""
    set: list[str] | None = None
    """One setting as KEY=VALUE, such as model.dropout=0.2. Repeat it for more."""

    @property
    def keywords(self) -> dict[str, Any]:
        settings = {}
        for given in self.set or []:
            key, equals, value = given.partition("=")
            if not equals:
                raise InputError(f"--set takes KEY=VALUE, such as model.dropout=0.2, not {given}.")
            settings[key] = value.strip()
        return {"task": self.task, "preset": self.preset, "settings": settings}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class RowOptions:
    confidence: bool = False
    """Add each row's confidence, its quantities that the source lacks, and reasons to review it."""
    keep_column: str | None = None
    """A column of terms that each row's output must contain, separated by commas or semicolons."""
