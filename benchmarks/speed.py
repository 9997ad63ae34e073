"""Time zhaiyao beside its rivals on the same work, and exit 1 if a ratio misses its target.

The rivals are installed in a virtual environment of their own. docs/performance.md has the method,
the layout of the data folder, and the current figures. Run nothing else meanwhile.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from processes import Finding, Timed, finish, report
from rivals import BATCH, LENGTH, Rivals
from runs import pairs_of

import zhaiyao
from zhaiyao.text.sentences import split_sentences

_TIMED = Path(__file__).with_name("timed.py")
_COMMAND = sys.executable, "-m", "zhaiyao"
_GOOD, _BUDGETS, _GIVE_UP = 55, (5, 7, 10, 14, 20, 28, 40, 56, 80), 15  # times our time
_INT8_STEPS, _INT8_LOSS = 600, 0.3


class Race(NamedTuple):
    """Two ways to do some work. `operations` are those of the matrix products for one unit."""

    rival: str
    target: float | None
    theirs: Callable[[], Timed]
    ours: Callable[[], Timed]
    operations: float | None = None
    unit: str = "rows"


class Bench:
    """The data in the rivals' form, and our models, in the folder `work`."""

    def __init__(self, data: Path, work: Path, home: Path) -> None:
        self.data, self.work, self.rivals = data, work, Rivals(home, work)
        self.model = cache(self._model)
        train, dev, test = (self._spaced(split) for split in ("train", "dev", "test"))
        sets = {"train": train, "dev": dev, "held": dev + test, "few": test[:50]}
        sets |= {"epoch": train[: 10 * BATCH], "short": train[: 4 * BATCH]}
        for name, rows in sets.items():
            self._write(name, rows)
        counts = Counter(token for row in train for text in row for token in text.split())
        common = [(token, count) for token, count in counts.most_common() if count > 1]
        (work / "vocabulary.txt").write_text("".join(f"{t}\t{n}\n" for t, n in common), "utf-8")
        self._words = len(common) + 4
        self._source, self._target = (fmean(len(r[i].split()) for r in train) for i in (0, 1))

    def races(self) -> dict[str, Race]:
        def training(rival: str, target: float, kind: str, rows: str = "epoch") -> Race:
            return Race(
                rival,
                target,
                partial(self.rivals.train, rival, kind, rows),
                lambda: timed("train", self.model(kind), self.work / rows),
                3 * self._operations(kind, self._target + 1),
            )

        def decoding(
            rival: str, target: float | None, kind: str, beam: int, *export: str, rows: str = "held"
        ) -> Race:
            batch = 1 if rows == "few" else 2 * BATCH if beam == 1 else BATCH

            def theirs() -> Timed:
                toolkit = "eole" if rival == "eole" else "onmt"
                if not (self.work / f"{toolkit}-{kind}").exists():
                    self.rivals.train(toolkit, kind, "one")
                return self.rivals.decode(toolkit, kind, rows, beam, batch)

            def ours() -> Timed:
                return timed("decode", self.model(kind, *export), self.work / rows, beam, batch)

            return Race(rival, target, theirs, ours, self._operations(kind, beam * LENGTH))

        self._write("one", self._spaced("train")[:BATCH])
        ptb = self.data / "ptb" / "ptb.train.txt"
        plain, lm = (
            partial(timed, "plain_language_model", ptb),
            partial(timed, "language_model", ptb),
        )
        lm_operations = 6 * (656 * 1600 + 400 * 256 + 256 * 10_000)
        return {
            "train": training("eole", 2, "reference"),
            "train-additive": training("eole", 3, "additive"),
            "train-copying": training("onmt", 3, "copying"),
            "train-transformer": training("eole", 1.5, "transformer", "short"),
            "train-lm": Race("nn.LSTM", 1.5, plain, partial(lm, 1000), unit="tokens"),
            "train-lm-whole": Race("nn.LSTM", None, plain, partial(lm, 0), lm_operations, "tokens"),
            "greedy": decoding("eole", 2, "reference", 1),
            "beam": decoding("eole", 2, "reference", 4),
            "beam-int8": decoding("eole", 3, "reference", 4, "--int8"),
            "beam-copying": decoding("onmt", 8, "copying", 4),
            "one-row": decoding("eole", 3, "reference", 4, "--int8", rows="few"),
            "transformer-int8": decoding("ct2", None, "transformer", 4, "--int8", rows="short"),
            "rouge": Race("rouge-score", 20, *(partial(self._rouge, w) for w in ("", "ours"))),
        }

    def time_to_quality(self) -> Finding:
        """Our whole command with a growing `--time`, and OpenNMT-py epoch by epoch."""
        folder, dev = self.work / "default", pairs_of(self.data / "csl", "dev")
        for budget in _BUDGETS:
            options = "--out", folder, "--overwrite", "--start-from", "none", "--time", budget
            ours = finish(*_COMMAND, "train", self.data / "csl" / "train.tsv", *options).seconds
            scored = finish(*_COMMAND, "evaluate", folder, self.data / "csl" / "dev.tsv", "--json")
            if (score := _json_in(scored.output)["rougeL"]) >= _GOOD:
                break
        best = 0.0
        for theirs, model in self.rivals.epochs("copying", "train", 100):
            found = zhaiyao.rouge(self.rivals.summaries(model, "dev"), [row[1] for row in dev])
            if (best := max(best, found.rougeL)) >= _GOOD or theirs > _GIVE_UP * ours:
                break
        return Finding(
            f"quality: ROUGE-L {score:.1f} in {ours:.0f} s (--time {budget}) against onmt's "
            f"{best:.1f} in {theirs:.0f} s, {'over ' * (best < _GOOD)}{theirs / ours:.1f}x (10x)",
            score >= _GOOD and theirs >= 10 * ours,
        )

    def int8_quality(self) -> Finding:
        rows = self._spaced("dev") + self._spaced("test")
        whole, small = (self.model("reference", *f, steps=_INT8_STEPS) for f in ([], ["--int8"]))
        before, after = (zhaiyao.evaluate(model, rows).rougeL for model in (whole, small))
        return Finding(
            f"int8-quality: ROUGE-L {before:.2f} in fp32 and {after:.2f} in int8",
            before - after <= _INT8_LOSS,
        )

    def start_up(self) -> Finding:
        words = "predict", self.model("copying", "--int8"), "--text", self._spaced("dev")[0][0]
        seconds = median(finish(*_COMMAND, *words).seconds for _ in range(9))
        return Finding(f"start-up: an exported model's whole command, {seconds:.2f} s", seconds < 1)

    def _model(self, kind: str, *export: str, steps: int = 1) -> Path:
        folder = self.work / f"{kind}{''.join(export)}-{steps}"
        if export:
            finish(*_COMMAND, "export", self.model(kind, steps=steps), "--out", folder, *export)
        elif not folder.exists():
            timed("make", kind, self.work / "train", folder, steps)
        return folder

    def _rouge(self, whose: str) -> Timed:
        """Each English summary is scored against the next."""
        pairs = pairs_of(self.data / "dialogsum", "train")[:5001]
        texts = ["\t".join(split_sentences(target)) for _, target in pairs]
        self._write("english", list(pairwise(texts)))
        return timed("rouge", self.work / "english", whose)

    def _operations(self, kind: str, steps: float) -> float:
        """Count a textbook forward pass over a mean source, and some steps of the decoder."""
        source, output = self._source, 256 * self._words
        if kind == "transformer":
            encoder = 3 * (14 * 256**2 + 2 * source * 256)
            decoder = 3 * (14 * 256**2 + 2 * (source + LENGTH / 2) * 256)
        else:
            encoder = 2 * 256 * 512 + 256**2 * (kind == "additive")
            decoder = 640 * 1024 + 3 * 256**2 + 2 * source * 256
        return 2 * (source * encoder + steps * (decoder + output))

    def _spaced(self, split: str) -> list[tuple[str, str]]:
        def spaced(text: str, most: int) -> str:
            return " ".join("".join(text.split())[:most])

        return [(spaced(s, 200), spaced(t, 40)) for s, t in pairs_of(self.data / "csl", split)]

    def _write(self, name: str, rows: list[tuple[str, str]]) -> None:
        for suffix, texts in zip(("src", "tgt"), zip(*rows, strict=True), strict=True):
            (self.work / f"{name}.{suffix}").write_text("".join(f"{t}\n" for t in texts), "utf-8")


def timed(*words: object) -> Timed:
    ended = finish(sys.executable, _TIMED, *words)
    return Timed(float(ended.output.split()[-1]), ended.gigabytes)


def run_race(name: str, race: Race, rounds: int, ceiling: float) -> Finding:
    """The two sides take turns, so that a slow spell falls on both."""
    runs = [(race.theirs(), race.ours()) for _ in range(rounds)]
    theirs, ours = (Timed(*map(median, zip(*s, strict=True))) for s in zip(*runs, strict=True))

    def told(side: Timed) -> str:
        share = f"{side.rate * race.operations / ceiling:.0%}, " if race.operations else ""
        return f"{side.rate:,.1f} {race.unit}/s ({share}{side.gigabytes:.2f} GB)"

    ratio, goal = ours.rate / theirs.rate, f" ({race.target}x)" if race.target else ""
    return Finding(
        f"{name}: {told(ours)} against {race.rival}'s {told(theirs)}, {ratio:.2f}x{goal}",
        ratio >= (race.target or 0)
        and (race.rival != "eole" or ours.gigabytes <= theirs.gigabytes),
    )


def findings(bench: Bench, only: list[str] | None, rounds: int) -> Iterator[Finding]:
    ceiling = timed("matrix_rate").rate
    print(f"The matrix rate is {ceiling / 1e9:.0f} GFLOP/s. Percentages are shares of it.")
    parts = {name: partial(run_race, name, r, rounds, ceiling) for name, r in bench.races().items()}
    parts |= {"start-up": bench.start_up, "int8-quality": bench.int8_quality}
    parts |= {"quality": bench.time_to_quality}
    if set(only or ()) - set(parts):
        sys.exit(f"The parts are: {' '.join(parts)}")
    yield from (parts[name]() for name in only or parts)


def _json_in(output: str) -> dict:
    return json.JSONDecoder().raw_decode(output, output.index("{"))[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
    parser.add_argument("--only", nargs="+", help="some parts, such as train beam")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rivals", type=Path, default=Path.home() / ".cache" / "zhaiyao-rivals")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(options.data, Path(work), options.rivals)
        return report(findings(bench, options.only, options.rounds))


if __name__ == "__main__":
    sys.exit(main())
