"""Writing small tables, and reading them back as pairs."""

from pathlib import Path

import openpyxl

from zhaiyao.data.rows import read_rows
from zhaiyao.tables.options import Columns, ReadOptions
from zhaiyao.tables.reading import read_table


def read(data, source=None, target=None, **options):
    layout = ReadOptions(Columns.of(source, target), **options)
    rows = read_rows(read_table(data, layout), layout)
    rows.warn()
    return [(pair.source, *pair.targets) for pair in rows.pairs]


def write(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def save_xlsx(name, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


PAIRS = [
    ("小区北门的路灯连续一周不亮，夜里老人出行很不方便。希望尽快修理。", "北门路灯不亮"),
    ("楼下烧烤店的油烟直排，住户不敢开窗。多次沟通没有结果。", "烧烤店油烟直排"),
    ("公交站台的顶棚漏雨，候车的乘客都被淋湿了。请安排维护。", "公交站台顶棚漏雨"),
    ("河边步道的护栏断了两根，孩子经过很危险。请及时加固。", "河边护栏断了"),
]


def format_pairs(template):
    """Fill in `{source}` and `{target}` with each of PAIRS, and join the results."""
    return "".join(template.format(source=source, target=target) for source, target in PAIRS)
