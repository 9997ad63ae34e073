"""Each way in which a service fails."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from email.utils import formatdate

import pytest

import zhaiyao
from tests.helpers.chat_server import HANG_UP, PROBE, Response, completion, error, first_clause
from zhaiyao import InputError

ROWS = [f"{n}号楼的电梯坏了，已经三天没有人来修。" for n in range(1, 9)]
SUMMARIES = [row.split("，")[0] for row in ROWS]
EXAMPLES = [(f"{n}栋的路灯不亮，晚上走路不安全。" * 5, f"{n}栋路灯不亮") for n in range(1, 7)]


def for_second_row(response):
    return lambda request: response if request.text == ROWS[1] else first_clause(request)


def at_first(*responses):
    queue = list(responses)
    return lambda request: queue.pop(0) if queue else first_clause(request)


def test_requests_overlap_up_to_the_concurrency(server, llm):
    together, running, peaks = threading.Barrier(4), [], []

    def respond(request):
        running.append(request.text)
        peaks.append(len(running))
        together.wait(20)
        running.remove(request.text)
        return first_clause(request)

    server.respond = respond
    assert llm(concurrency=4).predict(ROWS) == SUMMARIES
    assert max(peaks) == 4


@pytest.mark.parametrize(
    "fault",
    [
        error(429),
        error(429, headers={"Retry-After": "nan"}),
        error(429, headers={"Retry-After": formatdate(0, usegmt=True)}),
        error(500),
        error(503, "Loading model"),
        Response(502, b"<html>Bad Gateway</html>"),
        Response(200, b'{"choices": [{"mess'),
        Response(200, {"choices": []}),
        completion(7),
        completion("1号", "insufficient_system_resource"),
        HANG_UP,
    ],
)
def test_a_passing_fault_is_retried(server, llm, fault):
    server.respond = at_first(fault, fault)
    assert llm().predict(ROWS[:1]) == SUMMARIES[:1]
    assert len(server.requests) == 3


def test_retry_after_is_waited_for(server, llm):
    times, respond = [], at_first(error(429, headers={"Retry-After": "0.2"}))
    server.respond = lambda request: (times.append(time.monotonic()), respond(request))[1]
    assert llm().predict(ROWS[:1]) == SUMMARIES[:1]
    assert times[1] - times[0] >= 0.2


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (error(401), "does not accept the API key"),
        (error(403), "does not accept the API key"),
        (error(402, "Insufficient Balance"), "no credit"),
        (error(429, type="insufficient_quota"), "no credit"),
        (error(404, "model 'qwen3:8b' not found"), "There is no model qwen3:8b at http"),
        (error(429, headers={"Retry-After": "3600"}), "limiting the rate"),
        (error(429, headers={"Retry-After": formatdate(4e9, usegmt=True)}), "limiting the rate"),
    ],
)
def test_a_fault_that_no_row_would_escape_stops_at_once(server, llm, fault, message):
    server.respond = lambda request: fault
    with pytest.raises(InputError, match=message):
        llm(concurrency=1).predict(ROWS)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "fault", [error(500), error(400, "Model Not Exist"), Response(200, b"<html></html>"), HANG_UP]
)
def test_a_broken_service_is_not_sent_every_row(server, llm, fault):
    server.respond = lambda request: fault
    with pytest.raises(InputError, match=server.host):
        llm(concurrency=1).predict(ROWS)
    assert set(server.texts) == {ROWS[0]}


def test_a_dead_server(llm):
    with socket.socket() as unheard:  # bound, so that no other program has the port
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"Cannot reach 127\.0\.0\.1"):
            llm(llm_url=f"http://127.0.0.1:{unheard.getsockname()[1]}/v1").predict(ROWS)


@pytest.mark.parametrize(
    ("response", "reason", "is_sent_again"),
    [
        (error(500), "the request failed", True),
        (error(400), "the request failed", True),
        (error(429), "the request failed", True),
        (HANG_UP, "the request failed", True),
        (error(400, code="context_length_exceeded"), "too long for the model", True),
        (completion("2号楼的电", "length"), "the reply was cut off", False),
        (completion(None, "content_filter"), "the model refused", False),
        (completion(None, refusal="No."), "the model refused", False),
        (error(400, code="data_inspection_failed"), "the model refused", False),
        ("抱歉，我无法处理这个请求。", "the model refused", False),
        (completion(None, reasoning_content="嗯"), "the reply was empty", False),
    ],
)
def test_a_row_that_fails_is_named_and_left_blank(
    server, llm, caplog, response, reason, is_sent_again
):
    server.respond = for_second_row(response)
    outputs = llm().predict(ROWS[:3])
    assert (outputs, outputs[1].reasons) == ([SUMMARIES[0], "", SUMMARIES[2]], [reason])
    assert f"({reason}): row 2." in caplog.text
    server.respond, server.requests = first_clause, []
    llm().predict(ROWS[:3])
    assert server.texts == [ROWS[1]] * is_sent_again


@pytest.mark.slow
def test_a_row_that_times_out_is_sent_only_twice(server, llm):
    def respond(request):
        server.closing.wait(30 if request.text == ROWS[1] else 0)
        return first_clause(request)

    server.respond = respond
    first, second = llm(llm_timeout=1).predict(ROWS[:2])
    assert (first, second.reasons) == (SUMMARIES[0], ["no reply in time"])
    assert server.texts.count(ROWS[1]) == 2
    assert server.requests[-1].text == PROBE


@pytest.mark.parametrize(
    "fault",
    [
        error(400, "request exceeds the available context size", type="exceed_context_size_error"),
        error(400, "This model's maximum context length is 4096 tokens. Lower max_tokens."),
        error(400, "Range of input length should be [1, 8192]"),
        Response(413, b""),
    ],
)
def test_a_prompt_that_is_too_long_loses_examples_and_then_text(server, llm, fault):
    def respond(request):
        size = sum(len(message["content"]) for message in request.body["messages"])
        return fault if size > 300 else first_clause(request)

    server.respond = respond
    model = llm(examples=EXAMPLES)
    (short,) = model.predict(ROWS[:1])
    assert (short, short.reasons) == (SUMMARIES[0], [])
    assert [len(request.examples) for request in server.requests] == [4, 1]
    for _ in range(2):  # the second time from the cache
        (long,) = model.predict([ROWS[1] * 30])
        assert (long, long.reasons) == (SUMMARIES[1], ["source was cut"])


def test_parameters_that_a_reasoning_model_rejects_are_not_sent_again(server, llm):
    def respond(request):
        if "max_tokens" in request.body:
            return error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if "temperature" in request.body:
            return error(400, "'temperature' does not support 0 with this model.")
        return first_clause(request)

    server.respond = respond
    assert llm(concurrency=1).predict(ROWS[:3]) == SUMMARIES[:3]
    assert len(server.requests) == 5
    assert "max_completion_tokens" in server.requests[-1].body


def test_no_row_is_paid_for_twice(server, llm, cache_folder):
    assert llm().predict([*ROWS[:2], ROWS[0], None]) == [*SUMMARIES[:2], SUMMARIES[0], ""]
    assert llm().predict(ROWS[:3]) == SUMMARIES[:3]
    assert sorted(server.texts) == ROWS[:3]
    if os.name == "posix":
        assert not any(path.stat().st_mode & 0o077 for path in cache_folder.glob("answers-*"))
    assert zhaiyao.cache().size > 0 == zhaiyao.cache(clear=True).size
    llm().predict(ROWS[:1])
    assert len(server.texts) == 4


def test_another_instruction_or_seed_asks_again(server, llm):
    llm().predict(ROWS[:1])
    llm().predict(ROWS[:1], seed=1)
    llm(instruction="写一个标题").predict(ROWS[:1])
    assert len(server.texts) == 3


def test_a_damaged_answer_is_asked_for_again(server, llm, cache_folder):
    llm().predict(ROWS[:1])
    (file,) = (path for path in cache_folder.glob("answers-*/*") if not path.suffix)
    file.write_bytes(file.read_bytes()[:9])
    assert llm().predict(ROWS[:1]) == SUMMARIES[:1]


def test_with_the_cache_off_nothing_is_kept(llm, cache_folder, monkeypatch, caplog):
    monkeypatch.setenv("ZHAIYAO_CACHE_GB", "0")
    assert llm().predict(ROWS[:1]) == SUMMARIES[:1]
    assert not cache_folder.exists()
    assert "would send them again" in caplog.text


def test_replies_on_their_way_at_an_interrupt_are_kept(server, llm):
    together, interrupted = threading.Barrier(3), threading.Event()

    def respond(request):
        if request.text in ROWS[:3]:
            together.wait(20)
        if request.text != ROWS[0]:
            interrupted.wait(20)
            time.sleep(0.05)
        return first_clause(request)

    def interrupt(event):
        interrupted.set()
        raise KeyboardInterrupt

    server.respond = respond
    with pytest.raises(KeyboardInterrupt):
        zhaiyao.predict(llm(concurrency=3), ROWS, "out.csv", on_progress=interrupt)
    assert 3 <= len(server.texts) < len(ROWS)
    assert llm().predict(ROWS) == SUMMARIES
    assert sorted(server.texts) == ROWS


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_answers_survive_the_end_of_the_process(server, run, save_csv, name):
    def respond(request):
        if request.text == ROWS[3]:
            process.send_signal(signal.Signals[name])
            time.sleep(0.5)
        return first_clause(request)

    server.respond = respond
    save_csv("in.csv", [["正文"], *zip(ROWS)])
    command = "predict", "llm:x", "in.csv", "--out", "out.csv", "--concurrency", "1"
    command += "--llm-url", server.url
    process = subprocess.Popen([sys.executable, "-m", "zhaiyao", *command])
    assert process.wait(120) in (-9, 130)
    server.respond = first_clause
    assert run(*command).status == 0
    assert sorted(server.texts) == sorted(ROWS + ROWS[3:4] * (name == "SIGKILL"))
