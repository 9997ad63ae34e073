"""Measure how much of a teacher's lead over a few labelled rows `fill --teacher` recovers.

The table has 30 labelled and 2,000 unlabelled training rows. The teacher is trained on the other
training rows, and no model sees the rows that are scored. Every model, and the teacher's outputs,
are kept in `--out` and used again. docs/llm.md has the figures.
"""

import argparse
import json
import random
import time
from pathlib import Path

from runs import pairs_of

import zhaiyao
from zhaiyao.data.pairs import Pair
from zhaiyao.inference.jobs import DecodeJob, DecodeResult
from zhaiyao.results import Prediction
from zhaiyao.text.tidying import tidy
from zhaiyao.workflows.distillation.student import train_student
from zhaiyao.workflows.distillation.teaching import Teacher

LABELLED, UNLABELLED = 30, 2000
PRETRAINED = {"dialogsum": "google/flan-t5-small"}  # the other corpora's teacher is the default
FINE_TUNING = {"steps": 80, "training.batch_size": 8, "max_source": 320, "valid_rows": 16}
FINE_TUNING_ROWS = 800


class Remembered(zhaiyao.Predictor):
    """A model that decodes each text only once, over all runs."""

    def __init__(self, model: zhaiyao.Predictor, path: Path) -> None:
        self._model, self._path = model, path
        for name in "name", "identity", "decoding", "seen", "max_source", "usual_words":
            setattr(self, name, getattr(model, name))
        lines = path.read_text().splitlines() if path.exists() else []
        self._saved = {text: row for text, *row in map(json.loads, lines)}

    def decode_batches(self, jobs, n, settings):
        new = [job for job in jobs if job.text not in self._saved]
        for batch in self._model.decode_batches(new, 1, settings):
            with self._path.open("a") as file:
                for i, ((best, *_), tokens) in batch.items():
                    row = [tokens, best, best.confidence, best.truncated, best.extracted]
                    self._saved[new[i].text] = row
                    print(json.dumps([new[i].text, *row]), file=file)
        rows = (self._saved[job.text] for job in jobs)
        yield {i: DecodeResult([Prediction(*row)], tokens) for i, (tokens, *row) in enumerate(rows)}


def training_rows(corpus: Path) -> list[tuple[str, str]]:
    """Return the distinct training rows that are in neither other split, shuffled."""
    scored = {source for split in ("dev", "test") for source, _ in pairs_of(corpus, split)}
    rows = [row for row in dict(pairs_of(corpus, "train")).items() if row[0] not in scored]
    random.Random(0).shuffle(rows)
    return rows


def load_teacher(corpus: Path, work: Path) -> zhaiyao.Predictor:
    """Load the teacher, after training it on the rows that the table lacks if that is not done."""
    folder, pretrained = work / "teacher", PRETRAINED.get(corpus.name)
    if not folder.exists():
        rows = training_rows(corpus)[LABELLED + UNLABELLED :]
        if pretrained:
            import transformers

            model = zhaiyao.train(
                rows[:FINE_TUNING_ROWS], pretrained=pretrained, settings=FINE_TUNING
            )
            model.network.model.save_pretrained(folder)
            transformers.AutoTokenizer.from_pretrained(pretrained).save_pretrained(folder)
        else:
            zhaiyao.train(rows, folder)
    return zhaiyao.load(f"hf:{folder}" if pretrained else folder)


def filled_model(corpus: Path, work: Path, name: str, **options) -> Path:
    rows = training_rows(corpus)[: LABELLED + UNLABELLED]
    table = [
        {"source": source, "target": target if i < LABELLED else ""}
        for i, (source, target) in enumerate(rows)
    ]
    out = work / f"{name}.csv"
    return zhaiyao.fill(
        table, out, source="source", target="target", overwrite=True, **options
    ).model


def distil(corpus: Path, model: zhaiyao.Predictor, count: int, out: Path) -> None:
    """Take the steps of `fill --teacher`, with no time limit, short of filling in the table."""
    rows = list(enumerate(training_rows(corpus)[: LABELLED + UNLABELLED], 1))
    labelled = [Pair(number, source, [target]) for number, (source, target) in rows[:LABELLED]]
    teacher = Teacher.of(model, labelled)
    jobs = teacher.choose([DecodeJob(n, tidy(source)) for n, (source, _) in rows[LABELLED:]], count)
    kept = teacher.label(jobs).kept
    taught = [Pair(job.number, job.text, [kept[job.number]]) for job in jobs if job.number in kept]
    student = train_student(labelled, taught, out)
    print(f"{len(taught)} labels kept; epochs on the person's rows: {student.training.epochs:.0f}")


def compare(corpus: Path, work: Path, options: argparse.Namespace) -> None:
    teacher = Remembered(load_teacher(corpus, work), work / "outputs.jsonl")
    if not (alone := work / "alone.model").exists():
        filled_model(corpus, work, "alone", time="1h")  # so that its epochs end it
    scored = pairs_of(corpus, options.split)[: options.rows]
    for count in options.teacher_rows:
        student = work / f"student-{count}.model"
        if not student.exists():
            distil(corpus, teacher, count, student)
        result = zhaiyao.evaluate(student, scored, against=[alone, teacher])
        low, high = (other.values["rougeL"] for other in result.against.values())
        score = result.values["rougeL"]
        print(
            f"{corpus.name}, {len(scored)} {options.split} rows, {count} rows for the teacher: "
            f"ROUGE-L {low:.1f} alone, {score:.1f} as a student, {high:.1f} for the teacher; "
            f"{(score - low) / (high - low):.0%} of the distance; the student less each of them: "
            f"{[other.differences['rougeL'] for other in result.against.values()]}",
            flush=True,
        )


def time_models(corpus: Path, work: Path, options: argparse.Namespace) -> None:
    texts = [source for source, _ in pairs_of(corpus, options.split)[: options.rows]]
    student = zhaiyao.load(work / f"student-{options.teacher_rows[0]}.model")
    rates = []
    for model in student, load_teacher(corpus, work):
        model.predict(texts[:1])  # to load what is loaded on first use
        began = time.perf_counter()
        model.predict(texts)
        rates.append(len(texts) / (time.perf_counter() - began))
    print(
        f"{corpus.name}, {len(texts)} rows: the student writes {rates[0]:.1f} a second and the "
        f"teacher {rates[1]:.2f}, a ratio of {rates[0] / rates[1]:.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
    parser.add_argument("--corpus", default="gov_messages")
    parser.add_argument("--teacher-rows", nargs="+", type=int, default=[500])
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="tune on dev")
    parser.add_argument("--rows", type=int, help="use only this many rows of the split")
    parser.add_argument("--speed", action="store_true", help="time an earlier run's models")
    parser.add_argument("--out", type=Path, default=Path("runs/distillation"))
    options = parser.parse_args()
    (work := options.out / options.corpus).mkdir(parents=True, exist_ok=True)
    (time_models if options.speed else compare)(options.data / options.corpus, work, options)


if __name__ == "__main__":
    main()
