"""Results as tables or as JSON."""

import json
from collections.abc import Mapping
from dataclasses import asdict

from rich import box
from rich.table import Table

from zhaiyao.cli.terminal import plain, say, stdout
from zhaiyao.errors import count_of
from zhaiyao.results import SCORE_NAMES, Evaluation, Example, Scores, Training

_LONGEST_SOURCE = 160
_STOPPED = {
    "time": "the time is up",
    "epochs": "the epochs are done",
    "steps": "the steps are done",
    "no gain": "more training would not help",
}


def show_json(result: Scores) -> None:
    """Print scores as one object. Examples are left out, as they hold the user's text."""

    def shown(fields: list[tuple[str, object]]) -> dict[str, object]:
        return {key: value for key, value in fields if value is not None and key != "examples"}

    print(json.dumps(asdict(result, dict_factory=shown)))


def show_scores(scores: Mapping[str, Scores]) -> None:
    """Print a line of scores for each name, and how they were counted."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column(overflow="fold")
    first = next(iter(scores.values()))
    for key in first.values:
        table.add_column(SCORE_NAMES[key], justify="right", no_wrap=True)
    for name, score in scores.items():
        table.add_row(plain(name), *(f"{value:.2f}" for value in score.values.values()))
    stdout.print(table)
    tokens = f"{count_of(first.tokens, 'token')}, " if first.tokens else ""
    note = f"{count_of(first.rows, 'row')}, {tokens}{first.signature}"
    stdout.print(plain(note, "dim"), soft_wrap=True)


def show_evaluation(evaluation: Evaluation) -> None:
    """Print a model's scores beside the baseline's."""
    show_scores({evaluation.name: evaluation, **evaluation.baselines})


def show_cautions(evaluation: Evaluation) -> None:
    """Warn of whatever makes the scores less than they seem."""
    for caution in evaluation.cautions:
        say(caution, "yellow")


def show_training(training: Training | None, out: str | None) -> None:
    """Print how a run ended: a few outputs, the scores, and where the model is."""
    assert training, "a model fresh from training has its record"
    say(
        f"Stopped after {training.seconds:.0f} s and {training.epochs:.1f} epochs "
        f"({training.tokens_per_second:,.0f} tokens/s): {_STOPPED[training.stopped]}."
    )
    for example in training.validation.examples:
        stdout.print()
        stdout.print(_example(example))
    stdout.print()
    show_evaluation(training.validation)
    show_cautions(training.validation)
    if out:
        say(f"Saved the model in {out}.")


def _example(example: Example) -> Table:
    source = example.source[:_LONGEST_SOURCE] + "..." * (len(example.source) > _LONGEST_SOURCE)
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    table.add_row("source", plain(source))
    table.add_row("reference", plain(example.reference))
    table.add_row("prediction", plain(example.prediction, "bold"))
    return table
