"""`zhaiyao evaluate`."""

import zhaiyao
from zhaiyao.cli.model_options import DecodingOptions, ModelName, decoding_keywords
from zhaiyao.cli.options import DataFile, Device, Json, Overwrite, PairOptions
from zhaiyao.cli.progress import progress_shown
from zhaiyao.cli.render import show_cautions, show_evaluation, show_json, show_styles
from zhaiyao.cli.scoring_options import ScoringOptions
from zhaiyao.cli.terminal import say


def evaluate(
    model: ModelName,
    data: DataFile,
    /,
    *,
    against: list[str] | None = None,
    report: str | None = None,
    overwrite: Overwrite = False,
    json: Json = False,
    device: Device = "cpu",
    table: PairOptions = PairOptions(),
    decoding: DecodingOptions = DecodingOptions(),
    scoring: ScoringOptions = ScoringOptions(),
) -> None:
    """Run `zhaiyao evaluate`, whose description is in `cli/main.py`.

    Args:
        against: Another model to compare with, by a paired significance test. Repeat it for more.
        report: Write a report to this .html file. It contains samples of the data.
    """
    options = vars(table) | decoding_keywords(decoding) | vars(scoring)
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
    else:
        show_evaluation(result)
        show_styles(result.styles)
    show_cautions(result.cautions)
    if report:
        say(f"Wrote {report}.")
