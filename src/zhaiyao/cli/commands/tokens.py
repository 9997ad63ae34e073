"""`zhaiyao tokens`."""

import json
from typing import Annotated, Literal

from cyclopts import Parameter

import zhaiyao
from zhaiyao.i18n import N_
from zhaiyao.text.lines import as_line


def tokens(
    model: Annotated[str, Parameter(help=N_("A model folder."))],
    /,
    *,
    text: Annotated[
        str | None,
        Parameter(
            allow_leading_hyphen=True,
            help=N_("A text to split. Out-of-vocabulary (OOV) tokens are marked `unknown`."),
        ),
    ] = None,
    side: Annotated[
        Literal["source", "target"],
        Parameter(help=N_("Which side's vocabulary and cleaning to use.")),
    ] = "source",
) -> None:
    """Run `zhaiyao tokens`, whose description is in `cli/main.py`."""
    for token in zhaiyao.tokens(model, text, side=side):
        quoted = json.dumps(token.text, ensure_ascii=False)
        print(as_line([quoted] if token.known else [quoted, "unknown"]))
