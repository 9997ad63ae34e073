"""Time the workbench through its HTTP routes, as its page calls them.

`rounds` times a first round and each retraining on a corpus, and scores what they write. `large`
times paging, search and saving in a sheet of 50,000 rows. Run nothing else meanwhile.
"""

import argparse
import csv
import io
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, median

import httpx
from runs import pairs_of

import zhaiyao

REPEATS = 9


@contextmanager
def workbench() -> Iterator[httpx.Client]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "zhaiyao", "app", "--no-browser", "--projects", folder]
        with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server:
            try:
                site, key = re.search(r"(http\S+)#key=(\S+)", server.stderr.readline()).groups()
                with httpx.Client(
                    base_url=f"{site}api",
                    headers={"Authorization": f"Bearer {key}"},
                    timeout=600,
                    event_hooks={"response": [httpx.Response.raise_for_status]},
                ) as client:
                    yield client
            finally:
                server.terminate()


def add_project(client: httpx.Client, rows: list[tuple[str, str]]) -> str:
    """Drop in a sheet, and return its project's path. Row `i` of `rows` gets the id `i + 1`."""
    csv.writer(text := io.StringIO()).writerows([("正文", "摘要"), *rows])
    data = text.getvalue().encode()
    upload = client.post("files", params={"name": "a.csv"}, content=data).json()["upload"]
    for route in "preview", "check", "sheet":
        answer = client.post(f"uploads/{upload}/{route}", json={"source": [1], "target": 2})
    return f"projects/{answer.json()['project']}"


def save(client: httpx.Client, project: str, id: int, summary: str) -> None:
    row = client.get(f"{project}/rows/{id}").json()
    seen = {key: row[key] for key in ("version", "suggestion", "round")}
    client.put(f"{project}/rows/{id}", json=seen | {"summary": summary})


def wait_for(client: httpx.Client, project: str, stage: str | None = None) -> None:
    """Wait until the job is at a stage, or has ended."""
    while (job := client.get(project).json()["job"])["running"] and job["stage"] != stage:
        time.sleep(0.25)
    if job["error"]:
        sys.exit(job["error"])


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def rounds(client: httpx.Client, corpus: Path, split: str, sizes: list[int], more: int) -> None:
    """Each correction is a row's reference. The rows of `split` are never corrected."""
    train, test = pairs_of(corpus, "train"), pairs_of(corpus, split)
    random.Random(0).shuffle(train)
    rows = train[: max(sizes) + more] + test
    project = add_project(client, [(s, t * (i < sizes[0])) for i, (s, t) in enumerate(rows)])
    print("Checked rows | Until review can begin | Until all rows are written | ROUGE-L")
    for before, size in zip([sizes[0], *sizes], sizes, strict=False):
        for i in range(before, size):
            save(client, project, i + 1, rows[i][1])
        client.post(f"{project}/job", json={"sheet": 1})
        first = seconds_of(lambda: wait_for(client, project, "filling"))
        rest = seconds_of(lambda: wait_for(client, project))
        ids = range(len(rows) - len(test) + 1, len(rows) + 1)
        outputs = [client.get(f"{project}/rows/{id}").json()["text"] for id in ids]
        score = zhaiyao.rouge(outputs, [target for _, target in test]).rougeL
        print(f"{size} | {first:.0f} s | {first + rest:.0f} s | {score:.1f}", flush=True)


def large(client: httpx.Client, corpus: Path, size: int) -> None:
    """The corpus is repeated. Requests are timed while the starter writes the rows."""
    texts = [source for source, _ in pairs_of(corpus, "train")]
    rows = [(f"{i} {texts[i % len(texts)]}", "") for i in range(size)]
    print(f"{size:,} rows of {fmean(len(text) for text, _ in rows):.0f} characters on average")
    started = time.perf_counter()
    project = add_project(client, rows)
    print(f"Upload, preview, check and save | {time.perf_counter() - started:.1f} s")
    client.post(f"{project}/job", json={"sheet": 1})
    print(
        f"Until review can begin | {seconds_of(lambda: wait_for(client, project, 'filling')):.1f} s"
    )

    def find(search: str) -> list[int]:
        query = {"view": "open", "search": search}
        return client.get(f"{project}/sheets/1/ids", params=query).json()

    ids = find("")
    requests = {
        "List the rows to check": lambda: find(""),
        "Turn a page": lambda: client.get(
            f"{project}/rows", params={"ids": random.sample(ids, 20)}
        ),
        "Search for a common word": lambda: find(texts[0][:2]),
        "Search for a word that no row has": lambda: find("子虚乌有公司"),
        "Show a row and save it": lambda: save(client, project, ids.pop(), "改过的摘要"),
        "Count the rows": lambda: client.get(project),
    }
    for name, request in requests.items():
        times = [1000 * seconds_of(request) for _ in range(REPEATS)]
        print(f"{name} | median {median(times):.0f} ms, slowest {max(times):.0f} ms")
    print(f"Cancel | {1000 * seconds_of(lambda: client.delete(f'{project}/job')):.0f} ms")
    print(f"Download | {seconds_of(lambda: client.get(f'{project}/sheets/1/file')):.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["rounds", "large"])
    parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
    parser.add_argument("--corpus", default="gov_messages")
    parser.add_argument("--split", default="test")
    parser.add_argument("--checked", type=int, nargs="+", default=[30, 60, 120, 200])
    parser.add_argument("--more", type=int, default=1500, help="unlabelled rows besides the split")
    parser.add_argument("--rows", type=int, default=50_000)
    options = parser.parse_args()
    with workbench() as client:
        if options.what == "rounds":
            rounds(
                client, options.data / options.corpus, options.split, options.checked, options.more
            )
        else:
            large(client, options.data / options.corpus, options.rows)


if __name__ == "__main__":
    main()
