"""`zhaiyao score`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.options import Json
from zhaiyao.cli.render import show_json, show_scores
from zhaiyao.cli.scoring_options import ScoringOptions


def score(
    hypotheses: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *references: str,
    json: Json = False,
    encoding: str | None = None,
    scoring: ScoringOptions = ScoringOptions(),
) -> None:
    """Run `zhaiyao score`, whose description is in `cli/main.py`.

    Args:
        hypotheses: The outputs, one per line, or - for standard input.
        references: One or more files with a reference on each line.
        encoding: The files' encoding, such as gbk. By default it is detected.
    """
    result = zhaiyao.score(hypotheses, *references, encoding=encoding, **vars(scoring))
    if json:
        show_json(result)
    else:
        show_scores({hypotheses: result})
