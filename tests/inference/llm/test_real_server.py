"""A real chat model behind `transformers serve`. The first run downloads 270 MB."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import zhaiyao

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = "config.json generation_config.json tokenizer.json tokenizer_config.json model.safetensors"
EXAMPLES = [
    ("The lift in block A has been broken since Monday, and nobody has come.", "Broken lift"),
    ("The street lamp outside our gate is dark, so it is unsafe at night.", "Dark street lamp"),
    ("The roof of the school leaks whenever it rains, and the floor is wet.", "Leaking roof"),
]
ROWS = ["The water pump in our building is broken, and we have had no water since Friday."]


@pytest.fixture
def folder():
    pytest.importorskip("accelerate", reason="`transformers serve` needs it")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        paths = [
            try_to_load_from_cache(MODEL, name) or hf_hub_download(MODEL, name)
            for name in FILES.split()
        ]
    except Exception as error:  # the hub's client has many kinds
        pytest.skip(f"{MODEL} cannot be downloaded: {error}")
    return str(Path(paths[0]).parent)


@pytest.fixture
def url(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = sys.executable, "-m", "transformers.cli.transformers", "serve", folder
    options = "--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"
    with subprocess.Popen([*command, *options], env=os.environ | {"HF_HUB_OFFLINE": "1"}) as server:
        try:
            deadline = time.monotonic() + 300
            while not is_listening(port):
                assert server.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.slow
def test_a_real_model_summarizes_in_the_style_of_the_examples(folder, url):
    model = zhaiyao.load(f"llm:{folder}", llm_url=url, examples=EXAMPLES)
    (summary,) = model.predict(ROWS)
    assert "water" in summary.lower() or "pump" in summary.lower()
    assert len(summary) < len(ROWS[0])
