"""`compare` and `serve` with a large language model."""

from pathlib import Path

import httpx
import pytest

import zhaiyao

pytestmark = pytest.mark.slow


def test_compare_gives_examples_and_keeps_the_password_out_of_its_report(server, pairs):
    url = server.url.replace("//", "//me:secret@")
    compared = zhaiyao.compare("lead", "llm:m", data=pairs[:12], llm_url=url, report="r.html")
    assert sorted(server.texts) == sorted(source for source, _ in pairs[:12])
    assert all(request.examples for request in server.requests)
    assert compared.examples[0].predictions[1] == pairs[0][0].split("，")[0]
    assert "secret" not in Path("r.html").read_text("utf-8")


def test_serve_passes_texts_on(llm, serving):
    with serving(llm()) as address:
        answer = httpx.post(f"{address}/v1/predict", json={"texts": ["路灯不亮，请来修理。"]})
    assert answer.json()["predictions"] == ["路灯不亮"]
