"""Time a model's server on loopback against the model itself, and exit 1 if it misses a target.

The clients run on the same cores as the server, so they are as light as can be.
"""

import argparse
import asyncio
import json
import re
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from urllib.request import urlopen

import numpy as np
from processes import Finding, launch, report
from runs import pairs_of
from timed import seconds_of

import zhaiyao

CLIENTS, SHARE, OVERHEAD_MS, GROWTH = 32, 0.7, 5, 1.05


async def client(port: int, texts: Iterator[str], seconds: list[float]) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = b"POST /v1/predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    for text in texts:
        body, began = json.dumps({"texts": [text]}).encode(), time.perf_counter()
        writer.write(b"%sContent-Length: %d\r\n\r\n%s" % (head, len(body), body))
        answer = await reader.readuntil(b"\r\n\r\n")
        assert answer.startswith(b"HTTP/1.1 200"), answer
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", answer)[1]))
        seconds.append(time.perf_counter() - began)
    writer.close()


def ask(port: int, texts: list[str], clients: int) -> tuple[float, np.ndarray]:
    """Return the rows a second, and each request's milliseconds."""
    shared, seconds = iter(texts), []

    async def together() -> None:
        await asyncio.gather(*(client(port, shared, seconds) for _ in range(clients)))

    return len(texts) / seconds_of(lambda: asyncio.run(together())), 1000 * np.array(seconds)


def megabytes(port: int) -> float:
    with urlopen(f"http://127.0.0.1:{port}/metrics") as page:
        return float(re.search(rb"\nprocess_resident_memory_bytes (\S+)", page.read())[1]) / 1e6


def percentiles(milliseconds: np.ndarray) -> str:
    return "p50 {:.1f} ms, p99 {:.1f} ms".format(*np.percentile(milliseconds, [50, 99]))


def findings(folder: str, port: int, texts: list[str], requests: int) -> Iterator[Finding]:
    model, many = zhaiyao.load(folder, "cpu"), list(islice(cycle(texts), 2100))
    ask(port, texts, CLIENTS)  # both warm up
    model.predict(texts)

    own, served = [], []
    for start in range(0, 200, 20):  # by turns
        some = texts[start : start + 20]
        own += [1000 * seconds_of(partial(model.predict, [text])) for text in some]
        served += list(ask(port, some, 1)[1])
    extra = np.median(np.subtract(served, own))
    yield Finding(
        f"one client: {percentiles(served)}, {extra:.1f} ms beyond the model", extra <= OVERHEAD_MS
    )

    bulk, (rate, waits) = (
        len(many) / seconds_of(lambda: model.predict(many)),
        ask(port, many, CLIENTS),
    )
    yield Finding(
        f"{CLIENTS} clients: {rate:.0f} rows/s, {rate / bulk:.0%} of predict's {bulk:.0f}; "
        + percentiles(waits),
        rate >= SHARE * bulk,
    )
    if requests:
        sizes = [megabytes(port)]
        for _ in range(4):
            ask(port, list(islice(cycle(texts), requests // 4)), CLIENTS)
            sizes.append(megabytes(port))
        listed = ", ".join(f"{size:.0f}" for size in sizes)
        text = f"memory over {requests:,} more requests: {listed} MB"
        yield Finding(text, sizes[-1] <= GROWTH * sizes[0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a model of csl, exported or not")
    parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
    parser.add_argument("--requests", type=int, default=20_000, help="for the memory")
    options = parser.parse_args()
    texts = [source for source, _ in pairs_of(options.data / "csl", "test")]
    words = "serve", options.model, "--port", 0, "--device", "cpu"
    with launch(sys.executable, "-m", "zhaiyao", *words) as server:
        try:
            port = int(re.search(r":(\d+)\.", server.stdout.readline())[1])
            return report(findings(options.model, port, texts, options.requests))
        finally:
            server.terminate()


if __name__ == "__main__":
    sys.exit(main())
