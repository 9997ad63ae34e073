"""Time each command on one row and on many, with short texts, long ones and a large vocabulary.

Each figure is a whole process's. The same work is then timed as a Python call, with start-up and
loading left out. Many rows are a corpus's own, repeated with a number after each.
"""

import argparse
import logging
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from processes import finish
from runs import pairs_of
from timed import seconds_of

import zhaiyao
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import write_table

Rows = list[tuple[str, str]]

_PRESETS = "plain-lstm", "context-gru", "additive-gru", "dot-bilstm", "transformer"
_WORDS = 50_000
_LENGTH = {"min_length": 16, "max_length": 16}  # so that a barely trained model does usual work


def save(name: str, rows: Rows, count: int) -> str:
    many = [[f"{text} {i}", target] for i, (text, target) in enumerate(islice(cycle(rows), count))]
    write_table(Table(name, ["source", "target"], many), Path(f"{name}.csv"))
    for suffix, texts in ("a", many), ("b", many[1:] + many[:1]):
        lines = (" ".join(target.split()) for _, target in texts)
        Path(f"{name}.{suffix}").write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return name


def many_words() -> Rows:
    """Return synthetic rows, each of whose words is in two or more targets."""
    words = np.random.default_rng(0).permutation(np.arange(3 * _WORDS) % _WORDS).reshape(-1, 15)
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    return [(f"{text} {text}", text) for text in texts]


def both(label: str, words: str, call: Callable[[], object] | None) -> str:
    ended = finish(sys.executable, "-m", "zhaiyao", *words.split())
    inside = f"; in Python {seconds_of(call):.3f} s" if call else ""
    return f"{label}: {ended.seconds:.1f} s{inside}"


def timings(name: str, rows: Rows, many: int, decoded: int, **options: object) -> Iterator[str]:
    model = zhaiyao.train(rows, name, steps=20, start_from="none", **options)
    yield f"{name}, training: {model.training.rows_per_second:,.0f} rows/s"
    fixed = " ".join(f"--{key.replace('_', '-')} {value}" for key, value in _LENGTH.items())
    for count in 1, decoded:
        file = f"{save(f'{name}{count}', rows, count)}.csv"
        words = f"predict {name} {file} --out out.csv --overwrite {fixed} --no-whole-codes"
        call = partial(zhaiyao.predict, model, file, whole_codes=False, **_LENGTH)
        yield both(f"{name}, predict, {count:,}", words, call)
    for count in (1, many) if many else ():
        data = save(f"{name}{count}", rows, count)
        for words, call in (
            (f"check {data}.csv", partial(zhaiyao.check, f"{data}.csv")),
            (f"score {data}.a {data}.b", partial(zhaiyao.score, f"{data}.a", f"{data}.b")),
        ):
            yield both(f"{name}, {words.split()[0]}, {count:,}", words, call)
    if many:  # reading, tokenizing, one step and a validation
        words = f"train {data}.csv --out {data} --steps 1 --set tune=false"
        yield both(f"{name}, train for a step, {many:,}", words, None)


def everything(data: Path, many: int, decoded: int) -> Iterator[str]:
    short, long = (pairs_of(data / name, "train") for name in ("multi30k", "automaster"))
    untuned = {"tune": False, "valid_rows": 16}
    yield from timings("short", short, many, decoded, settings=untuned)
    yield from timings("long", long, many, decoded // 5, settings=untuned)
    spaced = untuned | {"tokens": "spaces"}
    yield from timings("words", many_words(), 0, decoded // 5, settings=spaced)
    for preset in _PRESETS:
        few = {"valid_rows": 16}
        yield from timings(preset, short[:3000], 0, decoded // 5, preset=preset, settings=few)
    text = [target for _, target in short]
    model = zhaiyao.train(text, "lm", task="lm", steps=5, settings={"valid_rows": 16})
    call = partial(model.generate, "A", min_length=100, max_length=100)
    yield both(
        "generate, 100 tokens", "generate lm --prompt A --min-length 100 --max-length 100", call
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--decoded", type=int, default=5000, help="short rows to predict for")
    options = parser.parse_args()
    data = options.data.resolve()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for line in everything(data, options.rows, options.decoded):
            print(line, flush=True)


if __name__ == "__main__":
    main()
