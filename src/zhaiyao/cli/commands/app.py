"""`zhaiyao app`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.i18n import N_


def app(
    table: Annotated[
        str | None, Parameter(help=N_("A file to begin with. You can also drop one on the page."))
    ] = None,
    /,
    *,
    port: Annotated[int, Parameter(help=N_("0 takes any that is free."))] = 0,
    projects: Annotated[
        str | None,
        Parameter(help=N_("The folder to keep projects in. By default, `~/zhaiyao-projects`.")),
    ] = None,
    no_browser: Annotated[
        bool, Parameter(help=N_("Only print the page's address, and open no browser."))
    ] = False,
) -> None:
    """Run `zhaiyao app`, whose description is in `cli/main.py`."""
    zhaiyao.app(table, port=port, projects=projects, browser=not no_browser)
