"""What is visibly wrong with a model's outputs, as against the references of the same rows."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from zhaiyao.data.pairs import Pair
from zhaiyao.results import Finding
from zhaiyao.text.overlap import unrelated
from zhaiyao.text.units import choose_unit, split_units

_FEWEST_ROWS = 3
_TROUBLING_SHARE = 0.35  # of the rows, over and above the share of references that are the same


def symptoms_of(outputs: Sequence[str], pairs: Sequence[Pair]) -> list[Finding]:
    """Return the symptoms, each with the remedy to try if no likelier cause is known."""
    return list(_symptoms(outputs, pairs)) if len(pairs) >= _FEWEST_ROWS else []


def _symptoms(outputs: Sequence[str], pairs: Sequence[Pair]) -> Iterator[Finding]:
    references = [pair.targets[0] for pair in pairs]
    unit = choose_unit(references)

    def empty(text: str) -> bool:
        return len(split_units(text, unit)) <= 1 and not punctuation(text)

    def punctuation(text: str) -> bool:
        return 3 * sum(map(str.isalnum, text)) < len("".join(text.split()))

    def loops(text: str) -> bool:
        bigrams = list(pairwise(split_units(text, unit)))
        return len(bigrams) > 2 and len(set(bigrams)) <= 0.6 * len(bigrams)

    tests: list[tuple[str, Callable[[str], bool], str, str]] = [
        ("empty", empty, "are empty, or a single character or word", "--min-length"),
        ("punctuation", punctuation, "are mostly punctuation", "--set noise=FILE"),
        ("loops", loops, "repeat themselves in loops", "--no-repeat-ngram 3"),
    ]
    for kind, test, what, flag in tests:
        rows = [pair.number for pair, text in zip(pairs, outputs, strict=True) if test(text)]
        if len(rows) - sum(map(test, references)) > _TROUBLING_SHARE * len(pairs):
            message = f"{len(rows):,} of {len(pairs):,} validation outputs {what}."
            yield Finding(kind, message, f"Look for such targets in the data, or try {flag}.", rows)

    stock, count = Counter(outputs).most_common(1)[0]
    expected = Counter(references).most_common(1)[0][1]
    if 2 * count > len(pairs) + expected:
        yield Finding(
            "alike",
            f"{count:,} of {len(pairs):,} validation outputs are the same text.",
            "Run `zhaiyao check`, and remove rows with stock targets.",
            [pair.number for pair, text in zip(pairs, outputs, strict=True) if text == stock],
        )
    elif unrelated(outputs, references, unit):
        yield Finding(
            "ignores source",
            "The model ignores its source: an output fits another row's target as well as its own.",
            "Check that the source columns hold what the targets are written from.",
        )
