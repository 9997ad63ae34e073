"""Sampling with a temperature, with optional top-k and top-p truncation.

Top-k sampling is from Fan et al. 2018. Top-p is nucleus sampling (Holtzman et al. 2020).
"""

from collections.abc import Sequence

import numpy as np

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.contract import EOS, Backend, Floats, Ids
from zhaiyao.search.hypotheses import Hypothesis, prefill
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

    Each row's random numbers are seeded by `settings.seed` and the row's entry in `keys`, so no
    row's result depends on another's.
    """
    count, rows = settings.beam, np.arange(len(sources))
    generators = (np.random.default_rng([settings.seed, key]) for key in keys)
    uniform = np.stack([rng.random((count, rules.max_length)) for rng in generators])  # [B, K, T]
    memory, state, last_tokens = prefill(backend, sources, prompts)
    state = backend.select_beams(state, rows, np.zeros((len(rows), count), np.int64))
    last_tokens = last_tokens.repeat(count, axis=1)
    generated = np.full(uniform.shape, EOS, np.int64)
    totals, lengths = np.zeros(uniform.shape[:2]), np.zeros(uniform.shape[:2])

    unfinished = np.ones(last_tokens.shape, bool)
    for t in range(rules.max_length):
        log_probs, tokens, state = backend.candidates(
            memory, state, last_tokens, rules.banned(generated[rows, :, :t]), settings.top_k or None
        )
        unfinished &= np.isfinite(log_probs.max(-1))  # the rules may leave no token at all
        log_probs[~unfinished] = 0
        # Inverse transform sampling: take the first candidate whose CDF exceeds a uniform number.
        cdf = sampling_weights(log_probs, settings).cumsum(-1, dtype=np.float64)
        drawn = (cdf > uniform[rows, :, t, None] * cdf[..., -1:]).argmax(-1, keepdims=True)
        last_tokens = np.where(unfinished, np.take_along_axis(tokens, drawn, -1)[..., 0], EOS)
        generated[rows, :, t] = last_tokens
        totals[rows] += np.take_along_axis(log_probs, drawn, -1)[..., 0]
        lengths[rows] += unfinished
        unfinished &= last_tokens != EOS

        active = np.flatnonzero(unfinished.any(axis=1))
        if not len(active):
            break
        if len(active) < len(rows):
            memory = backend.select_rows(memory, active)
            state = backend.select_beams(state, active, np.tile(np.arange(count), (len(active), 1)))
            rows, last_tokens, unfinished = rows[active], last_tokens[active], unfinished[active]

    lengths = np.maximum(lengths, 1)
    scores, means = totals / lengths**settings.length_penalty, totals / lengths
    return [
        [Hypothesis(ids[k][ids[k] != EOS].tolist(), score[k], mean[k]) for k in np.argsort(-score)]
        for ids, score, mean in zip(generated, scores, means, strict=True)
    ]


def sampling_weights(log_probs: Floats, settings: DecodingSettings) -> Floats:
    """Return unnormalized probabilities [..., C] at the temperature, and 0 outside the nucleus.

    The nucleus is the smallest set of the likeliest candidates whose probability reaches `top_p`.
    """
    shifted = log_probs - log_probs.max(-1, keepdims=True)
    weights: Floats = np.exp(shifted / max(settings.temperature, 1e-6))
    if settings.top_p < 1:
        descending = np.sort(weights)[..., ::-1]
        cdf = descending.cumsum(-1)
        cutoff = (cdf >= settings.top_p * cdf[..., -1:]).argmax(-1, keepdims=True)
        weights *= weights >= np.take_along_axis(descending, cutoff, -1)
    return weights
