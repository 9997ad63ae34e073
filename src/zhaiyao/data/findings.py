"""Checks on the data. Each finding says what may be wrong, in which rows, and what to do."""

from collections.abc import Iterable, Iterator, Sequence, Sized

import numpy as np

from zhaiyao.config.tasks import Task
from zhaiyao.data.pairs import Pair, Pairs
from zhaiyao.errors import count_of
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
        findings += [*_stock_targets(pairs, features), *_few_rows(pairs)]
    if task.condenses:
        findings += [*_long_targets(pairs, features), *_unrelated(pairs.sample(SAMPLE))]
    return findings


def examine_valid(valid: Pairs, train: Pairs, table: str) -> Iterator[Finding]:
    """Yield the findings in the rows of a validation table, whose name is `table`."""
    yield from _garbled(valid, _features(valid), table)
    if rows := valid.numbers[np.isin(valid.fingerprints, train.fingerprints)].tolist():
        yield Finding(
            "overlap",
            f"{len(rows):,} of the {count_of(len(valid), 'row')} in {table} share a source with "
            "the training rows.",
            "They inflate the score: remove them, or make both files with `zhaiyao split`.",
            rows,
            serious=_is_serious(rows, valid),
            table=table,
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

    chunks = pairs.chunks("Checking")
    return np.concatenate([np.fromiter(map(of_row, chunk), _ROW_FEATURES) for chunk in chunks])


def _garbled(pairs: Pairs, features: Array, table: str | None = None) -> Iterator[Finding]:
    if rows := pairs.numbers[features["garbled"]].tolist():
        where = f" of {table}" if table else ""
        yield Finding(
            "garbled",
            f"There is garbled text in {count_of(len(rows), 'row')}{where}.",
            "Export them again from where they came, or remove them. If it is most rows, name "
            "the file's encoding with --encoding.",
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
    _, inverse, counts = np.unique(sources[distinct], return_inverse=True, return_counts=True)
    if copies := np.delete(numbers, distinct).tolist():
        yield Finding(
            "duplicate",
            f"The table has {len(copies):,} duplicate{'s' * (len(copies) != 1)} of earlier rows.",
            "They count twice in training. Remove them, unless that is meant.",
            copies,
            serious=task.condenses and _is_serious(copies, pairs),
        )
    if conflicts := numbers[distinct[counts[inverse] > 1]].tolist():
        yield Finding(
            "conflict",
            f"{len(conflicts):,} rows share a source with a row that has another target.",
            "Keep the best target, or add the column that tells them apart with --source.",
            conflicts,
            serious=task.condenses and _is_serious(conflicts, pairs),
        )


def _stock_targets(pairs: Pairs, features: Array) -> Iterator[Finding]:
    """Report those of the three commonest targets that many different sources share."""
    hashes = features["first_target"]
    _, first_indices, counts = np.unique(hashes, return_index=True, return_counts=True)
    min_sources = max(_MIN_STOCK_SHARE * len(pairs), _MIN_STOCK_SOURCES)
    for index in first_indices[np.lexsort([first_indices, -counts])[:3]].tolist():
        same = np.flatnonzero(hashes == hashes[index])
        if len(np.unique(pairs.fingerprints[same])) >= min_sources:
            quote = f'"{pairs.at([index])[0].targets[0][:40]}"'
            yield Finding(
                "stock target",
                f"The target {quote} appears in {len(same):,} rows ({len(same) / len(pairs):.1%}).",
                "A model outputs it whenever it is unsure. Remove these rows if it says nothing.",
                pairs.numbers[same].tolist(),
                serious=_is_serious(same, pairs),
                quote=quote,
            )


def _long_targets(pairs: Pairs, features: Array) -> Iterator[Finding]:
    rows = pairs.numbers[features["long_target"]].tolist()
    if 2 * len(rows) > len(pairs):
        yield Finding(
            "swapped",
            f"The columns look swapped: in {len(rows):,} of {count_of(len(pairs), 'row')} the "
            "target is much longer than the source.",
            "Name them with --source and --target, or give --task translate if that is meant.",
            rows,
        )
    elif rows:
        yield Finding(
            "long target",
            f"In {count_of(len(rows), 'row')} the target is much longer than the source.",
            "See whether the two cells are swapped, or the source is incomplete.",
            rows,
            serious=_is_serious(rows, pairs),
        )


def _unrelated(sample: Sequence[Pair]) -> Iterator[Finding]:
    targets, sources = [pair.targets[0] for pair in sample], [pair.source for pair in sample]
    unit = choose_unit(targets)
    if unrelated(targets, sources, unit):
        yield Finding(
            "unrelated",
            "The targets have no more in common with their own sources than with others.",
            "See whether one column was sorted or shifted by itself, or is the wrong one. For "
            "two languages, give --task translate.",
        )
    elif (share := copied_fraction(targets, sources, unit)) < _LOW_OVERLAP:
        yield Finding(
            "little to copy",
            f"Only {share:.0%} of the targets can be copied from their sources.",
            "Such summaries take far more rows. For two languages, give --task translate.",
        )


def _few_rows(pairs: Pairs) -> Iterator[Finding]:
    if len(pairs) <= _FEW_ROWS:
        yield Finding(
            "few rows",
            f"With only {count_of(len(pairs), 'row')}, scores are rough.",
            "More rows make a better model, above all in a language other than Chinese.",
            serious=False,
        )


def _is_serious(rows: Sized, pairs: Pairs) -> bool:
    return len(rows) > _SERIOUS_SHARE * len(pairs)
