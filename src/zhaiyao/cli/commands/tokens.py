"""`zhaiyao tokens`."""

import json
from typing import Annotated, Literal

from cyclopts import Parameter

import zhaiyao
from zhaiyao.text.lines import as_line


def tokens(
    model: str,
    /,
    *,
    text: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    side: Literal["source", "target"] = "source",
) -> None:
    """Run `zhaiyao tokens`, whose description is in `cli/main.py`.

    Args:
        model: A model folder.
        text: A text to split. Out-of-vocabulary (OOV) tokens are marked `unknown`.
        side: Which side's vocabulary and cleaning to use.
    """
    for token in zhaiyao.tokens(model, text, side=side):
        quoted = json.dumps(token.text, ensure_ascii=False)
        print(as_line([quoted] if token.known else [quoted, "unknown"]))
