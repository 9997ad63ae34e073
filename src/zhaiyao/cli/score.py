"""`zhaiyao score`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.options import Json, ScoringOptions
from zhaiyao.cli.render import show_json, show_scores


def score(
    hypotheses: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *references: str,
    json: Json = False,
    encoding: str | None = None,
    scoring: ScoringOptions = ScoringOptions(),
) -> None:
    """Score a text file of outputs against line-aligned files of references.

    Args:
        hypotheses: The outputs, one a line, or - for standard input.
        references: One or more files with a reference on each line.
        encoding: The files' encoding, such as gbk, if it is not found by itself.
    """
    result = zhaiyao.score(hypotheses, *references, encoding=encoding, **vars(scoring))
    if json:
        show_json(result)
    else:
        show_scores({hypotheses: result})
