"""`zhaiyao evaluate`."""

import zhaiyao
from zhaiyao.cli.options import (
    DataFile,
    DecodingOptions,
    Device,
    Json,
    ModelName,
    PairOptions,
    ScoringOptions,
)
from zhaiyao.cli.progress import progress_shown
from zhaiyao.cli.render import show_cautions, show_evaluation, show_json


def evaluate(
    model: ModelName,
    data: DataFile,
    /,
    *,
    json: Json = False,
    device: Device = "auto",
    table: PairOptions = PairOptions(),
    decoding: DecodingOptions = DecodingOptions(),
    scoring: ScoringOptions = ScoringOptions(),
) -> None:
    """Score a model on a table beside a baseline, or a language model on a text."""
    options = vars(table) | vars(decoding) | vars(scoring)
    with progress_shown() as on_progress:
        result = zhaiyao.evaluate(model, data, device=device, on_progress=on_progress, **options)
    (show_json if json else show_evaluation)(result)
    show_cautions(result.cautions)
