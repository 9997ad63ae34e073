"""Results as tables or as JSON."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table

from zhaiyao.cli.terminal import plain, say, stdout
from zhaiyao.errors import count_of, name_rows
from zhaiyao.results import (
    STOPPED,
    Checked,
    Evaluation,
    Example,
    Scores,
    Style,
    Training,
    score_name,
)

_MAX_SOURCE_CHARS = 160
_USER_TEXT_FIELDS = "examples", "samples", "quote"


def show_json(result: Scores | Checked) -> None:
    """Print a result as one object. Examples are left out, as they hold the user's text."""

    def shown(fields: list[tuple[str, Any]]) -> dict[str, object]:
        kept = {
            key: value
            for key, value in fields
            if value is not None and key not in _USER_TEXT_FIELDS
        }
        scores: dict[str, object] = kept.pop("values", {})  # each is a key of its own
        return scores | kept

    print(json.dumps(asdict(result, dict_factory=shown)))


def show_scores(scores: Mapping[str, Scores]) -> None:
    """Print a line of scores for each name, and how they were counted."""
    first = next(iter(scores.values()))
    table = _numeric_table(score_name(key) for key in first.values)
    for name, score in scores.items():
        table.add_row(plain(name), *(f"{value:.2f}" for value in score.values.values()))
        if score.intervals:
            ranges = (score.intervals[key] for key in score.values)
            table.add_row("  95% interval", *(f"{a:.1f}-{b:.1f}" for a, b in ranges), style="dim")
    stdout.print(table)
    tokens = f"{count_of(first.tokens, 'token')}, " if first.tokens else ""
    note = f"{count_of(first.rows, 'row')}, {tokens}{first.signature}"
    stdout.print(plain(note, "dim"), soft_wrap=True)


def show_evaluation(evaluation: Evaluation) -> None:
    """Print a model's scores beside the others', and whether the differences are significant."""
    show_scores({evaluation.name: evaluation, **evaluation.baselines, **evaluation.against})
    for verdict in evaluation.verdicts:
        stdout.print(plain(verdict), soft_wrap=True)


def show_styles(styles: Mapping[str, Style]) -> None:
    """Print how long, how repetitive and how novel the texts are."""
    if not styles:
        return
    unit = "characters" if next(iter(styles.values())).unit == "char" else "words"
    table = _numeric_table([unit, "repeated", "novel", "new numbers"])
    for name, style in styles.items():
        shares = style.repetition, style.novelty, style.not_in_source
        table.add_row(plain(name), f"{style.length:.1f}", *(f"{share:.1f}%" for share in shares))
    stdout.print()
    stdout.print(table)


def show_cautions(cautions: Iterable[str]) -> None:
    """Print the caveats on some scores as warnings."""
    for caution in cautions:
        say(caution, "yellow")


def show_training(training: Training | None, out: str | None) -> None:
    """Print how a run ended: a few outputs, the scores, and where the model is."""
    assert training, "only a newly trained model has this"
    say(
        f"Stopped after {training.seconds:.0f} s and {training.epochs:.1f} epochs "
        f"({training.tokens_per_second:,.0f} tokens/s): {STOPPED[training.stopped]}."
    )
    for example in training.validation.examples:
        stdout.print()
        stdout.print(_example(example))
    stdout.print()
    if training.why_unscored:
        say(training.why_unscored, "yellow")
    else:
        show_evaluation(training.validation)
        if training.folds:
            say(f"The scores are from {training.folds}-fold cross-validation.", "dim")
        show_cautions(training.validation.doubts)
    for remedy, same in groupby(training.diagnosis, lambda finding: finding.remedy):
        say(" ".join([*(finding.message for finding in same), remedy]), "yellow")
    if out:
        report = training.examples or Path(out, "report.html")
        private = " It shows some of your rows, and the folder holds none."
        say(
            f"Saved the model in {out}. Open {report} to see how it does."
            + (private if training.examples else "")
        )


def show_checked(checked: Checked) -> None:
    """Print what a table holds, and then the findings."""
    more = f", and {checked.valid_rows:,} to validate on" if checked.valid_rows else ""
    stdout.print(f"{count_of(checked.rows, 'row')} to learn from{more}.\n")
    table = _numeric_table(["least", "10%", "median", "90%", "99%", "most"])
    for side, lengths in checked.lengths.items():
        unit, *counts = vars(lengths).values()
        noun = "characters" if unit == "char" else "words"
        table.add_row(f"{side}, {noun}", *(f"{count:,}" for count in counts))
    stdout.print(table)
    if checked.copyable is not None:
        stdout.print(f"\n{checked.copyable:.0f}% of the targets' {noun} are in their sources.\n")
        show_scores(checked.baselines)
    for finding in checked.findings:
        stdout.print()
        level, style = ("Warning", "yellow") if finding.serious else ("Note", "")
        stdout.print(plain(f"{level}: {finding.message}", style), soft_wrap=True)
        if finding.rows:
            stdout.print(f"  See {name_rows(finding.rows, limit=10)}.", soft_wrap=True)
        stdout.print(plain(f"  {finding.remedy}", "dim"), soft_wrap=True)
    if not checked.findings:
        stdout.print("\nNothing looks wrong.")


def _numeric_table(names: Iterable[str]) -> Table:
    """Return a table with a column of labels, and one of figures for each name."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column(overflow="fold")
    for name in names:
        table.add_column(name, justify="right", no_wrap=True)
    return table


def _example(example: Example) -> Table:
    source = example.source[:_MAX_SOURCE_CHARS] + (
        "..." if len(example.source) > _MAX_SOURCE_CHARS else ""
    )
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    table.add_row("source", plain(source))
    table.add_row("reference", plain(example.reference))
    table.add_row("prediction", plain(example.prediction, "bold"))
    return table
