"""Results as tables or as JSON."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table

from zhaiyao.cli.terminal import Wrapped, plain, say, stdout
from zhaiyao.errors import count_of, name_rows
from zhaiyao.i18n import _, join_sentences, pgettext
from zhaiyao.results import (
    STOPPED,
    Checked,
    Compared,
    Evaluation,
    Example,
    Scores,
    SideBySide,
    Style,
    Training,
    Verdict,
    score_name,
)
from zhaiyao.results.labels import length_label, score_meaning, system_name, unit_name

_MAX_SOURCE_CHARS = 160
_NOT_IN_JSON = "examples", "samples", "quote"  # they hold the user's text
_NUM_SIDE_BY_SIDE = 3


def show_json(result: Scores | Checked | Compared) -> None:
    """Print a result as one object. Examples are left out, as they hold the user's text."""

    def shown(fields: list[tuple[str, Any]]) -> dict[str, object]:
        kept = {
            key: value for key, value in fields if value is not None and key not in _NOT_IN_JSON
        }
        scores: dict[str, object] = kept.pop("values", {})  # each is a key of its own
        return scores | kept

    values: dict[str, Any] = asdict(result, dict_factory=shown)
    if isinstance(result, Evaluation) and result.verdict:
        values["verdict"]["sentences"] = result.verdict.sentences
    # JSON has no NaN, which is the loss of a skipped step.
    print(json.dumps(json.loads(json.dumps(values), parse_constant=lambda name: None)))


def show_verdict(verdict: Verdict) -> None:
    """Print a verdict, a sentence to a line."""
    for sentence in verdict.sentences:
        stdout.print(plain(sentence, "bold"), soft_wrap=True)


def show_scores(scores: Mapping[str, Scores], same_rows: bool = True) -> None:
    """Print a line of scores for each name, what they mean, and how they were counted."""
    first = next(iter(scores.values()))
    table = _numeric_table(score_name(key) for key in first.values)
    for name, score in scores.items():
        table.add_row(plain(system_name(name)), *(f"{score.values[k]:.2f}" for k in first.values))
        if score.intervals:
            ranges = (score.intervals[key] for key in first.values)
            cells = (f"{low:.1f}-{high:.1f}" for low, high in ranges)
            table.add_row("  " + _("95% interval"), *cells, style="dim")
    stdout.print(table)
    for key in filter(score_meaning, first.values):
        _note(_("{metric}: {meaning}", metric=score_name(key), meaning=score_meaning(key)))
    counts = [count_of(first.rows, "row")] if same_rows else []
    counts += [count_of(first.tokens, "token")] if first.tokens and same_rows else []
    _note(_(", ").join([*counts, first.signature]))


def show_evaluation(evaluation: Evaluation) -> None:
    """Print a model's scores beside the others', and whether the differences are significant."""
    show_scores({evaluation.name: evaluation, **evaluation.baselines, **evaluation.against})
    if evaluation.precision_and_recall:
        _note(evaluation.precision_and_recall)
    for sentence in evaluation.paired_tests:
        stdout.print(plain(sentence), soft_wrap=True)
    show_cautions(evaluation.other_cautions)


def show_styles(styles: Mapping[str, Style]) -> None:
    """Print how long, how repetitive and how novel the texts are."""
    if not styles:
        return
    unit = unit_name(next(iter(styles.values())).unit)
    table = _numeric_table([unit, _("repeated"), _("novel"), _("new numbers")])
    for name, style in styles.items():
        shares = (f"{x:.1f}%" for x in (style.repetition, style.novelty, style.not_in_source))
        table.add_row(plain(system_name(name)), f"{style.length:.1f}", *shares)
    stdout.print()
    stdout.print(table)


def show_cautions(cautions: Iterable[object]) -> None:
    """Print the caveats on some scores as warnings."""
    for caution in cautions:
        say(str(caution), "yellow")


def show_training(training: Training | None, out: str | None) -> None:
    """Print how a run ended: the verdict, a few outputs, the scores, and where the model is."""
    assert training, "only a newly trained model has this"
    say(
        _(
            "Stopped after {seconds:.0f} s and {epochs:.1f} epochs ({speed:,.0f} tokens/s): "
            "{reason}.",
            seconds=training.seconds,
            epochs=training.epochs,
            speed=training.tokens_per_second,
            reason=_(STOPPED[training.stopped]),
        )
    )
    say("")
    show_verdict(training.verdict)
    for example in training.validation.examples:
        _show_example(example, {pgettext("example", "prediction"): example.prediction})
    stdout.print()
    if not training.validation.too_few_rows:
        show_evaluation(training.validation)
        if training.folds:
            say(
                _("The scores are from {folds}-fold cross-validation.", folds=training.folds), "dim"
            )
    faults = (finding for finding in training.diagnosis if finding.serious)
    for remedy, same in groupby(faults, lambda finding: finding.remedy):
        say(join_sentences(*(finding.message for finding in same), remedy), "yellow")
    if out:
        report = training.examples or Path(out, "report.html")
        saved = _(
            "Saved the model in {out}. Open {report} to see how it does.", out=out, report=report
        )
        private = _("It shows some of your rows, and the folder holds none.")
        say(join_sentences(saved, private if training.examples else ""))


def show_compared(compared: Compared) -> None:
    """Print any warnings, what differs between some models, their scores, and a few outputs."""
    if compared.warnings:
        say(_("These runs are not comparable"), "bold yellow")
        show_cautions([*compared.warnings, ""])
    names = [system_name(model.name) for model in compared.models]
    table = _numeric_table(names, wrap=True)
    for name, values in compared.differences.items():
        table.add_row(name, *map(plain, values))
    stdout.print(table)
    if not compared.settings:
        _note(_("The settings are the same."))
    stdout.print()
    if compared.scores:
        show_scores(compared.scores, same_rows=compared.tested)
    for sentence in compared.paired_tests:
        stdout.print(plain(sentence), soft_wrap=True)
    _note(compared.note_on_scores)
    for example in compared.examples[:_NUM_SIDE_BY_SIDE]:
        _show_example(example, dict(zip(names, example.predictions, strict=True)))


def show_checked(checked: Checked) -> None:
    """Print what a table holds, and then the findings."""
    rows = count_of(checked.rows, "row")
    if checked.valid_rows:
        stdout.print(
            _(
                "{rows} to learn from, and {valid:,} to validate on.",
                rows=rows,
                valid=checked.valid_rows,
            ),
            end="\n\n",
        )
    else:
        stdout.print(_("{rows} to learn from.", rows=rows), end="\n\n")
    table = _numeric_table([_("least"), "10%", _("median"), "90%", "99%", _("most")])
    for side, lengths in checked.lengths.items():
        unit, *counts = vars(lengths).values()
        table.add_row(length_label(side, unit), *(f"{count:,}" for count in counts))
    stdout.print(table)
    if checked.copyable is not None:
        copyable = (
            _(
                "{share:.0f}% of the targets' characters are in their sources.",
                share=checked.copyable,
            )
            if unit == "char"
            else _(
                "{share:.0f}% of the targets' words are in their sources.", share=checked.copyable
            )
        )
        stdout.print(f"\n{copyable}\n")
        show_scores(checked.baselines)
    for finding in checked.findings:
        stdout.print()
        if finding.serious:
            heading = plain(_("Warning: {message}", message=finding.message), "yellow")
        else:
            heading = plain(_("Note: {message}", message=finding.message))
        stdout.print(heading, soft_wrap=True)
        if finding.rows:
            stdout.print(
                "  " + _("See {rows}.", rows=name_rows(finding.rows, limit=10)), soft_wrap=True
            )
        _note(f"  {finding.remedy}")
    if not checked.findings:
        stdout.print("\n" + _("Nothing looks wrong."))


def _note(text: str) -> None:
    stdout.print(plain(text, "dim"), soft_wrap=True)


def _numeric_table(names: Iterable[str], wrap: bool = False) -> Table:
    """Return a table with a column of labels, and one of figures for each name."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column(overflow="fold")
    for name in names:
        table.add_column(plain(name), justify="right", no_wrap=not wrap, overflow="fold")
    return table


def _show_example(example: Example | SideBySide, outputs: Mapping[str, str]) -> None:
    source = example.source[:_MAX_SOURCE_CHARS] + (
        "..." if len(example.source) > _MAX_SOURCE_CHARS else ""
    )
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", max_width=24, overflow="fold")
    table.add_column(overflow="fold", ratio=1)
    table.add_row(pgettext("example", "source"), Wrapped(plain(source)))
    table.add_row(pgettext("example", "reference"), Wrapped(plain(example.reference)))
    for label, text in outputs.items():
        table.add_row(plain(label), Wrapped(plain(text, "bold")))
    stdout.print()
    stdout.print(table)
