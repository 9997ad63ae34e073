"""The true size of an ods workbook, in which one cell can stand for millions."""

import re
from pathlib import Path

from zhaiyao.limits import check_shape, check_size

_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^>]*)>")
_REPEATED = re.compile(rb'-repeated="(\d{1,18})"')


def check_ods_limits(content: bytes, path: Path) -> None:
    """Refuse a workbook that would pass a limit once its repeats are written out."""
    size = row = column = rows = width = 0
    for tag in _TAG.finditer(content):
        times = int(repeated[1]) if (repeated := _REPEATED.search(tag[2])) else 1
        if tag[1] == b"table":
            row = width = 0
        elif tag[1] == b"table-row":
            row, rows, column = row + times, times, 0
        else:
            column += times
            if b"value-type=" in tag[2]:
                end = tag.end() if tag[2].endswith(b"/") else content.find(b"-cell>", tag.end())
                size, width = size + rows * times * (end - tag.end()), max(width, column)
                check_shape(path, row, width)
    check_size(path, size)
