"""Lexically constrained decoding by grid beam search (Hokamp and Liu 2017).

It runs on one row at a time, and only for a row whose ordinary outputs break a constraint.
Hypotheses are grouped into banks by how many tokens of the required terms they still lack, and
compete only within a bank, so a term can go wherever it fits best. The constraints are checked on
the decoded text, so they work with any tokenization. With a temperature, Gumbel noise on the scores
turns the search into sampling.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.contract import EOS, PAD, Backend, Floats, Ids
from zhaiyao.search.hypotheses import Hypothesis, prefill
from zhaiyao.search.rules import Rules
from zhaiyao.search.sampling import sampling_weights

TokenIds: TypeAlias = tuple[int, ...]

_MAX_CANDIDATES = 48  # tokens that are checked against the constraints, per hypothesis and step
_MIN_LOG_PROB = -30.0  # a floor, so that a required token is never impossible


class TokenConstraints(NamedTuple):
    """Constraints on a text (`text.constraints.Constraints`), as functions of its token ids."""

    missing: Callable[[TokenIds], list[TokenIds]]  # the required terms that the ids still lack
    allows: Callable[[TokenIds, bool], bool]  # (ids, finished): they contain nothing forbidden


class _Beam(NamedTuple):
    """An unfinished hypothesis."""

    log_prob: float  # summed over its tokens
    noise: float  # its tokens' Gumbel noise, summed. Zero unless sampling
    parent: int  # the index of the beam that it extends
    ids: TokenIds

    def cost(self) -> float:
        return -(self.log_prob + self.noise)


def grid_beam_search(
    backend: Backend,
    source: Ids,
    prompt: Ids,
    rules: Rules,
    settings: DecodingSettings,
    constraints: TokenConstraints,
    key: int,
) -> list[Hypothesis]:
    """Return hypotheses for one source [S] and prompt [P] that meet the constraints, best first.

    The list is empty if the search finds none. `key` and `settings.seed` seed the Gumbel noise.
    """
    memory, state, last_tokens = prefill(backend, source[None], prompt[None])
    rng, width = np.random.default_rng([settings.seed, key]), settings.beam
    beams = [_Beam(log_prob=0, noise=0, parent=0, ids=())]
    finished: list[tuple[float, Hypothesis]] = []  # each with its score, noise included

    for length in range(1, rules.max_length + 1):
        all_log_probs, _, state = backend.candidates(
            memory, state, last_tokens, np.full((*last_tokens.shape, 1), PAD), None
        )
        banned = rules.banned(np.array([[beam.ids for beam in beams]], np.int64))[0]
        penalty = length**settings.length_penalty
        banks: defaultdict[int, list[_Beam]] = defaultdict(list)
        for i, (beam, log_probs) in enumerate(zip(beams, all_log_probs[0], strict=True)):
            noise = _gumbel_noise(log_probs, settings, rng)
            for token in _next_tokens(beam.ids, log_probs + noise, banned[i], constraints, width):
                new = _Beam(
                    log_prob=beam.log_prob + max(float(log_probs[token]), _MIN_LOG_PROB),
                    noise=beam.noise + max(float(noise[token]), _MIN_LOG_PROB),
                    parent=i,
                    ids=beam.ids if token == EOS else (*beam.ids, token),
                )
                unmet = sum(map(len, _unmet_suffixes(new.ids, constraints)))
                if token != EOS and length + max(unmet, 1) <= rules.max_length:
                    banks[unmet].append(new)
                elif not unmet and constraints.allows(new.ids, True):
                    done = Hypothesis(list(new.ids), new.log_prob / penalty, new.log_prob / length)
                    finished.append((-new.cost() / penalty, done))

        beams = [beam for bank in banks.values() for beam in sorted(bank, key=_Beam.cost)[:width]]
        best_score = max((score for score, _ in finished), default=-np.inf)
        if not beams or best_score >= -min(map(_Beam.cost, beams)) / penalty:
            break
        last_tokens = np.array([[beam.ids[-1] for beam in beams]])
        state = backend.select_beams(state, np.array([0]), np.array([[b.parent for b in beams]]))
    return [hypothesis for _, hypothesis in sorted(finished, key=lambda pair: -pair[0])]


def _next_tokens(
    ids: TokenIds, scores: Floats, banned: Ids, constraints: TokenConstraints, count: int
) -> Iterator[int]:
    """Yield the tokens that may extend `ids`, given the scores [V] of all tokens.

    They are the next token of each missing term, EOS, and the `count` best of the other tokens.
    """
    scores = scores.copy()
    scores[[*banned, EOS]] = -np.inf
    top = np.argpartition(-scores, min(_MAX_CANDIDATES, len(scores) - 1))[:_MAX_CANDIDATES]
    forced = dict.fromkeys(suffix[0] for suffix in _unmet_suffixes(ids, constraints))
    yield from (token for token in forced if constraints.allows((*ids, token), False))
    if EOS not in banned:
        yield EOS
    others = (
        token
        for token in top[np.argsort(-scores[top], kind="stable")].tolist()
        if scores[token] != -np.inf and token not in forced
    )
    yield from islice((t for t in others if constraints.allows((*ids, t), False)), count)


def _unmet_suffixes(ids: TokenIds, constraints: TokenConstraints) -> Sequence[TokenIds]:
    """Return each missing term, without the longest prefix of it that `ids` already ends in."""

    def matched(term: TokenIds) -> int:
        return next(n for n in reversed(range(len(term))) if not n or ids[-n:] == term[:n])

    return [term[matched(term) :] for term in constraints.missing(ids)]


def _gumbel_noise(
    log_probs: Floats, settings: DecodingSettings, rng: np.random.Generator
) -> Floats:
    """Return noise [V] that makes the argmax of `log_probs + noise` a sample: the Gumbel-max trick.

    The noise has its mean subtracted, and a penalty added outside the top k or the top p. It is
    zero if there is no temperature.
    """
    if not settings.temperature:
        return np.zeros_like(log_probs)
    noise = settings.temperature * (rng.gumbel(size=len(log_probs)) - np.euler_gamma)
    excluded = sampling_weights(log_probs, settings) == 0
    if settings.top_k:
        excluded |= log_probs < np.sort(log_probs)[-settings.top_k :][0]
    return np.asarray(np.where(excluded, noise + _MIN_LOG_PROB, noise), np.float32)
