"""The `faithful` setting: n-best filtering, which keeps the outputs that are fit to be shown."""

import re
from collections.abc import Iterable

from zhaiyao.data.codec import Codec
from zhaiyao.inference.jobs import DecodeJob
from zhaiyao.results import Prediction
from zhaiyao.text.faithfulness import dropped_negations, invented_names, without_invented_places
from zhaiyao.text.well_formed import cut_words, is_well_formed
from zhaiyao.text.words import stem_of

_LATIN_WORD = re.compile(r"\b[A-Za-z]{3,}\b")


def repaired(output: Prediction, job: DecodeJob) -> Prediction:
    """Return an output without the places that it has invented, where they can simply go."""
    text = without_invented_places(output, job.evidence)
    return output if text == output else Prediction(text, output.confidence, output.truncated)


def acceptable(
    outputs: Iterable[Prediction], job: DecodeJob, codec: Codec, n: int
) -> list[Prediction]:
    """Return the first `n` outputs that are well formed and faithful.

    One that cuts a word of the source comes last, even if what is left of it is a word too.
    """
    whole, cut = list[Prediction](), list[Prediction]()
    for output in dict.fromkeys(outputs):
        if (
            is_well_formed(output, job.evidence)
            and not invented_names(output, job.evidence, codec.usual_words)
            and not dropped_negations(output, job.text)
            and not _has_garbled_word(output, job.evidence, codec)
        ):
            (cut if any(cut_words(output, job.evidence)) else whole).append(output)
        if len(whole) == n:
            break
    return [*whole, *cut][:n]


def _has_garbled_word(output: str, source: str, codec: Codec) -> bool:
    """Return whether subwords were joined into a word that neither source nor vocabulary has."""
    if codec.settings.text.tokens == "characters":
        return False
    stems = (stem_of(word) for word in _LATIN_WORD.findall(output))
    lowered = source.lower()
    return any(stem not in lowered and stem not in codec.word_stems for stem in stems)
