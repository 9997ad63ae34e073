"""`zhaiyao export`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.options import Overwrite
from zhaiyao.cli.terminal import say
from zhaiyao.i18n import N_, _


def export(
    model: Annotated[str, Parameter(help=N_("A model folder."))],
    /,
    *,
    out: Annotated[
        str,
        Parameter(
            help=N_("The folder to write. Other commands take it as they take a model folder.")
        ),
    ],
    int8: Annotated[
        bool,
        Parameter(
            name="--int8",
            help=N_(
                "Dynamic int8 quantization: smaller, faster on most CPUs, and slightly different."
            ),
        ),
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Run `zhaiyao export`, whose description is in `cli/main.py`."""
    zhaiyao.export(model, out, int8=int8, overwrite=overwrite)
    say(_("Wrote {path}.", path=out))
