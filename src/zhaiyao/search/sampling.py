"""Sampling, at a temperature, from the top k tokens or the top p of the probability."""

from collections.abc import Sequence

import numpy as np

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.contract import EOS, Backend, Ids, Scores
from zhaiyao.search.hypotheses import Hypothesis, begin
from zhaiyao.search.rules import Rules


def sample(
    backend: Backend,
    sources: Ids,
    prompts: Ids,
    rules: Rules,
    settings: DecodingSettings,
    keys: Sequence[int],
) -> list[list[Hypothesis]]:
    """Return `settings.beam` samples for each source [B, S] and its prompt [B, P], best first.

    A row's noise comes from the seed and its key, so no row's result depends on another's.
    """
    count, rows = settings.beam, np.arange(len(sources))
    shape = count, rules.max_length
    noise = np.stack([np.random.default_rng([settings.seed, key]).random(shape) for key in keys])
    memory, state, last = begin(backend, sources, prompts)
    state = backend.select_beams(state, rows, np.zeros((len(rows), count), np.int64))
    last = last.repeat(count, axis=1)
    written = np.full(noise.shape, EOS, np.int64)
    totals, lengths = np.zeros(noise.shape[:2]), np.zeros(noise.shape[:2])

    going = np.ones(last.shape, bool)
    for t in range(rules.max_length):
        log_probs, tokens, state = backend.candidates(
            memory, state, last, rules.banned(written[rows, :, :t]), settings.top_k or None
        )
        going &= np.isfinite(log_probs.max(-1))  # the rules may leave no token at all
        log_probs[~going] = 0
        drawn = _draw(log_probs, noise[rows, :, t], settings)[..., None]
        last = np.where(going, np.take_along_axis(tokens, drawn, -1)[..., 0], EOS)
        written[rows, :, t] = last
        totals[rows] += np.take_along_axis(log_probs, drawn, -1)[..., 0]
        lengths[rows] += going
        going &= last != EOS

        kept = np.flatnonzero(going.any(axis=1))
        if not len(kept):
            break
        if len(kept) < len(rows):
            memory = backend.select_rows(memory, kept)
            state = backend.select_beams(state, kept, np.tile(np.arange(count), (len(kept), 1)))
            rows, last, going = rows[kept], last[kept], going[kept]

    lengths = np.maximum(lengths, 1)
    scores, means = totals / lengths**settings.length_penalty, totals / lengths
    return [
        [Hypothesis(ids[k][ids[k] != EOS].tolist(), score[k], mean[k]) for k in np.argsort(-score)]
        for ids, score, mean in zip(written, scores, means, strict=True)
    ]


def weights_of(log_probs: Scores, settings: DecodingSettings) -> Scores:
    """Return the odds of candidates [..., C] at the temperature, and 0 beyond the top p."""
    shifted = log_probs - log_probs.max(-1, keepdims=True)
    weights: Scores = np.exp(shifted / max(settings.temperature, 1e-6))
    if settings.top_p < 1:
        ranked = np.sort(weights)[..., ::-1]
        sums = ranked.cumsum(-1)
        enough = (sums >= settings.top_p * sums[..., -1:]).argmax(-1, keepdims=True)
        weights *= weights >= np.take_along_axis(ranked, enough, -1)
    return weights


def _draw(log_probs: Scores, noise: np.ndarray, settings: DecodingSettings) -> Ids:
    """Return the place [B, K] of one of the candidates [B, K, C], by uniform noise [B, K]."""
    sums = weights_of(log_probs, settings).cumsum(-1, dtype=np.float64)
    drawn: Ids = (sums > noise[..., None] * sums[..., -1:]).argmax(-1)
    return drawn
