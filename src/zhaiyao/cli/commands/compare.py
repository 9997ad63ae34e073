"""`zhaiyao compare`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.commands.evaluate import Report
from zhaiyao.cli.llm_options import LLMFlags
from zhaiyao.cli.options import Device, Json, Overwrite, PairOptions
from zhaiyao.cli.progress import progress_shown
from zhaiyao.cli.render import show_cautions, show_compared, show_json
from zhaiyao.cli.scoring_options import ScoringOptions
from zhaiyao.cli.terminal import say
from zhaiyao.i18n import N_, _


def compare(
    *models: Annotated[
        str, Parameter(help=N_("Two or more models. The others are tested against the first."))
    ],
    data: Annotated[
        str | None,
        Parameter(help=N_("A test set. Without one, each model shows its own validation scores.")),
    ] = None,
    report: Report = None,
    out: Annotated[
        str | None,
        Parameter(help=N_("Write a row for each model to this .csv, .tsv, .xlsx or .md file.")),
    ] = None,
    chart: Annotated[
        str | None, Parameter(help=N_("Write the loss curves to this .svg file."))
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    device: Device = "cpu",
    table: PairOptions = PairOptions(),
    scoring: ScoringOptions = ScoringOptions(),
    llm: LLMFlags = LLMFlags(),
) -> None:
    """Run `zhaiyao compare`, whose description is in `cli/main.py`."""
    with progress_shown() as on_progress:
        result = zhaiyao.compare(
            *models,
            data=data,
            report=report,
            out=out,
            chart=chart,
            overwrite=overwrite,
            device=device,
            on_progress=on_progress,
            **vars(table) | vars(scoring) | vars(llm),
        )
    if json:
        show_json(result)
        show_cautions(result.warnings)
    else:
        show_compared(result)
    for path in filter(None, (report, out, chart)):
        say(_("Wrote {path}.", path=path))
