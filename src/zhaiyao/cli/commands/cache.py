"""`zhaiyao cache`."""

import zhaiyao
from zhaiyao.text.lines import as_line


def cache(*, clear: bool = False) -> None:
    """Run `zhaiyao cache`, whose description is in `cli/main.py`.

    Args:
        clear: Remove it all.
    """
    found = zhaiyao.cache(clear=clear)
    sizes = f"{found.size / 1e6:,.0f} MB of at most {found.limit / 1e6:,.0f}"
    print(as_line([f"{found.folder}: {sizes}"]))
