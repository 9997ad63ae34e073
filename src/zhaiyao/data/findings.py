"""What may be wrong with some rows, each with the row numbers and a remedy."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zhaiyao.config.tasks import Task
from zhaiyao.contract import Ids
from zhaiyao.data.pairs import Hashes, Pair, Pairs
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


class _Traits(NamedTuple):
    """What one pass over the texts shows of each row."""

    numbers: Ids
    sources: Hashes
    targets: Ids  # a hash of them all
    gist: Ids  # a hash of the first, without its letter case and punctuation
    garbled: NDArray[np.bool_]
    longer: NDArray[np.bool_]  # the target is much longer than the source


def examine(pairs: Pairs, task: Task) -> list[Finding]:
    """Return the findings that need no tokenizer."""
    traits = _traits(pairs)
    found = [*_garbled(traits), *_repeats(traits, task)]
    if task.is_seq2seq:
        found += [*_stock_targets(traits, pairs), *_few(pairs)]
    if task.condenses:
        found += [*_swapped(traits), *_unrelated(pairs.sample(SAMPLE))]
    return found


def examine_valid(valid: Pairs, train: Pairs, name: str) -> list[Finding]:
    """Return the findings in validation rows, which come from the table `name`."""
    found = list(_garbled(traits := _traits(valid), name))
    if rows := traits.numbers[np.isin(traits.sources, train.fingerprints)].tolist():
        message = (
            f"{len(rows):,} of the {count_of(len(valid), 'row')} in {name} share a source with "
            "the training rows."
        )
        remedy = "They flatter the score: remove them, or make both files with `zhaiyao split`."
        found.append(Finding("overlap", message, remedy, rows, _many(rows, valid), name))
    return found


def hidden_rows(findings: Iterable[Finding]) -> set[int]:
    """Return the rows that their sheet hides, and that should not be shown either."""
    return {row for finding in findings if finding.kind == "hidden" for row in finding.rows}


def _traits(pairs: Pairs) -> _Traits:
    def of(pair: Pair) -> tuple[int, int, bool, bool]:
        _, source, targets = pair
        first = targets[0] if targets else ""
        garbled = is_garbled(source) or any(map(is_garbled, targets))
        gist = first.casefold().strip(_PUNCTUATION)
        return hash(tuple(targets)), hash(gist), garbled, len(first) > 1.5 * len(source)

    parts = [np.fromiter(map(of, part), "i8,i8,?,?") for part in pairs.parts("Checking")]
    found = np.concatenate(parts)
    return _Traits(pairs.numbers, pairs.fingerprints, *(found[f"f{i}"] for i in range(4)))


def _garbled(traits: _Traits, name: str | None = None) -> Iterator[Finding]:
    if rows := traits.numbers[traits.garbled].tolist():
        where = f" of {name}" if name else ""
        yield Finding(
            "garbled",
            f"There is garbled text in {count_of(len(rows), 'row')}{where}.",
            "Export them again from where they came, or remove them. If it is most rows, name "
            "the file's encoding with --encoding.",
            rows,
            _many(rows, traits.numbers),
            name,
        )


def _repeats(traits: _Traits, task: Task) -> Iterator[Finding]:
    numbers, sources = traits.numbers, traits.sources
    firsts = np.sort(np.unique(sources ^ traits.targets.view(np.uint64), return_index=True)[1])
    _, which, counts = np.unique(sources[firsts], return_inverse=True, return_counts=True)
    # A text has many right translations, and a running text repeats its short lines.
    matters = task.condenses
    if copies := np.delete(numbers, firsts).tolist():
        yield Finding(
            "duplicate",
            f"The table has {count_of(len(copies), 'duplicate')} of earlier rows.",
            "They count twice in training. Remove them, unless that is meant.",
            copies,
            matters and _many(copies, numbers),
        )
    if conflicts := numbers[firsts[counts[which] > 1]].tolist():
        yield Finding(
            "conflict",
            f"{len(conflicts):,} rows share a source with a row that has another target.",
            "Keep the best target, or add the column that tells them apart with --source.",
            conflicts,
            matters and _many(conflicts, numbers),
        )


def _stock_targets(traits: _Traits, pairs: Pairs) -> Iterator[Finding]:
    _, firsts, counts = np.unique(traits.gist, return_index=True, return_counts=True)
    for first in firsts[np.lexsort([firsts, -counts])[:3]].tolist():
        same = np.flatnonzero(traits.gist == traits.gist[first])
        if len(np.unique(traits.sources[same])) >= max(_STOCK_SHARE * len(pairs), _FEWEST_STOCK):
            quote = f'"{pairs.at([first])[0].targets[0][:40]}"'
            yield Finding(
                "stock target",
                f"The target {quote} stands in {len(same):,} rows ({len(same) / len(pairs):.1%}).",
                "A model writes it whenever it is unsure. Remove these rows if it says nothing.",
                traits.numbers[same].tolist(),
                _many(same, pairs),
                quote=quote,
            )


def _swapped(traits: _Traits) -> Iterator[Finding]:
    longer, total = traits.numbers[traits.longer].tolist(), len(traits.numbers)
    if 2 * len(longer) > total:
        yield Finding(
            "swapped",
            f"The columns look swapped: in {len(longer):,} of {count_of(total, 'row')} the "
            "target is much longer than the source.",
            "Name them with --source and --target, or give --task translate if that is meant.",
            longer,
        )
    elif longer:
        yield Finding(
            "long target",
            f"In {count_of(len(longer), 'row')} the target is much longer than the source.",
            "See whether the two cells are swapped, or the source is incomplete.",
            longer,
            _many(longer, traits.numbers),
        )


def _unrelated(sample: Sequence[Pair]) -> Iterator[Finding]:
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


def _few(pairs: Pairs) -> Iterator[Finding]:
    if len(pairs) <= _FEW_ROWS:
        yield Finding(
            "few rows",
            f"With only {count_of(len(pairs), 'row')}, a model learns little and its score is "
            "rough.",
            "A thousand or more do far better.",
        )


def _many(rows: Sized, pairs: Sized) -> bool:
    return len(rows) > _SERIOUS_SHARE * len(pairs)
