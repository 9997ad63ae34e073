import base64
import gzip
import io
import json
import logging
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import openai
import openpyxl
import pytest

import zhaiyao
from tests.helpers.tables import save_xlsx
from zhaiyao.inference.extractive import Lead
from zhaiyao.server.schemas import MAX_BODY, MAX_QUEUED, MAX_TEXTS, MAX_UNPACKED

KEY = "a-key-for-the-tests"


class BlockingLead(Lead):
    """Blocks until `go` is set, and raises an error for one text."""

    def __init__(self):
        super().__init__()
        self.entered, self.go, self.sizes = threading.Event(), threading.Event(), []

    def decode_batches(self, jobs, n, settings):
        self.entered.set()
        assert self.go.wait(30)
        self.sizes.append(len(jobs))
        if any(job.text == "a secret fault" for job in jobs):
            raise KeyError("a secret fault")
        return super().decode_batches(jobs, n, settings)


def post(address, body, path="/v1/predict", **options):
    return httpx.post(address + path, json=body, timeout=60, trust_env=False, **options)


def get(address, path, **options):
    return httpx.get(address + path, trust_env=False, **options)


def wait_for_queue(address, rows):
    for _ in range(600):
        if f"zhaiyao_queued_rows {rows}.0" in get(address, "/metrics").text:
            return
        time.sleep(0.02)
    pytest.fail(f"{rows} rows never waited")


@pytest.mark.slow
def test_concurrent_requests_give_the_commands_text(address, folder, new_pairs, run):
    texts = [source for source, _ in new_pairs[:24]]
    flags = [word for text in texts for word in ("--text", text)]
    wanted = [run("predict", folder, *flags, "--beam", beam).out.splitlines() for beam in (1, 3)]
    bodies = [{"texts": [text], "beam": beam} for beam in (1, 3) for text in texts]
    with ThreadPoolExecutor(12) as pool:
        found = [r.json() for r in pool.map(lambda body: post(address, body), bodies)]
    assert found == [{"predictions": [line]} for lines in wanted for line in lines]


def test_blank_rows_stay_blank_and_odd_text_does_no_harm(address):
    first, blank, last = post(address, {"texts": ["甲", " ", "乙"]}).json()["predictions"]
    assert (bool(first), blank, bool(last)) == (True, "", True)
    assert post(address, {"texts": []}).json() == {"predictions": []}
    odd = json.dumps({"texts": ["\ud800甲\0", None], "trace": True})
    headers = {"content-type": "application/json"}
    assert post(address, None, content=odd, headers=headers).status_code == 200


@pytest.mark.slow
def test_details_and_traces(address, model, new_pairs):
    text = f"𠮷{new_pairs[0][0]}"
    body = {"texts": [text], "n_best": 2, "trace": True, "keep": ["X9"]}
    (details,) = post(address, body).json()["details"]
    wanted = model.predict_n_best([text], 2, keep=["X9"])[0]
    assert [output["text"] for output in details["outputs"]] == wanted
    best = details["outputs"][0]
    assert "".join(part["text"] for part in best["parts"]) == best["text"]
    assert "".join(p["text"] for p in best["parts"] if p["not_in_source"]).endswith("X9")
    copied = [part for part in best["parts"] if part["copied"]]
    assert copied
    assert all(text[a:b] == part["text"] for part in copied for a, b, _ in part["links"])
    assert post(address, body | {"max_length": 1}).json()["unmet"] == [0]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ({"texts": ["甲"] * (MAX_TEXTS + 1)}, "at most 256"),
        ({"texts": ["a" * 100_001]}, "at most 100000"),
        ({"texts": ["甲"], "beam": 17}, "beam: .* 16"),
        ({"texts": ["甲"], "beam": 0}, "beam cannot be 0"),
        ({"texts": ["甲"], "beam": 2, "temperature": 1}, "not both"),
        ({"texts": ["甲"], "model": "runs/other"}, "model: there is no such field"),
        ({"texts": ["甲"] * 5, "trace": True}, "traced"),
        ({"texts": "甲"}, "must be a list"),
        (None, "JSON object"),
    ],
)
def test_a_bad_request_gets_the_reason(address, body, reason):
    response = post(address, body)
    assert response.status_code == 422
    assert re.search(reason, response.json()["error"]["message"])


def test_a_large_body_is_refused_whether_or_not_it_says_its_size(address):
    headers = {"content-type": "application/json"}
    for content in b" " * (MAX_BODY + 1), iter([b" " * MAX_BODY, b" "]):
        assert post(address, None, content=content, headers=headers).status_code == 413


@pytest.mark.slow
def test_waiting_requests_share_a_batch_and_a_failing_one_harms_no_other(serving, caplog):
    blocking, texts = BlockingLead(), ["One. More.", "a secret fault", "Two. More."]
    with caplog.at_level(logging.INFO), serving(blocking) as address, ThreadPoolExecutor(4) as pool:
        first = pool.submit(post, address, {"texts": ["First."]})
        assert blocking.entered.wait(30)
        others = [pool.submit(post, address, {"texts": [text]}) for text in texts]
        wait_for_queue(address, 3)
        blocking.go.set()
        one, failed, two = (other.result() for other in others)
        assert [r.json()["predictions"] for r in (first.result(), one, two)] == [
            ["First."],
            ["One."],
            ["Two."],
        ]
        assert failed.status_code == 500
        assert 'route="/v1/predict",status="500"} 1.0' in get(address, "/metrics").text
    assert blocking.sizes[:2] == [1, 3]
    assert "KeyError" in caplog.text
    assert "secret" not in caplog.text + failed.text


@pytest.mark.slow
def test_a_full_queue_refuses_and_a_dropped_connection_harms_no_other(serving):
    blocking, body = BlockingLead(), {"texts": ["Go."] * MAX_TEXTS}
    with serving(blocking) as address, ThreadPoolExecutor(9) as pool:
        with pytest.raises(httpx.ReadTimeout):
            httpx.post(f"{address}/v1/predict", json=body, timeout=0.5, trust_env=False)
        assert blocking.entered.wait(30)
        with socket.create_connection(("127.0.0.1", httpx.URL(address).port)) as half:
            half.sendall(
                b"POST /v1/predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"
            )
        waiting = [pool.submit(post, address, body) for _ in range(MAX_QUEUED // MAX_TEXTS)]
        wait_for_queue(address, MAX_QUEUED)
        refused = post(address, {"texts": ["More."]})
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        blocking.go.set()
        assert all(each.result().json()["predictions"] == body["texts"] for each in waiting)


def test_host_and_origin_are_checked(serving):
    with serving("lead", hosts=["Notes.example"]) as address:
        for headers, status in [
            ({"host": "other.example"}, 400),
            ({"host": "localhost.other.example"}, 400),
            ({"host": "["}, 400),
            ({"origin": "http://other.example"}, 403),
            ({"origin": "http://127.0.0.1:1"}, 403),
            ({"origin": "null"}, 403),
            ({"origin": address}, 200),
            ({"host": "localhost:8000"}, 200),
            ({"host": "notes.example", "origin": "https://notes.example"}, 200),
        ]:
            assert post(address, {"texts": ["A."]}, headers=headers).status_code == status, headers


@pytest.mark.slow
def test_a_key_guards_all_but_the_page_and_the_health(serving):
    with serving("lead", key=KEY) as address:
        assert {get(address, path).status_code for path in ("/", "/page/page.js", "/health")} == {
            200
        }
        for path in "/metrics", "/openapi.json", "/v1/models", "/v1/model":
            given = [
                {},
                {"authorization": "Bearer 错".encode()},
                {"authorization": f"Bearer {KEY}"},
            ]
            assert [get(address, path, headers=h).status_code for h in given] == [401, 401, 200]
        assert post(address, {"texts": ["A."]}).status_code == 401


def test_the_command_refuses_an_open_address_a_weak_key_and_a_taken_port(run, monkeypatch):
    monkeypatch.delenv("ZHAIYAO_API_KEY", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for flags, reason in [
            (["--host", "0.0.0.0"], "needs a key"),
            (["--api-key", "123"], "12 or more"),
            (["--port", taken.getsockname()[1]], "Cannot listen"),
        ]:
            status, _, err = run("serve", "lead", *flags)
            assert (status, reason in err) == (2, True)


def test_openais_client(address, model, new_pairs):
    client = openai.OpenAI(base_url=f"{address}/v1", api_key="none", max_retries=0)
    text = new_pairs[0][0]
    (card,), (wanted,) = client.models.list(), model.predict([text])
    assert card.id == "model"
    asked = {"model": card.id, "temperature": 1.5, "max_tokens": 4096}
    system = {"role": "system", "content": "Summarize."}
    chat = client.chat.completions.create
    answer = chat(messages=[system, {"role": "user", "content": text}], **asked)
    assert answer.choices[0].message.content == wanted
    parts = [{"role": "user", "content": [{"type": "text", "text": text}]}]
    chunks = chat(messages=parts, stream=True, **asked)
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == wanted
    assert len(chat(messages=parts, model="any", max_tokens=3).choices[0].message.content) <= 3
    with pytest.raises(openai.BadRequestError, match="role user"):
        chat(messages=[system], **asked)


def test_a_language_model_chats_with_its_continuation_alone(serving, pairs):
    small = {"embedding": 8, "decoder": 8, "valid_rows": 8}
    model = zhaiyao.train([text for text, _ in pairs[:60]], task="lm", steps=2, settings=small)
    with serving(model) as address:
        body = {"messages": [{"role": "user", "content": "患者"}], "seed": 3, "max_tokens": 5}
        (choice,) = post(address, body, "/v1/chat/completions").json()["choices"]
    assert [f"患者{choice['message']['content']}"] == model.generate("患者", seed=3, max_length=5)


@pytest.mark.slow
def test_a_workbook_comes_back_with_its_predictions(address, model, new_pairs):
    texts = [source for source, _ in new_pairs[:140]]
    save_xlsx("a.xlsx", 说明=[["备注"], ["勿改"]], 数据=[["编号", "记录"], *enumerate(texts)])
    given = {"content": Path("a.xlsx").read_bytes(), "params": {"name": "病例.xlsx"}}
    preview = post(address, None, "/v1/tables/preview", **given).json()
    assert (preview["sheet"], preview["source"], preview["rows"]) == ("数据", [2], 140)
    events = list(map(json.loads, post(address, None, "/v1/tables/predict", **given).iter_lines()))
    assert [event["done"] for event in events] == [0, 128, 140]
    book = openpyxl.load_workbook(io.BytesIO(base64.b64decode(events[-1]["file"])))
    assert (events[-1]["name"], book.sheetnames) == ("病例-done.xlsx", ["说明", "数据"])
    assert [cell.value for cell in book["数据"]["C"]] == ["prediction", *model.predict(texts)]


def test_an_uploads_name_opens_no_file(address, save_csv):
    private = save_csv("private.csv", [["text"], ["Not for callers."]])
    for name in str(private), private.name, "-":
        response = post(address, None, "/v1/tables/preview", content=b"", params={"name": name})
        assert response.status_code == 422
        assert "Not for callers" not in response.text


def test_the_routes_are_described(address):
    paths = get(address, "/openapi.json").json()["paths"]
    assert {"/v1/predict", "/v1/chat/completions", "/v1/models", "/health"} <= paths.keys()
    assert get(address, "/docs").status_code == 404


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGTERM to catch")
def test_sigterm_finishes_the_work_in_flight_and_no_text_is_logged(folder, new_pairs):
    texts = [source for source, _ in new_pairs] * 4
    data = "\n".join(["秘密列,text", *(f'1,"{text}"' for text in texts)]).encode("gbk", "replace")
    words = [sys.executable, "-m", "zhaiyao", "serve", folder, "--port", "0", "--device", "cpu"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            url = f"{address}/v1/tables/predict?name=秘密.csv"
            with httpx.stream("POST", url, content=data, timeout=60, trust_env=False) as response:
                lines = response.iter_lines()
                assert json.loads(next(lines))["done"] == 0
                server.send_signal(signal.SIGTERM)
                assert "file" in json.loads(list(lines)[-1])
            assert (server.wait(30), server.stderr.read()) == (143, "Interrupted.\n")
        finally:
            server.kill()


def chat(address, text="北门的路灯不亮。请来修理。", **fields):
    body = {"messages": [{"role": "user", "content": text}]} | fields
    return post(address, body, "/v1/chat/completions")


def upload(address, data, route="predict", **params):
    return post(address, None, f"/v1/tables/{route}", content=data, params=params)


def test_a_chat_follows_openais_specification(serving):
    def answers(**fields):
        choices = chat(address, **fields).json()["choices"]
        return [(choice["message"]["content"], choice["finish_reason"]) for choice in choices]

    with serving("lead") as address:
        assert answers(max_tokens=4) == [("北门的路", "length")]
        assert answers(max_tokens=99, n=2) == [("北门的路灯不亮。", "stop")] * 2
        assert answers(stop=["不亮"]) == [("北门的路灯", "stop")]
        for wrong in {"max_tokens": 0}, {"messages": []}, {"n": "two"}:
            refused = chat(address, **wrong)
            assert (refused.status_code, refused.json()["error"]["param"]) == (400, *wrong)
        client = openai.OpenAI(base_url=f"{address}/v1", api_key="none", max_retries=0)
        assert client.models.retrieve("lead").id == "lead"
        assert get(address, "/v1/models/other").status_code == 404
        asked = {
            "model": "lead",
            "messages": [{"role": "user", "content": "灯不亮。"}],
            "stream": True,
        }
        (plain,) = client.chat.completions.create(**asked)
        first, last = client.chat.completions.create(
            **asked, stream_options={"include_usage": True}
        )
    assert (plain.usage, first.usage, first.choices[0].delta.content) == (None, None, "灯不亮。")
    assert (last.choices, last.usage.total_tokens) == ([], 8)


def test_a_network_that_reaches_the_limit_says_so(address, new_pairs):
    ends = [chat(address, new_pairs[0][0], max_tokens=n).json()["choices"][0] for n in (2, 500)]
    assert [choice["finish_reason"] for choice in ends] == ["length", "stop"]


def test_a_continuation_is_whole_however_its_prompt_is_spaced(serving):
    model = zhaiyao.train(["the lamp is out ."] * 9, preset="lstm-lm", steps=1, valid=["the lamp"])
    with serving(model) as address:
        found = [chat(address, text, seed=1, max_tokens=4) for text in ("the lamp", "the     lamp")]
    usual, spaced = (each.json()["choices"][0]["message"]["content"] for each in found)
    assert (spaced, len(spaced.split())) == (usual, 4)


def test_warnings_reach_the_caller_by_every_route(address, new_pairs):
    short, long = new_pairs[0][0], "".join(source for source, _ in new_pairs[:30])
    options = {"keep": ["一个放不下的词"], "max_length": 3}
    texts = post(address, {"texts": [short, long]} | options).json()
    table = upload(address, f"记录\n{short}\n{long}\n".encode(), name="a.csv", **options)
    for response, first in (texts, 1), (json.loads(table.text.splitlines()[-1]), 2):
        rows = {warning["kind"]: warning["rows"] for warning in response["warnings"]}
        assert rows == {"cut source": [first + 1], "unmet": [first, first + 1]}
    assert chat(address, long).json()["warnings"][0]["kind"] == "cut source"


def test_a_number_is_a_column_position_and_the_header_row_can_be_named(serving):
    with serving("lead") as address:
        data = "说明,无\n2,1\n甲句。,乙句。\n".encode()
        last = upload(address, data, name="a.csv", source=2, header_row=2).text.splitlines()[-1]
    assert base64.b64decode(json.loads(last)["file"]).decode().split()[-1] == "甲句。,乙句。,乙句。"


@pytest.mark.slow
def test_stalled_uploads_keep_nobody_out_and_time_out(serving, monkeypatch):
    monkeypatch.setattr("zhaiyao.server.guard.READ_TIMEOUT", 1)
    start = b"POST /v1/tables/predict?name=a.csv HTTP/1.1\r\n"
    start += b"Host: localhost\r\nContent-Length: 99\r\n\r\n"
    with serving("lead") as address, ExitStack() as stack:
        place = "127.0.0.1", httpx.URL(address).port
        stalled = [stack.enter_context(socket.create_connection(place, 30)) for _ in range(20)]
        for connection in stalled:
            connection.sendall(start)
        assert '"file"' in upload(address, b"text\nOne. Two.", name="a.csv").text
        assert {connection.recv(12) for connection in stalled} == {b"HTTP/1.1 408"}


@pytest.mark.slow
def test_an_upload_that_unpacks_too_far_is_refused(address):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("xl/workbook.xml", bytes(MAX_UNPACKED + 1))
    for name, data in ("a.xlsx", packed.getvalue()), ("a.csv", gzip.compress(bytes(10**7)) * 14):
        assert "more than 128 MB" in upload(address, data, "preview", name=name).text


def test_a_small_request_passes_a_heavy_one(serving):
    class SlowAtWideBeams(BlockingLead):
        def decode_batches(self, jobs, n, settings):
            return (BlockingLead if settings.beam > 1 else Lead).decode_batches(
                self, jobs, n, settings
            )

    blocking = SlowAtWideBeams()
    with serving(blocking) as address, ThreadPoolExecutor(1) as pool:
        heavy = pool.submit(post, address, {"texts": ["Slow."] * 40, "beam": 16})
        assert blocking.entered.wait(30)
        assert post(address, {"texts": ["Quick. Yes."]}).json()["predictions"] == ["Quick."]
        blocking.go.set()
        assert heavy.result().json()["predictions"] == ["Slow."] * 40
    assert blocking.sizes == [16, 16, 8]
