"""Alignment of an output with its source: where each of its tokens came from."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence

import numpy as np

from zhaiyao.data.codec import Tokens, truncate_source
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.results import Link, Part, Prediction
from zhaiyao.text.quantities import unsupported
from zhaiyao.text.units import LETTER

_UNIT = re.compile(rf"{LETTER}+|\S")  # a word, or any other single character
_MIN_ATTENTION = 0.02
_MIN_MATCH_CHARACTERS = 2
_MAX_MATCH_UNITS = 512


class _Span(str):
    """A token with its character offsets in a text."""

    start: int
    end: int


def align(model: Predictor, source: str, output: str) -> list[Part]:
    """Split an output into its tokens and the gaps between them, with links into the source.

    The links are a network's attention weights, or string matches if the model has no attention
    or the network did not write the output. A token that was not copied has links too: they say
    where the network looked, and not that the token came from there.
    """
    is_extract = isinstance(output, Prediction) and (output.extracted or output == source)
    if isinstance(model, Model) and model.settings.model.attends and not is_extract:
        aligned = _align_by_attention(model, source, output)
    else:
        aligned = _align_by_matching(source, output)
    invented = unsupported(output, source, model.task.is_cross_lingual)
    parts, position = list[Part](), 0
    for token, copied, links in aligned:
        is_invented = any(start < token.end and token.start < end for start, end, _ in invented)
        parts += [
            Part(output[position : token.start]),
            Part(output[token.start : token.end], copied, not_in_source=is_invented, links=links),
        ]
        position = token.end
    return [part for part in (*parts, Part(output[position:])) if part.text]


def _align_by_attention(
    model: Model, text: str, output: str
) -> Iterator[tuple[_Span, bool, list[Link]]]:
    """Decode `output` by teacher forcing, and yield (token, whether it was copied, links).

    A token counts as copied if the copy mechanism gave over half of its probability or, in a
    network without one, if the source contains it.
    """
    codec, backend = model.codec, model.backend
    (source_tokens,) = codec.text_tokenizer.sources([text])
    (output_tokens,) = codec.text_tokenizer.targets([output])
    source = codec.source(source_tokens)
    spans: Sequence[_Span] = truncate_source(
        _locate(source_tokens, text), codec.settings, codec.selector
    )  # type: ignore[assignment]
    output_ids = codec.vocabulary.encode(output_tokens, source.extension)
    memory, state = backend.start(source.ids[None])
    in_source = set(source_tokens)
    previous = source.prompt[None]  # [1, 1]
    for token, token_id in zip(_locate(output_tokens, output), output_ids, strict=True):
        probs, state, attention, p_copy = backend.step(memory, state, previous)
        weights = attention[0, 0, : len(spans)]  # [S], without EOS
        copied = token in in_source
        if p_copy is not None:
            copy_weights = weights * (source.ids[: len(spans)].astype(np.int32) == token_id)
            copied = bool(p_copy[0, 0] * copy_weights.sum() > probs[0, 0, token_id] / 2)
            weights = copy_weights / copy_weights.sum() if copied else weights
        yield (
            token,
            copied,
            [
                Link(spans[i].start, spans[i].end, round(float(weights[i]), 3))
                for i in np.flatnonzero(weights >= _MIN_ATTENTION).tolist()
            ],
        )
        previous = token_id[None, None]


def _align_by_matching(text: str, output: str) -> Iterator[tuple[_Span, bool, list[Link]]]:
    """Yield (unit, whether it was copied, links), by greedy longest matches with the source."""
    source_units = _locate(_UNIT.findall(text), text)
    output_units = _locate(_UNIT.findall(output), output)
    haystack, start = _join(source_units), 0
    while rest := output_units[start : start + _MAX_MATCH_UNITS]:
        # Binary search for the longest prefix that the source contains.
        size = bisect(range(1, len(rest) + 1), False, key=lambda n: _join(rest[:n]) not in haystack)
        if sum(map(len, rest[:size])) < _MIN_MATCH_CHARACTERS:
            yield rest[0], False, []
            start += 1
            continue
        first = haystack.count(" ", 0, haystack.index(_join(rest[:size])))
        for unit, match in zip(rest, source_units[first : first + size], strict=False):
            yield unit, True, [Link(match.start, match.end, 1.0)]
        start += size


def _join(units: Sequence[str]) -> str:
    """Put spaces around each unit, so that a substring search matches only whole units."""
    return f" {' '.join(units).lower()} "


def _locate(tokens: Tokens, text: str) -> list[_Span]:
    """Find tokens in their text. One that cleaning changed beyond recognition has zero width."""
    lowered = text.replace("İ", "i").lower()  # İ would lower to two characters
    spans, position = list(map(_Span, tokens)), 0
    for span in spans:
        spelling = span.strip().lower()
        start = lowered.find(spelling, position)
        span.start, span.end = (position, position) if start < 0 else (start, start + len(spelling))
        position = span.end
    return spans
