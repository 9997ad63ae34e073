"""`zhaiyao predict`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.llm_options import LLMFlags
from zhaiyao.cli.model_options import DecodingOptions, ModelName, decoding_keywords
from zhaiyao.cli.options import Device, Overwrite, RowOptions, SourceOptions
from zhaiyao.cli.progress import bar_hidden, progress_shown
from zhaiyao.cli.terminal import say
from zhaiyao.errors import InputError, count_of
from zhaiyao.i18n import N_, _
from zhaiyao.results import Prediction


def predict(
    model: ModelName,
    /,
    *inputs: Annotated[
        str,
        Parameter(
            allow_leading_hyphen=True,
            help=N_("A table, a text file with one document per line, or - for standard input."),
        ),
    ],
    text: Annotated[
        list[str] | None,
        Parameter(
            allow_leading_hyphen=True, help=N_("A text, in place of INPUT. Repeat it for more.")
        ),
    ] = None,
    out: Annotated[
        str | None,
        Parameter(
            help=N_(
                "Write the table with a `prediction` column, in the format of this extension, "
                "such as xlsx or csv. A txt file gets the predictions alone. After an "
                "interruption, the same command resumes."
            )
        ),
    ] = None,
    n_best: Annotated[
        int, Parameter(help=N_("How many outputs to give for each row, best first."))
    ] = 1,
    document: Annotated[
        bool,
        Parameter(
            help=N_("Read each file as one text. A folder stands for its .txt and .md files.")
        ),
    ] = False,
    rows: RowOptions = RowOptions(),
    device: Device = "cpu",
    overwrite: Overwrite = False,
    table: SourceOptions = SourceOptions(),
    decoding: DecodingOptions = DecodingOptions(),
    llm: LLMFlags = LLMFlags(),
) -> None:
    """Run `zhaiyao predict`, whose description is in `cli/main.py`."""
    if unknown := [word for word in inputs if word.startswith("--")]:
        raise InputError(_("There is no option {name}.", name=unknown[0]))
    if bool(text) == bool(inputs) or (document and text) or (len(inputs) > 1 and not document):
        raise InputError(
            _("Give one of these: a file, - for standard input, --text, or files with --document.")
        )
    data = text or (inputs if document else inputs[0])
    from zhaiyao.tables.writing import DETAILS, format_line

    counts: list[int] = []
    details = DETAILS if rows.confidence else ()

    def show(found: list[list[Prediction]]) -> None:
        counts.append(len(found))
        if not out:
            with bar_hidden():
                print(*(format_line(outputs, details) for outputs in found), sep="\n")

    options = vars(rows) | vars(table) | decoding_keywords(decoding) | vars(llm)
    with progress_shown() as on_progress:
        zhaiyao.predict(
            model,
            data,
            out,
            on_progress=on_progress,
            on_rows=show,
            n_best=n_best,
            document=document,
            device=device,
            overwrite=overwrite,
            **options,
        )
    if out:
        say(_("Wrote {rows} to {out}.", rows=count_of(sum(counts), "row"), out=out))
