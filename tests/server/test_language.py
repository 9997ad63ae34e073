"""The language of the server's messages, and their wording for a page."""

import gzip
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.helpers.tables import save_xlsx
from tests.server.test_app import KEY, BlockingLead, get, post, wait_for_queue
from zhaiyao.server.language import COOKIE, PAGE_HEADER
from zhaiyao.server.schemas import MAX_BODY, MAX_TABLE_ROWS

CHINESE = re.compile("[\u4e00-\u9fff]")
# A flag, a field or a setting, a command, or a word that only a programmer knows.
JARGON = re.compile(r"--[a-z]|[a-z]_[a-z]|zhaiyao|`|\b(texts|keep|body|Bearer|pip):|token|词元")


@pytest.mark.parametrize(
    ("variables", "headers", "expected"),
    [
        ({}, {}, "en"),
        ({"LANG": "zh_CN.UTF-8"}, {}, "zh"),
        ({"LANG": "zh_CN.UTF-8"}, {"accept-language": "fr"}, "zh"),
        ({"LANG": "zh_CN.UTF-8"}, {"accept-language": "en-GB,zh;q=0.9"}, "en"),
        ({}, {"accept-language": "fr, en;q=0.5, zh-Hant-TW;q=0.8"}, "zh"),
        ({}, {"accept-language": "zh;q=0, zh-CN;q=high,;"}, "en"),
        ({"ZHAIYAO_LANG": "en"}, {"accept-language": "zh-CN"}, "en"),
        ({"ZHAIYAO_LANG": "en"}, {"cookie": f"{COOKIE}=zh"}, "zh"),
        ({"ZHAIYAO_LANG": "zh"}, {"cookie": f"{COOKIE}=fr"}, "zh"),
        ({}, {"cookie": f"{COOKIE}=en", PAGE_HEADER: "zh"}, "zh"),
    ],
)
def test_which_language_wins(lead_address, monkeypatch, variables, headers, expected):
    for name in "ZHAIYAO_LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG":
        monkeypatch.setenv(name, ({"LANG": "C"} | variables).get(name, ""))
    assert f'<html lang="{expected}">' in get(lead_address, "/", headers=headers).text
    error = post(lead_address, {"texts": 1}, headers=headers).json()["error"]
    assert (bool(CHINESE.search(error["message"])), error["param"]) == (expected == "zh", "texts")


@pytest.mark.slow
def test_requests_in_one_batch_keep_their_own_languages(serving, caplog):
    def ask(text, language):
        body = {"texts": [text], "keep": ["77mg"], "details": True}
        return pool.submit(post, address, body, headers={PAGE_HEADER: language})

    blocking = BlockingLead()
    with serving(blocking) as address, ThreadPoolExecutor(3) as pool:
        ask("First.", "en")
        assert blocking.entered.wait(30)
        waiting = [ask("One.", "zh"), ask("Two.", "en")]
        wait_for_queue(address, 2)
        blocking.go.set()
        for response, is_chinese in zip(waiting, (True, False), strict=True):
            answer = response.result().json()
            messages = (
                answer["warnings"][0]["message"],
                *answer["details"][0]["outputs"][0]["review"],
            )
            assert [bool(CHINESE.search(text)) for text in messages] == [is_chinese] * 2
        assert blocking.sizes == [1, 2]
        assert CHINESE.search(ask("a secret fault", "zh").result().json()["error"]["message"])
    assert "A request failed" in caplog.text  # the log is in the server's language


def bad_uploads():
    """Yield (the file's name, its bytes, the query)."""
    table = b"id,text,note\n1,One. Two.,\n2,Three. Four.,\n"
    save_xlsx("a.xlsx", A=[["text"], ["One."]], B=[["text"], ["Two."]])
    save_xlsx("formula.xlsx", A=[["text"], ["=1+1"]])
    save_xlsx("empty.xlsx", A=[])
    book = Path("a.xlsx").read_bytes()
    for name in "a.xlsx", "formula.xlsx", "empty.xlsx":
        yield name, Path(name).read_bytes(), {}
    for query in {"sheet": "C"}, {"sheet": "A", "header_row": 9}, {"sheet": "A", "source": 7}:
        yield "a.xlsx", book, query
    for name, data in {
        "a.csv": b"",
        "header.csv": b"id,text\n",
        "a.xlsx": book[:200],
        "a.xls": b"\xd0\xcf\x11\xe0" + bytes(600),
        "a.pdf": b"%PDF-1.7\n" + bytes(range(256)),
        "a.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
        "a.parquet": b"PAR1" + bytes(40),
        "a.json": b'[{"text": "One."}, {',
        "a.jsonl": b'{"text": "One."}\n{"text": \n',
        "a.csv.gz": gzip.compress(table)[:25],
        "mixed.csv": "text\n北门的路灯不亮。\n".encode() * 9 + b"\xff\xfe\x81\n",
        "unclear.csv": b"a,b\n1,2\n3,4\n",
        "long.txt": b"One.\n" * (MAX_TABLE_ROWS + 1),
        "a" * 300 + ".csv": table,
    }.items():
        yield name, data, {}
    for query in (
        {"source": 3},
        {"source": 9},
        {"source": list(range(1, 40))},
        {"sheet": "A"},
        {"encoding": "utf-16"},
        {"encoding": "no such"},
        {"header_row": 0},
        {"header_row": 30},
        {"max_length": 5000},
        {"min_length": 9, "max_length": 3},
        {"keep": list("abcdefghi")},
    ):
        yield "a.csv", table, query
    yield "a.csv", "text\n北门的路灯不亮。\n".encode("gbk"), {"encoding": "utf-8"}
    yield "a.jsonl", b'{"text": "One."}\n', {"header_row": 4}


BAD_TEXTS = [
    {"texts": ["a" * 100_001]},
    {"texts": ["a" * MAX_BODY]},
    {"texts": None},
    {"min_length": 2000},
    {"max_length": 0},
    {"max_length": 1.5},
    {"min_length": -1},
    {"min_length": 9, "max_length": 3},
    {"keep": list("abcdefghi")},
    {"from_a_newer_page": True},
]


@pytest.mark.slow
@pytest.mark.parametrize("language", ["en", "zh"])
def test_an_error_for_the_page_names_no_flag_or_field(serving, language):
    page = {PAGE_HEADER: language}
    headers = page | {"authorization": f"Bearer {KEY}"}
    with serving("lead", key=KEY) as address:
        responses = [
            post(address, {"texts": ["One."]}, headers=page),
            get(address, "/", headers=page | {"host": "other.example"}),
            get(address, "/nothing", headers=headers),
            *(post(address, {"texts": ["One."]} | body, headers=headers) for body in BAD_TEXTS),
        ]
        for name, data, query in bad_uploads():
            upload = {"content": data, "params": {"name": name} | query, "headers": headers}
            responses.append(post(address, None, "/v1/tables/predict", **upload))
    wrong = []
    for response in responses:
        message = json.loads(response.text.splitlines()[-1]).get("error", {}).get("message")
        is_right = message and bool(CHINESE.search(message)) == (language == "zh")
        if not is_right or response.status_code >= 500 or JARGON.search(message):
            wrong.append((str(response.url)[-60:], message))
    assert not wrong
