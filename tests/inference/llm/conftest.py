import os

import pytest

import zhaiyao
from tests.helpers.chat_server import chat_server
from zhaiyao.inference.llm import client


@pytest.fixture(autouse=True)
def no_real_service(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(client, "_FIRST_DELAY", 0.001)


@pytest.fixture
def server():
    with chat_server() as server:
        yield server


@pytest.fixture
def llm(server):
    return lambda **options: zhaiyao.load("llm:qwen3:8b", **{"llm_url": server.url} | options)
