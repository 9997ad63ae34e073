"""`zhaiyao train`."""

from typing import Annotated, Literal

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.options import DataFile, Device, GroupColumn, Overwrite, PairOptions
from zhaiyao.cli.progress import progress_shown
from zhaiyao.cli.render import show_training
from zhaiyao.errors import InputError


def train(
    data: DataFile,
    /,
    *,
    out: str,
    time: str | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    valid: str | None = None,
    valid_sheet: str | None = None,
    valid_target_file: str | None = None,
    task: Literal["summarize", "translate", "lm"] | None = None,
    preset: str | None = None,
    config: str | None = None,
    assignments: Annotated[list[str] | None, Parameter(name="--set")] = None,
    seed: int | None = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
    table: PairOptions = PairOptions(),
    group: GroupColumn = None,
) -> None:
    """Train a summarizer or a translator on a table, or a language model on a text.

    With no budget, training stops when more of it would not help.

    Args:
        out: The folder to save the model in.
        time: The longest to train, validation included, such as 90s or 5m.
        epochs: The most passes over the data.
        steps: The most updates.
        valid: A table to validate on. By default some rows of DATA are held out.
        valid_sheet: The sheet of the validation workbook.
        valid_target_file: Targets, one a line, for a line-aligned validation file.
        task: What to learn. By default, what the preset is for, or else to summarize.
        preset: The settings to start from, in place of the task's own: plain-lstm, context-gru,
            additive-gru, dot-bilstm, lstm-lm or transformer.
        config: A TOML file of settings.
        assignments: One setting as KEY=VALUE, such as model.dropout=0.2. Repeat it for more.
        seed: Seeds the split, the weights and the order of the batches.
    """
    settings = dict(map(_key_and_value, assignments or []))
    with progress_shown() as on_progress:
        model = zhaiyao.train(
            data,
            out,
            time=time,
            epochs=epochs,
            steps=steps,
            valid=valid,
            valid_sheet=valid_sheet,
            valid_target_file=valid_target_file,
            task=task,
            preset=preset,
            config=config,
            settings=settings,
            seed=seed,
            device=device,
            overwrite=overwrite,
            group=group,
            on_progress=on_progress,
            **vars(table),
        )
    show_training(model.training, out)


def _key_and_value(assignment: str) -> tuple[str, str]:
    key, equals, value = assignment.partition("=")
    if not equals:
        raise InputError(f"--set takes KEY=VALUE, such as model.dropout=0.2, not {assignment}.")
    return key, value.strip()
