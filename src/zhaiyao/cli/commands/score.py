"""`zhaiyao score`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.options import Json
from zhaiyao.cli.render import show_json, show_scores
from zhaiyao.cli.scoring_options import ScoringOptions
from zhaiyao.i18n import N_


def score(
    hypotheses: Annotated[
        str,
        Parameter(
            allow_leading_hyphen=True,
            help=N_("The outputs, one per line, or - for standard input."),
        ),
    ],
    /,
    *references: Annotated[
        str, Parameter(help=N_("One or more files with a reference on each line."))
    ],
    json: Json = False,
    encoding: Annotated[
        str | None,
        Parameter(help=N_("The files' encoding, such as gbk. By default it is detected.")),
    ] = None,
    scoring: ScoringOptions = ScoringOptions(),
) -> None:
    """Run `zhaiyao score`, whose description is in `cli/main.py`."""
    result = zhaiyao.score(hypotheses, *references, encoding=encoding, **vars(scoring))
    if json:
        show_json(result)
    else:
        show_scores({hypotheses: result})
