"""`zhaiyao export`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.options import Overwrite
from zhaiyao.cli.terminal import say


def export(
    model: str,
    /,
    *,
    out: str,
    int8: Annotated[bool, Parameter(name="--int8")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Run `zhaiyao export`, whose description is in `cli/main.py`.

    Args:
        model: A model folder.
        out: The folder to write. Other commands take it as they take a model folder.
        int8: Dynamic int8 quantization: smaller, faster on most CPUs, and slightly different.
    """
    zhaiyao.export(model, out, int8=int8, overwrite=overwrite)
    say(f"Wrote {out}.")
