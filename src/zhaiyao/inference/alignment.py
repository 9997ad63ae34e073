"""Where each part of an output came from in its source."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence

import numpy as np

from zhaiyao.data.codec import Tokens, kept_of_source
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.results import Link, Part
from zhaiyao.text.quantities import unsupported
from zhaiyao.text.units import LETTER

_UNIT = re.compile(rf"{LETTER}+|\S")
_LEAST_WEIGHT = 0.02
_SHORTEST_MATCH, _LONGEST_MATCH = 2, 512  # characters, and units


class _Located(str):
    """A token that knows where it lies in a text."""

    start: int
    end: int


def trace(model: Predictor, source: str, output: str) -> list[Part]:
    """Cut an output into parts. Their links are a network's attention, or else equal text."""
    if isinstance(model, Model) and model.settings.model.attends:
        found = _attended(model, source, output)
    else:
        found = _matched(source, output)
    missing, parts, at = unsupported(output, source, model.task.is_cross_lingual), [], 0
    for token, copied, links in found:
        if token.start < token.end:
            parts += [Part(output[at : token.start])] * (at < token.start)
            new = any(start < token.end and token.start < end for start, end, _ in missing)
            parts.append(Part(output[token.start : token.end], copied, new, links))
            at = token.end
    return parts + [Part(output[at:])] * (at < len(output))


def _attended(model: Model, text: str, output: str) -> Iterator[tuple[_Located, bool, list[Link]]]:
    """Have the network read its output. A token is copied if copying gave most of its chance."""
    codec, backend = model.codec, model.backend
    (tokens,), (written,) = codec.splitter.sources([text]), codec.splitter.targets([output])
    source = codec.source(tokens)
    read: Sequence[_Located] = kept_of_source(_locate(tokens, text), codec.settings, codec.selector)  # type: ignore[assignment]
    ids, last = codec.vocabulary.encode(written, source.extension), source.prompt[None]
    (memory, state), known = backend.start(source.ids[None]), set(tokens)
    for token, own in zip(_locate(written, output), ids, strict=True):
        probs, state, attention, share = backend.step(memory, state, last)
        weights, copied, last = attention[0, 0, : len(read)], token in known, own[None, None]
        if share is not None:
            copies = weights * (source.ids[: len(read)].astype(np.int32) == own)
            if copied := bool(share[0, 0] * copies.sum() > probs[0, 0, own] / 2):
                weights = copies / copies.sum()
        places = np.flatnonzero(weights >= _LEAST_WEIGHT).tolist()
        links = [Link(read[i].start, read[i].end, round(float(weights[i]), 3)) for i in places]
        yield token, copied, links


def _matched(text: str, output: str) -> Iterator[tuple[_Located, bool, list[Link]]]:
    """Cut an output into the longest runs of units that the source has too."""
    ours, theirs = (_locate(_UNIT.findall(each), each) for each in (output, text))
    whole, start = _spaced(theirs), 0
    while rest := ours[start : start + _LONGEST_MATCH]:
        size = bisect(range(1, len(rest) + 1), False, key=lambda n: _spaced(rest[:n]) not in whole)
        if sum(map(len, rest[:size])) < _SHORTEST_MATCH:
            yield rest[0], False, []
            start += 1
            continue
        first = whole.count(" ", 0, whole.index(_spaced(rest[:size])))
        for unit, other in zip(rest, theirs[first : first + size], strict=False):
            yield unit, True, [Link(other.start, other.end, 1.0)]
        start += size


def _spaced(units: Sequence[str]) -> str:
    return f" {' '.join(units).lower()} "


def _locate(tokens: Tokens, text: str) -> list[_Located]:
    """Find tokens in their text. One that cleaning has changed past finding gets no width."""
    lowered, located, at = text.replace("İ", "i").lower(), list(map(_Located, tokens)), 0
    for token in located:
        spelling = token.strip().lower()
        start = lowered.find(spelling, at)
        token.start, token.end = (at, at) if start < 0 else (start, start + len(spelling))
        at = token.end
    return located
