"""Checks on the data. Each finding says what may be wrong, in which rows, and what to do."""

from collections.abc import Iterable, Iterator, Sequence, Sized

import numpy as np

from zhaiyao.config.tasks import Task
from zhaiyao.data.pairs import Hashes, Pair, Pairs, isin_sorted
from zhaiyao.errors import count_of
from zhaiyao.i18n import N_, _, advice, join_sentences, ngettext
from zhaiyao.io.disk_arrays import Array
from zhaiyao.results import Finding
from zhaiyao.text.garbling import is_garbled
from zhaiyao.text.overlap import copied_fraction, unrelated
from zhaiyao.text.units import choose_unit

SAMPLE = 1000  # this many rows are enough to estimate a share or a score

_FEW_ROWS = 300
_SERIOUS_SHARE = 0.1  # of the rows
_MIN_STOCK_SHARE, _MIN_STOCK_SOURCES = 0.005, 5  # a stock target is one that many sources share
_LOW_OVERLAP = 0.15
_PUNCTUATION = " 。，！？.,!?~"

_ROW_FEATURES = np.dtype(
    [
        ("targets", "i8"),  # a hash of all the targets
        ("first_target", "i8"),  # a hash of the first, without its letter case and punctuation
        ("garbled", "?"),
        ("long_target", "?"),  # the target is much longer than the source
    ]
)


def examine(pairs: Pairs, task: Task) -> list[Finding]:
    """Return the findings that need no tokenizer."""
    features = _features(pairs)
    findings = [*_garbled(pairs, features), *_duplicates(pairs, features, task)]
    if task.is_seq2seq:
        findings += [*_stock_targets(pairs, features), *few_rows(pairs)]
    if task.condenses:
        findings += [*_long_targets(pairs, features), *_unrelated(pairs.sample(SAMPLE))]
    return findings


def examine_valid(valid: Pairs, train: Pairs, table: str) -> Iterator[Finding]:
    """Yield the findings in the rows of a validation table, whose name is `table`."""
    yield from _garbled(valid, _features(valid), table)
    if rows := valid.numbers[np.isin(valid.fingerprints, train.fingerprints)].tolist():
        yield Finding(
            "overlap",
            _(
                "{count:,} of the {rows} in {table} share a source with the training rows.",
                count=len(rows),
                rows=count_of(len(valid), "row"),
                table=table,
            ),
            _("They inflate the score: remove them, or make both files with `zhaiyao split`."),
            rows,
            serious=_is_serious(rows, valid),
            table=table,
        )


def repeated_sources(pairs: Pairs, earlier: Hashes, table: str) -> Iterator[Finding]:
    """Yield a finding if a table has sources that the `earlier` tables have, by sorted hashes."""
    if rows := pairs.numbers[isin_sorted(pairs.fingerprints, earlier)].tolist():
        yield Finding(
            "duplicate",
            _(
                "An earlier file has the same source as {rows} of {table}.",
                rows=count_of(len(rows), "row"),
                table=table,
            ),
            _("They count twice in training. Remove them, unless that is meant."),
            rows,
            serious=_is_serious(rows, pairs),
        )


def hidden_rows(findings: Iterable[Finding]) -> set[int]:
    """Return the numbers of the rows that their sheet hides, so that reports do not show them."""
    return {row for finding in findings if finding.kind == "hidden" for row in finding.rows}


def _features(pairs: Pairs) -> Array:
    """Return a structured array of each row's `_ROW_FEATURES`, from one pass over the texts."""

    def of_row(pair: Pair) -> tuple[int, int, bool, bool]:
        first = pair.targets[0] if pair.targets else ""
        return (
            hash(tuple(pair.targets)),
            hash(first.casefold().strip(_PUNCTUATION)),
            is_garbled(pair.source) or any(map(is_garbled, pair.targets)),
            len(first) > 1.5 * len(pair.source),
        )

    chunks = pairs.chunks(N_("Checking"))
    return np.concatenate([np.fromiter(map(of_row, chunk), _ROW_FEATURES) for chunk in chunks])


def _garbled(pairs: Pairs, features: Array, table: str | None = None) -> Iterator[Finding]:
    if rows := pairs.numbers[features["garbled"]].tolist():
        count = count_of(len(rows), "row")
        yield Finding(
            "garbled",
            _("There is garbled text in {rows} of {table}.", rows=count, table=table)
            if table
            else _("There is garbled text in {rows}.", rows=count),
            join_sentences(
                _("Export them again from where they came, or remove them."),
                advice(
                    _("If it is most rows, name the file's encoding with --encoding."),
                    on_page=_("If it is most rows, choose the file's encoding."),
                ),
            ),
            rows,
            serious=_is_serious(rows, pairs),
            table=table,
        )


def _duplicates(pairs: Pairs, features: Array, task: Task) -> Iterator[Finding]:
    """Find repeated rows, and sources with different targets. They matter only for summaries.

    A text has many right translations, and a running text repeats its short lines.
    """
    numbers, sources = pairs.numbers, pairs.fingerprints
    row_hashes = sources ^ features["targets"].view(np.uint64)
    distinct = np.sort(np.unique(row_hashes, return_index=True)[1])
    inverse, counts = np.unique(sources[distinct], return_inverse=True, return_counts=True)[1:]
    if copies := np.delete(numbers, distinct).tolist():
        yield Finding(
            "duplicate",
            ngettext(
                "The table has {count:,} duplicate of earlier rows.",
                "The table has {count:,} duplicates of earlier rows.",
                len(copies),
            ),
            _("They count twice in training. Remove them, unless that is meant."),
            copies,
            serious=task.condenses and _is_serious(copies, pairs),
        )
    if conflicts := numbers[distinct[counts[inverse] > 1]].tolist():
        yield Finding(
            "conflict",
            _(
                "{count:,} rows share a source with a row that has another target.",
                count=len(conflicts),
            ),
            advice(
                _("Keep the best target, or add the column that tells them apart with --source."),
                on_page=_("Keep the best target, or also choose the column that tells them apart."),
            ),
            conflicts,
            serious=task.condenses and _is_serious(conflicts, pairs),
        )


def _stock_targets(pairs: Pairs, features: Array) -> Iterator[Finding]:
    """Report those of the three commonest targets that many different sources share."""
    hashes = features["first_target"]
    first_indices, counts = np.unique(hashes, return_index=True, return_counts=True)[1:]
    min_sources = max(_MIN_STOCK_SHARE * len(pairs), _MIN_STOCK_SOURCES)
    for index in first_indices[np.lexsort([first_indices, -counts])[:3]].tolist():
        same = np.flatnonzero(hashes == hashes[index])
        if len(np.unique(pairs.fingerprints[same])) >= min_sources:
            quote = f'"{pairs.at([index])[0].targets[0][:40]}"'
            yield Finding(
                "stock target",
                _(
                    "The target {quote} appears in {count:,} rows ({share:.1%}).",
                    quote=quote,
                    count=len(same),
                    share=len(same) / len(pairs),
                ),
                _(
                    "A model outputs it whenever it is unsure. Remove these rows if it says "
                    "nothing."
                ),
                pairs.numbers[same].tolist(),
                serious=_is_serious(same, pairs),
                quote=quote,
            )


def _long_targets(pairs: Pairs, features: Array) -> Iterator[Finding]:
    rows = pairs.numbers[features["long_target"]].tolist()
    if 2 * len(rows) > len(pairs):
        yield Finding(
            "swapped",
            _(
                "The columns look swapped: in {count:,} of {rows} the target is much longer than "
                "the source.",
                count=len(rows),
                rows=count_of(len(pairs), "row"),
            ),
            advice(
                _(
                    "Name them with --source and --target, or give --task translate if that is "
                    "meant."
                ),
                on_page=_("Choose the text and summary columns."),
            ),
            rows,
        )
    elif rows:
        yield Finding(
            "long target",
            _(
                "In {rows} the target is much longer than the source.",
                rows=count_of(len(rows), "row"),
            ),
            _("See whether the two cells are swapped, or the source is incomplete."),
            rows,
            serious=_is_serious(rows, pairs),
        )


def _unrelated(sample: Sequence[Pair]) -> Iterator[Finding]:
    targets, sources = [pair.targets[0] for pair in sample], [pair.source for pair in sample]
    unit = choose_unit(targets)
    if_translation = advice(_("For two languages, give --task translate."))
    if unrelated(targets, sources, unit):
        yield Finding(
            "unrelated",
            _("The targets have no more in common with their own sources than with others."),
            join_sentences(
                _("See whether one column was sorted or shifted by itself, or is the wrong one."),
                if_translation,
            ),
        )
    elif (share := copied_fraction(targets, sources, unit)) < _LOW_OVERLAP:
        yield Finding(
            "little to copy",
            _("Only {share:.0%} of the targets can be copied from their sources.", share=share),
            join_sentences(_("Such summaries take far more rows."), if_translation),
        )


def few_rows(pairs: Pairs) -> Iterator[Finding]:
    if len(pairs) <= _FEW_ROWS:
        yield Finding(
            "few rows",
            _("With only {rows}, scores are rough.", rows=count_of(len(pairs), "row")),
            _("More rows make a better model, above all in a language other than Chinese."),
            serious=False,
        )


def _is_serious(rows: Sized, pairs: Pairs) -> bool:
    return len(rows) > _SERIOUS_SHARE * len(pairs)
