"""`zhaiyao cache`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.i18n import N_
from zhaiyao.text.lines import as_line


def cache(*, clear: Annotated[bool, Parameter(help=N_("Remove it all."))] = False) -> None:
    """Run `zhaiyao cache`, whose description is in `cli/main.py`."""
    found = zhaiyao.cache(clear=clear)
    sizes = f"{found.size / 1e6:,.0f} MB of at most {found.limit / 1e6:,.0f}"
    print(as_line([f"{found.folder}: {sizes}"]))
