"""Where rows go, and where keys never do."""

import base64
from pathlib import Path

import pytest

import zhaiyao
from tests.helpers.chat_server import chat_server, error
from zhaiyao import InputError
from zhaiyao.inference.jobs import DecodeJob
from zhaiyao.inference.llm.options import Endpoint, LLMOptions

ROW = "三号楼的电梯坏了，已经三天没有人来修。"
KEY = "sk-a1b2c3d4e5f6"


@pytest.mark.parametrize("variable", [None, "", " "])
def test_there_is_no_default_address(monkeypatch, variable):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    if variable is not None:
        monkeypatch.setenv("OPENAI_BASE_URL", variable)
    with pytest.raises(InputError, match="--llm-url"):
        zhaiyao.load("llm:gpt-4o")


@pytest.mark.parametrize(
    "url",
    [
        "localhost:11434",
        "ftp://me:hunter2@localhost/v1",
        "http://",
        "http://me:hunter2/x@localhost/v1",
        "http://me:12/hunter2@localhost/v1",
        "http://[hunter2/v1",
        "http://local host/v1",
        "http://a..b/v1",
    ],
)
def test_a_bad_address_is_refused_and_not_quoted(url):
    with pytest.raises(InputError, match="must be a URL") as caught:
        Endpoint.of(LLMOptions(url))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "base", "is_local"),
    [
        ("http://localhost:11434/v1/", "http://localhost:11434/v1", True),
        ("http://[::1]:8080/v1/chat/completions", "http://[::1]:8080/v1", True),
        ("https://me:pw@localhost.example/v1?key=k", "https://localhost.example/v1", False),
    ],
)
def test_an_address_is_parsed(url, base, is_local):
    endpoint = Endpoint.of(LLMOptions(url))
    assert (endpoint.url, endpoint.is_local) == (base, is_local)


def test_the_flag_overrides_the_variable_and_no_proxy_sees_the_rows(server, llm, monkeypatch):
    with chat_server() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        for name in "http_proxy", "all_proxy", "HTTP_PROXY", "ALL_PROXY":
            monkeypatch.setenv(name, f"http://{other.host}")
        monkeypatch.setenv("no_proxy", "")
        llm().predict([ROW])
        assert (server.texts, other.texts) == ([ROW], [])
        zhaiyao.load("llm:x").predict([ROW])
        assert [request.path for request in other.requests] == ["/v1/chat/completions"]


def test_a_redirect_is_not_followed(server, llm):
    with chat_server() as other:
        server.respond = lambda _: error(307, headers={"Location": f"{other.url}/chat/completions"})
        with pytest.raises(InputError, match="redirects"):
            llm().predict([ROW])
        assert not other.requests


def test_only_the_key_is_taken_from_the_environment(server, llm, monkeypatch):
    for name in "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY":
        monkeypatch.setenv(name, "private")
    llm().predict([ROW])
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    llm().predict([ROW * 2])
    first, second = (request.headers for request in server.requests)
    assert (first["Authorization"], second["Authorization"]) == (None, f"Bearer {KEY}")
    assert "private" not in f"{first}{second}"


@pytest.mark.parametrize("status", [401, 404, 500])
def test_an_error_never_shows_the_key(server, llm, status):
    server.respond = lambda request: error(status, f"Bad: {request.headers['Authorization']}")
    with pytest.raises(InputError) as caught:
        llm(llm_key=KEY).predict([ROW])
    assert KEY not in str(caught.value)
    assert ("Bad: Bearer ***" in str(caught.value)) == (status != 401)


def test_no_file_or_message_has_a_secret(server, run, save_csv, pairs, monkeypatch, cache_folder):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    url = f"http://me:hunter2@{server.host}/v1?token=t0ken"
    save_csv("test.csv", [("正文", "摘要"), *pairs[:5]])
    outcome = run("evaluate", "llm:x", "test.csv", "--llm-url", url, "--report", "report.html")
    request = server.requests[0]
    assert request.path.endswith("?token=t0ken")
    assert request.headers["Authorization"] == f"Basic {base64.b64encode(b'me:hunter2').decode()}"
    files = [path for root in (Path(), cache_folder) for path in root.rglob("*") if path.is_file()]
    written = outcome.out + outcome.err + "".join(path.read_text("utf-8") for path in files)
    assert server.url in written
    assert not any(secret in written for secret in (KEY, "hunter2", "t0ken"))


def test_it_says_what_will_be_sent_before_sending(server, llm, pairs, caplog):
    said = []
    server.respond = lambda request: (said.append(caplog.text), "摘要内容")[1]
    model, jobs = llm(examples=pairs[:3]), [DecodeJob(1, ROW), DecodeJob(2, ROW * 2)]
    sending = model.sending(jobs, model.decoding)
    assert not server.requests
    model.predict([job.text for job in jobs])
    assert f"{server.host}: 2 rows, and as examples 3 rows" in said[0]
    characters = sum(len(m["content"]) for r in server.requests for m in r.body["messages"])
    assert characters / 2 < sending.tokens < characters
    again = model.sending(jobs, model.decoding)
    assert (again.rows, again.tokens, again.answered) == (0, 0, 2)


def test_it_says_when_rows_would_leave_unencrypted():
    model = zhaiyao.load("llm:x", llm_url="http://gpu.example:8000/v1")
    assert "unencrypted" in str(model.sending([DecodeJob(1, ROW)], model.decoding))


def test_predict_sends_no_other_column(server, run, save_csv):
    save_csv("in.csv", [("正文", "摘要"), (ROW, "机密"), (ROW * 2, "机密")])
    assert run("predict", "llm:x", "in.csv", "--llm-url", server.url).status == 0
    assert [request.examples for request in server.requests] == [[], []]
