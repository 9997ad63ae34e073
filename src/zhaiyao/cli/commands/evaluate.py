"""`zhaiyao evaluate`."""

from typing import Annotated, TypeAlias

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.llm_options import LLMFlags
from zhaiyao.cli.model_options import DecodingOptions, ModelName, decoding_keywords
from zhaiyao.cli.options import DataFile, Device, Json, Overwrite, PairOptions
from zhaiyao.cli.progress import progress_shown
from zhaiyao.cli.render import show_cautions, show_evaluation, show_json, show_styles, show_verdict
from zhaiyao.cli.scoring_options import ScoringOptions
from zhaiyao.cli.terminal import say
from zhaiyao.i18n import N_, _

Report: TypeAlias = Annotated[
    str | None,
    Parameter(help=N_("Write a report to this .html file. It contains samples of the data.")),
]


def evaluate(
    model: ModelName,
    data: DataFile,
    /,
    *,
    against: Annotated[
        list[str] | None,
        Parameter(
            help=N_(
                "Another model to compare with, by a paired significance test. Repeat it for more."
            )
        ),
    ] = None,
    report: Report = None,
    overwrite: Overwrite = False,
    json: Json = False,
    device: Device = "cpu",
    table: PairOptions = PairOptions(),
    decoding: DecodingOptions = DecodingOptions(),
    scoring: ScoringOptions = ScoringOptions(),
    llm: LLMFlags = LLMFlags(),
) -> None:
    """Run `zhaiyao evaluate`, whose description is in `cli/main.py`."""
    options = vars(table) | decoding_keywords(decoding) | vars(scoring) | vars(llm)
    with progress_shown() as on_progress:
        result = zhaiyao.evaluate(
            model,
            data,
            against=against or (),
            report=report,
            overwrite=overwrite,
            device=device,
            on_progress=on_progress,
            **options,
        )
    if json:
        show_json(result)
        show_cautions(result.cautions)
    else:
        assert result.verdict
        show_verdict(result.verdict)
        print()
        show_evaluation(result)
        show_styles(result.styles)
    if report:
        say(_("Wrote {path}.", path=report))
