"""Each limit at its real size, in a process that has too little memory to go past it."""

import gzip
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import zhaiyao
from zhaiyao import InputError

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (700_000_000, 700_000_000))
from zhaiyao.cli.main import main
sys.exit(main())
"""


def huge_file(path):
    with path.open("wb") as file:
        file.truncate(10**10 + 1)


def huge_workbook(path):
    with path.open("wb") as file:
        file.write(b"PK\x03\x04")
        file.truncate(10**9 + 1)


def gzip_bomb(path):
    path.write_bytes(gzip.compress(bytes(10**7)) * 101)


def workbook(path, cell="A2", rows=0):
    book = openpyxl.Workbook()
    book.active["A1"], book.active[cell] = "正文", "长" * 30_000
    book.save(path)
    with zipfile.ZipFile(path) as file:
        parts = {name: file.read(name) for name in file.namelist()}
    more = "".join(f'<row r="{i}"><c r="A{i}" t="s"><v>0</v></c></row>' for i in range(3, rows))
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet] = parts[sheet].replace(b"</sheetData>", f"{more}</sheetData>".encode())
    parts["xl/sharedStrings.xml"] = f"<sst><si><t>{'长' * 30_000}</t></si></sst>".encode()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, data in parts.items():
            file.writestr(name, data)


def workbook_bomb(path):
    book = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with book, book.open("xl/workbook.xml", "w") as part:
        for _ in range(101):
            part.write(bytes(10**7))


def parquet_bomb(path):
    column = pa.DictionaryArray.from_arrays([0] * 20_000, ["长" * 30_000])
    pq.write_table(pa.table({"text": column}), path, store_schema=False)


def ods_bomb(path):
    row = '<table:table-row table:number-rows-repeated="1000000">'
    cell = '<table:table-cell table:number-columns-repeated="90" office:value="1"/>'
    spaces = (
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("table", "office")
    )
    with zipfile.ZipFile(path, "w") as file:
        file.writestr(
            "content.xml",
            f"<table:table {' '.join(spaces)}>{row}{cell}</table:table-row></table:table>",
        )


def text(content):
    return lambda path: path.write_text(content(), "utf-8")


FILES = {
    "huge.csv": (huge_file, "contains more than 10 GB"),
    "line.csv": (text(lambda: "a" * 51_000_000), "a line of more than 50,000,000"),
    "huge.xlsx": (huge_workbook, "contains more than 1 GB"),
    "bomb.csv.gz": (gzip_bomb, "unpacks to more than 1 GB"),
    "bomb.xlsx": (workbook_bomb, "unpacks to more than 1 GB"),
    "bomb.parquet": (parquet_bomb, "unpacks to more than 1 GB"),
    "repeats.xlsx": (lambda path: workbook(path, rows=20_000), "unpacks to more than 1 GB"),
    "far.xlsx": (lambda path: workbook(path, "XFD1048576"), "1,048,576 rows by 16,384 columns"),
    "repeats.ods": (ods_bomb, "1,000,000 rows by 90 columns"),
    "rows.txt": (text(lambda: "a\n" * 10_000_001), "10,000,001 rows"),
    "wide.csv": (text(lambda: "text" + ",a" * 20_000 + "\n1"), "20,001 columns"),
    "ragged.csv": (text(lambda: "text" + ",a" * 9_999 + "\n1" * 9_999), "limit is 30,000,000"),
    "keys.jsonl": (text(lambda: "\n".join(json.dumps({i: 1}) for i in range(9_999))), "cells"),
    "deep.json": (text(lambda: "[" * 100_000), "nested too deeply"),
    "cell.csv": (text(lambda: "text,summary\na,b\n" + "长" * 2_000_001), "Row 3 of cell.csv"),
}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit_is_refused_under_a_memory_cap(name):
    make, message = FILES[name]
    make(Path(name))
    done = subprocess.run([sys.executable, "-c", CAPPED, "check", name], capture_output=True)
    assert (done.returncode, message in done.stderr.decode()) == (2, True), done.stderr


def test_options_and_texts_past_a_limit_are_refused(model, pairs):
    huge = {"encoder": 4096, "decoder": 4096, "embedding": 4096, "encoder_layers": 64}
    for work, message in [
        (lambda: model.predict(["甲"], beam=257), "256"),
        (lambda: model.predict(["甲"], max_length=4097), "4096"),
        (lambda: model.predict_n_best(["甲"], 257), "256"),
        (lambda: model.predict(["甲", "长" * 2_000_001]), "Row 2 .* 2,000,000"),
        (lambda: zhaiyao.rouge(["长" * 50_001], ["长" * 50_001]), "at most 50,000"),
        (lambda: zhaiyao.train(pairs[:9], settings=huge), "limit is 500,000,000"),
    ]:
        with pytest.raises(InputError, match=message):
            work()
