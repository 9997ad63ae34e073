"""The search for one row whose usual outputs break a demand.

It is a grid beam search (Hokamp and Liu 2017): hypotheses compete only with those that have written
as many tokens of the required terms, so a term can go wherever it fits best. What is allowed is
asked of the text, so it holds however the text is cut into tokens.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.contract import EOS, PAD, Backend, Ids, Scores
from zhaiyao.search.hypotheses import Hypothesis, begin
from zhaiyao.search.rules import Rules
from zhaiyao.search.sampling import weights_of

TokenIds: TypeAlias = tuple[int, ...]

_MOST_TRIED = 48  # tokens after one hypothesis
_UNLIKELY = -30.0


class Guide(NamedTuple):
    """`missing` gives the ids of the terms that some ids lack. See `Constraints` for `allows`."""

    missing: Callable[[TokenIds], list[TokenIds]]
    allows: Callable[[TokenIds, bool], bool]


class _Open(NamedTuple):
    total: float
    luck: float  # in sampling, the noise that it has drawn
    beam: int
    ids: TokenIds


def grid_beam_search(
    backend: Backend,
    source: Ids,
    prompt: Ids,
    rules: Rules,
    settings: DecodingSettings,
    guide: Guide,
    key: int,
) -> list[Hypothesis]:
    """Return hypotheses that meet the guide, best first, or none if there are none to be found."""
    memory, state, last = begin(backend, source[None], prompt[None])
    rng, width = np.random.default_rng([settings.seed, key]), settings.beam
    beams, finished = [_Open(0, 0, 0, ())], list[tuple[float, Hypothesis]]()

    for length in range(1, rules.max_length + 1):
        written = np.array([[beam.ids for beam in beams]], np.int64)
        scores, _, state = backend.candidates(
            memory, state, last, np.full((*last.shape, 1), PAD), None
        )
        scale, banned = length**settings.length_penalty, rules.banned(written)[0]
        banks: defaultdict[int, list[_Open]] = defaultdict(list)
        for i, (beam, log_probs) in enumerate(zip(beams, scores[0], strict=True)):
            luck = _luck(log_probs, settings, rng)
            for token in _tokens(beam.ids, log_probs + luck, banned[i], guide, width):
                total = beam.total + max(float(log_probs[token]), _UNLIKELY)
                ids = beam.ids if token == EOS else (*beam.ids, token)
                after = _Open(total, beam.luck + max(float(luck[token]), _UNLIKELY), i, ids)
                owed = sum(map(len, _rests(ids, guide)))
                if token != EOS and length + max(owed, 1) <= rules.max_length:
                    banks[owed].append(after)
                elif not owed and guide.allows(ids, True):
                    found = Hypothesis(list(ids), total / scale, total / length)
                    finished.append(((total + after.luck) / scale, found))

        beams = [beam for bank in banks.values() for beam in sorted(bank, key=_rank)[:width]]
        best = max((score for score, _ in finished), default=-np.inf)
        if not beams or best >= -min(map(_rank, beams)) / scale:
            break
        last = np.array([[beam.ids[-1] for beam in beams]])
        state = backend.select_beams(state, np.array([0]), np.array([[b.beam for b in beams]]))
    return [found for _, found in sorted(finished, key=lambda pair: -pair[0])]


def _tokens(ids: TokenIds, scores: Scores, banned: Ids, guide: Guide, width: int) -> Iterator[int]:
    """Yield the best tokens that are allowed, the next one of each missing term, and EOS."""
    scores = scores.copy()
    scores[[*banned, EOS]] = -np.inf
    top = np.argpartition(-scores, min(_MOST_TRIED, len(scores) - 1))[:_MOST_TRIED]
    forced = dict.fromkeys(rest[0] for rest in _rests(ids, guide))
    yield from (token for token in forced if guide.allows((*ids, token), False))
    if EOS not in banned:
        yield EOS
    for token in top[np.argsort(-scores[top], kind="stable")].tolist():
        if not width or scores[token] == -np.inf:
            return
        if token not in forced and guide.allows((*ids, token), False):
            width -= 1
            yield token


def _rests(ids: TokenIds, guide: Guide) -> Sequence[TokenIds]:
    """Return what is left to write of each missing term."""

    def begun(term: TokenIds) -> int:
        return next(n for n in reversed(range(len(term))) if not n or ids[-n:] == term[:n])

    return [term[begun(term) :] for term in guide.missing(ids)]


def _luck(log_probs: Scores, settings: DecodingSettings, rng: np.random.Generator) -> Scores:
    """Return noise by which the best token is a sample: Gumbel's, less its mean."""
    if not settings.temperature:
        return np.zeros_like(log_probs)
    noise = settings.temperature * (rng.gumbel(size=len(log_probs)) - np.euler_gamma)
    outside = weights_of(log_probs, settings) == 0
    if settings.top_k:
        outside |= log_probs < np.sort(log_probs)[-settings.top_k :][0]
    return np.asarray(noise + _UNLIKELY * outside, np.float32)


def _rank(beam: _Open) -> float:
    return -(beam.total + beam.luck)
