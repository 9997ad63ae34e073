"""Flags that several commands share. Each field is a keyword of the public functions."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from cyclopts import Group, Parameter

from zhaiyao.config.tasks import Task
from zhaiyao.errors import InputError
from zhaiyao.i18n import N_, _

_TRAINING, _TABLE = Group(N_("Training"), sort_key=0), Group(N_("Table"), sort_key=1)

Overwrite: TypeAlias = Annotated[bool, Parameter(help=N_("Replace the output if it exists."))]
Json: TypeAlias = Annotated[bool, Parameter(help=N_("Print one JSON object."))]
Device: TypeAlias = Annotated[
    str, Parameter(help=N_("cpu, cuda, cuda:N, mps, or auto for a GPU if any."))
]
Config: TypeAlias = Annotated[
    str | None, Parameter(help=N_("A TOML file of settings."), group=_TRAINING)
]
DataFile: TypeAlias = Annotated[
    str,
    Parameter(
        help=N_("A table or a text file, such as xlsx, csv or jsonl."), allow_leading_hyphen=True
    ),
]
DataFiles: TypeAlias = Annotated[
    list[str],
    Parameter(help=N_("One or more tables or text files, such as xlsx, csv or jsonl.")),
]
GroupColumn: TypeAlias = Annotated[
    str | None,
    Parameter(
        help=N_("A column, such as a patient's id, whose rows are never split apart."), group=_TABLE
    ),
]


@Parameter(name="*", group=_TABLE)
@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    source: Annotated[
        list[str] | None,
        Parameter(
            help=N_(
                "The column of texts: its name, or its number from 1. Repeat it to join several."
            )
        ),
    ] = None
    sheet: Annotated[str | None, Parameter(help=N_("The sheet of a workbook."))] = None
    encoding: Annotated[
        str | None,
        Parameter(help=N_("The encoding of a text file, such as gbk. By default it is detected.")),
    ] = None
    header: Annotated[
        bool | None,
        Parameter(
            negative="--no-header",
            help=N_("Whether the table has a header row. By default this is detected."),
        ),
    ] = None
    header_row: Annotated[
        int | None,
        Parameter(help=N_("The number of the header row, from 1. By default it is detected.")),
    ] = None
    separator: Annotated[
        str | None,
        Parameter(
            help=N_(
                "The field separator of a text file: a character, or tab. By default it is "
                "detected."
            )
        ),
    ] = None


@Parameter(name="*", group=_TABLE)
@dataclass(frozen=True, kw_only=True)
class TableOptions(SourceOptions):
    target: Annotated[
        list[str] | None,
        Parameter(
            help=N_(
                "The column of summaries or translations. In `evaluate`, repeat it for several "
                "references."
            )
        ),
    ] = None


@Parameter(name="*", group=_TABLE)
@dataclass(frozen=True, kw_only=True)
class PairOptions(TableOptions):
    target_file: Annotated[
        str | None,
        Parameter(help=N_("A file of targets, one per line, when DATA has one source per line.")),
    ] = None


@Parameter(name="*", group=_TABLE)
@dataclass(frozen=True, kw_only=True)
class ValidOptions:
    valid: Annotated[
        str | None,
        Parameter(help=N_("A table to validate on. By default some rows of DATA are held out.")),
    ] = None
    valid_sheet: Annotated[
        str | None, Parameter(help=N_("The sheet of the validation workbook."))
    ] = None
    valid_target_file: Annotated[
        str | None,
        Parameter(help=N_("A file of targets, one per line, aligned with the validation file.")),
    ] = None


@Parameter(name="*", group=_TRAINING)
@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    time: Annotated[
        str | None, Parameter(help=N_("The time budget, validation included, such as 90s or 5m."))
    ] = None
    epochs: Annotated[int | None, Parameter(help=N_("The maximum number of epochs."))] = None
    steps: Annotated[int | None, Parameter(help=N_("The maximum number of optimizer steps."))] = (
        None
    )
    seed: Annotated[
        int | None, Parameter(help=N_("Seeds the split, the weights and the order of the batches."))
    ] = None
    resume: Annotated[
        bool,
        Parameter(help=N_("Resume from the checkpoint in the model's folder, on the same data.")),
    ] = False
    pretrained: Annotated[
        str | None,
        Parameter(
            help=N_("A Hugging Face model's name or folder, to fine-tune or to use as the encoder.")
        ),
    ] = None
    start_from: Annotated[
        str | None,
        Parameter(
            help=N_(
                "A model folder to fine-tune, or `none`. For Chinese summaries the default is "
                "`starter`."
            )
        ),
    ] = None
    device: Device = "cpu"
    overwrite: Overwrite = False


@Parameter(name="*", group=_TRAINING)
@dataclass(frozen=True, kw_only=True)
class SettingsOptions:
    task: Annotated[
        Task | None,
        Parameter(
            help=N_("By default the preset's task, or else summarize. lm is language modelling.")
        ),
    ] = None
    preset: Annotated[
        str | None,
        Parameter(
            help=N_(
                "A preset in place of the task's default: plain-lstm, context-gru, "
                "additive-gru, dot-bilstm, lstm-lm or transformer."
            )
        ),
    ] = None
    set: Annotated[
        list[str] | None,
        Parameter(
            help=N_("One setting as KEY=VALUE, such as model.dropout=0.2. Repeat it for more.")
        ),
    ] = None

    @property
    def keywords(self) -> dict[str, Any]:
        settings = {}
        for given in self.set or []:
            key, equals, value = given.partition("=")
            if not equals:
                raise InputError(
                    _("--set takes KEY=VALUE, such as model.dropout=0.2, not {given}.", given=given)
                )
            settings[key] = value.strip()
        return {"task": self.task, "preset": self.preset, "settings": settings}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class RowOptions:
    confidence: Annotated[
        bool,
        Parameter(
            help=N_(
                "Add each row's confidence, its quantities that the source lacks, and reasons "
                "to review it."
            )
        ),
    ] = False
    keep_column: Annotated[
        str | None,
        Parameter(
            help=N_(
                "A column of terms that each row's output must contain, separated by commas or "
                "semicolons."
            )
        ),
    ] = None


def as_data(files: list[str]) -> str | list[Path]:
    """Return the files of a command line as `data`. A list of strings could be taken for texts."""
    return files[0] if len(files) == 1 else list(map(Path, files))
