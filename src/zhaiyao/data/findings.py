"""What may be wrong with some rows, each with the row numbers and a remedy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from zhaiyao.config import Task
from zhaiyao.data.pairs import Pair, fingerprints
from zhaiyao.data.splitting import evenly_spaced
from zhaiyao.errors import count_of
from zhaiyao.results import Finding
from zhaiyao.text.garbling import is_garbled
from zhaiyao.text.overlap import share_found, unrelated
from zhaiyao.text.units import choose_unit

SAMPLE = 1000  # rows are enough for a share or a score

_FEW_ROWS = 300
_SERIOUS_SHARE = 0.1
_STOCK_SHARE, _FEWEST_STOCK = 0.005, 5
_LITTLE_COPIED = 0.15
_PUNCTUATION = " 。，！？.,!?~"


def examine(pairs: Sequence[Pair], task: Task) -> list[Finding]:
    """Return the findings that need no tokenizer."""
    found = [*_garbled(pairs), *_repeats(pairs, task)]
    if task != "lm":
        found += [*_stock_targets(pairs), *_few(pairs)]
    if task == "summarize":
        found += [*_swapped(pairs), *_unrelated(pairs)]
    return found


def examine_valid(valid: Sequence[Pair], train: Sequence[Pair], name: str) -> list[Finding]:
    """Return the findings in validation rows, which come from the table `name`."""
    found = list(_garbled(valid, name))
    shared = np.flatnonzero(np.isin(fingerprints(valid), fingerprints(train)))
    if rows := [valid[i].number for i in shared.tolist()]:
        message = (
            f"{len(rows):,} of the {count_of(len(valid), 'row')} in {name} share a source with "
            "the training rows."
        )
        remedy = "They flatter the score: remove them, or make both files with `zhaiyao split`."
        found.append(Finding("overlap", message, remedy, rows, _many(rows, valid), name))
    return found


def sample_of(pairs: Sequence[Pair]) -> list[Pair]:
    return [pairs[i] for i in evenly_spaced(len(pairs), SAMPLE)]


def _garbled(pairs: Sequence[Pair], name: str | None = None) -> Iterator[Finding]:
    if rows := [p.number for p in pairs if any(map(is_garbled, (p.source, *p.targets)))]:
        where = f" of {name}" if name else ""
        yield Finding(
            "garbled",
            f"There is garbled text in {count_of(len(rows), 'row')}{where}.",
            "Export them again from where they came, or remove them. If it is most rows, name "
            "the file's encoding with --encoding.",
            rows,
            _many(rows, pairs),
            name,
        )


def _repeats(pairs: Sequence[Pair], task: Task) -> Iterator[Finding]:
    by_source: defaultdict[int, list[Pair]] = defaultdict(list)
    for pair, source in zip(pairs, fingerprints(pairs).tolist(), strict=True):
        by_source[source].append(pair)
    copies: list[int] = []
    conflicts: list[int] = []
    for same in (rows for rows in by_source.values() if len(rows) > 1):
        firsts = {tuple(pair.targets): pair.number for pair in reversed(same)}
        copies += [pair.number for pair in same if firsts[tuple(pair.targets)] != pair.number]
        conflicts += firsts.values() if len(firsts) > 1 else []
    # A text has many right translations, and a running text repeats its short lines.
    matters = task == "summarize"
    if copies:
        yield Finding(
            "duplicate",
            f"The table has {count_of(len(copies), 'duplicate')} of earlier rows.",
            "They count twice in training. Remove them, unless that is meant.",
            sorted(copies),
            matters and _many(copies, pairs),
        )
    if conflicts:
        yield Finding(
            "conflict",
            f"{len(conflicts):,} rows share a source with a row that has another target.",
            "Keep the best target, or add the column that tells them apart with --source.",
            sorted(conflicts),
            matters and _many(conflicts, pairs),
        )


def _stock_targets(pairs: Sequence[Pair]) -> Iterator[Finding]:
    by_target: defaultdict[str, list[Pair]] = defaultdict(list)
    for pair in pairs:
        by_target[pair.targets[0].casefold().strip(_PUNCTUATION)].append(pair)
    for same in sorted(by_target.values(), key=len, reverse=True)[:3]:
        if len({pair.source for pair in same}) >= max(_STOCK_SHARE * len(pairs), _FEWEST_STOCK):
            yield Finding(
                "stock target",
                f'The target "{same[0].targets[0][:40]}" stands in {len(same):,} rows '
                f"({len(same) / len(pairs):.1%}).",
                "A model writes it whenever it is unsure. Remove these rows if it says nothing.",
                [pair.number for pair in same],
                _many(same, pairs),
            )


def _swapped(pairs: Sequence[Pair]) -> Iterator[Finding]:
    longer = [pair for pair in pairs if len(pair.targets[0]) > 1.5 * len(pair.source)]
    if 2 * len(longer) > len(pairs):
        yield Finding(
            "swapped",
            f"The columns look swapped: in {len(longer):,} of {count_of(len(pairs), 'row')} the "
            "target is much longer than the source.",
            "Name them with --source and --target, or give --task translate if that is meant.",
            [pair.number for pair in longer],
        )
    elif longer:
        yield Finding(
            "long target",
            f"In {count_of(len(longer), 'row')} the target is much longer than the source.",
            "See whether the two cells are swapped, or the source is incomplete.",
            [pair.number for pair in longer],
            _many(longer, pairs),
        )


def _unrelated(pairs: Sequence[Pair]) -> Iterator[Finding]:
    sample = sample_of(pairs)
    sides = [pair.targets[0] for pair in sample], [pair.source for pair in sample]
    unit = choose_unit(sides[0])
    if unrelated(*sides, unit):
        yield Finding(
            "unrelated",
            "The targets have no more in common with their own sources than with others.",
            "See whether one column was sorted or shifted by itself, or is the wrong one. For "
            "two languages, give --task translate.",
        )
    elif (share := share_found(*sides, unit)) < _LITTLE_COPIED:
        yield Finding(
            "little to copy",
            f"Only {share:.0%} of the targets can be copied from their sources.",
            "Such summaries take far more rows. For two languages, give --task translate.",
        )


def _few(pairs: Sequence[Pair]) -> Iterator[Finding]:
    if len(pairs) <= _FEW_ROWS:
        yield Finding(
            "few rows",
            f"With only {count_of(len(pairs), 'row')}, a model learns little and its score is "
            "rough.",
            "A thousand or more do far better.",
        )


def _many(rows: Sequence[object], pairs: Sequence[Pair]) -> bool:
    return len(rows) > _SERIOUS_SHARE * len(pairs)
