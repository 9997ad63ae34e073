"""Signs of degenerate outputs: empty, looping, all alike, or unrelated to their sources."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from zhaiyao.data.pairs import Pair
from zhaiyao.i18n import N_, _, advice
from zhaiyao.results import Finding
from zhaiyao.text.overlap import unrelated
from zhaiyao.text.units import choose_unit, split_units

_MIN_ROWS = 3
_MAX_EXCESS_SHARE = 0.35  # of the outputs may show a symptom, beyond the references that do too


def find_symptoms(outputs: Sequence[str], pairs: Sequence[Pair]) -> Iterator[Finding]:
    """Yield what is wrong with a model's outputs, compared with the references of the same rows.

    Each finding has the remedy to try if no likelier cause is known.
    """
    if len(pairs) < _MIN_ROWS:
        return
    references = [pair.targets[0] for pair in pairs]
    unit = choose_unit(references)

    def is_empty(text: str) -> bool:
        return len(split_units(text, unit)) <= 1 and not is_punctuation(text)

    def is_punctuation(text: str) -> bool:
        return 3 * sum(map(str.isalnum, text)) < len("".join(text.split()))

    def has_loops(text: str) -> bool:
        bigrams = list(pairwise(split_units(text, unit)))
        return len(bigrams) > 2 and len(set(bigrams)) <= 0.6 * len(bigrams)

    for kind, test, message, flag in (
        (
            "empty",
            is_empty,
            N_(
                "{count:,} of {total:,} validation outputs are empty, or a single character or "
                "word."
            ),
            "--min-length",
        ),
        (
            "punctuation",
            is_punctuation,
            N_("{count:,} of {total:,} validation outputs are mostly punctuation."),
            "--set noise=FILE",
        ),
        (
            "loops",
            has_loops,
            N_("{count:,} of {total:,} validation outputs repeat themselves in loops."),
            "--no-repeat-ngram 3",
        ),
    ):
        rows = [pair.number for pair, text in zip(pairs, outputs, strict=True) if test(text)]
        if len(rows) - sum(map(test, references)) > _MAX_EXCESS_SHARE * len(pairs):
            remedy = advice(
                _("Look for such targets in the data, or try {flag}.", flag=flag),
                on_page=_("Look for such targets in the data."),
            )
            yield Finding(kind, _(message, count=len(rows), total=len(pairs)), remedy, rows)

    commonest, count = Counter(outputs).most_common(1)[0]
    if 2 * count > len(pairs) + max(Counter(references).values()):
        yield Finding(
            "alike",
            _(
                "{count:,} of {total:,} validation outputs are the same text.",
                count=count,
                total=len(pairs),
            ),
            advice(
                _("Run `zhaiyao check`, and remove rows with stock targets."),
                on_page=_("Remove rows with stock targets."),
            ),
            [pair.number for pair, text in zip(pairs, outputs, strict=True) if text == commonest],
        )
    elif unrelated(outputs, references, unit):
        yield Finding(
            "ignores source",
            _(
                "The model ignores its source: an output fits another row's target as well as "
                "its own."
            ),
            _("Check that the source columns contain what the targets are written from."),
        )
