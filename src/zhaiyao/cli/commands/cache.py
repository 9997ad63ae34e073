"""`zhaiyao cache`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.i18n import N_, _
from zhaiyao.text.lines import as_line


def cache(*, clear: Annotated[bool, Parameter(help=N_("Remove it all."))] = False) -> None:
    """Run `zhaiyao cache`, whose description is in `cli/main.py`."""
    found = zhaiyao.cache(clear=clear)
    size, limit = found.size / 1e6, found.limit / 1e6
    print(
        as_line(
            [
                _(
                    "{folder}: {size:,.0f} MB of at most {limit:,.0f}",
                    folder=found.folder,
                    size=size,
                    limit=limit,
                )
            ]
        )
    )
