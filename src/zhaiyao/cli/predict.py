"""`zhaiyao predict`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.options import DecodingOptions, Device, ModelName, Overwrite, SourceOptions
from zhaiyao.cli.progress import progress_shown
from zhaiyao.cli.terminal import say
from zhaiyao.errors import InputError, count_of
from zhaiyao.text.lines import as_line


def predict(
    model: ModelName,
    input: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    text: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None,
    out: str | None = None,
    n_best: int = 1,
    device: Device = "auto",
    overwrite: Overwrite = False,
    table: SourceOptions = SourceOptions(),
    decoding: DecodingOptions = DecodingOptions(),
) -> None:
    """Summarize, translate or continue each row of a table, or a text.

    Args:
        input: A table, a text file with one document a line, or - for standard input.
        text: A text, in place of INPUT. Repeat it for more.
        out: Write the table with a `prediction` column: xlsx, csv, tsv, json, jsonl, parquet.
            Or the predictions alone: txt. If it is interrupted, the same command goes on.
        n_best: How many outputs to give for each row, best first.
    """
    data = text or input
    if not data or (text and input):
        raise InputError("Give one of these: a file, - for standard input, or --text.")
    with progress_shown() as on_progress:
        rows = zhaiyao.predict(
            model,
            data,
            out,
            n_best=n_best,
            device=device,
            overwrite=overwrite,
            on_progress=on_progress,
            **vars(table),
            **vars(decoding),
        )
    if out:
        say(f"Wrote {count_of(len(rows), 'row')} to {out}.")
    else:
        print(*map(as_line, rows), sep="\n")
