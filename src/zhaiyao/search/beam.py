"""Batched beam search with a length penalty. Greedy decoding is a beam of width one."""

import numpy as np

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.contract import EOS, Backend, Floats, Ids
from zhaiyao.search.hypotheses import Hypothesis, prefill
from zhaiyao.search.rules import Rules


def beam_search(
    backend: Backend, sources: Ids, prompts: Ids, rules: Rules, settings: DecodingSettings
) -> list[list[Hypothesis]]:
    """Return the finished hypotheses of each source [B, S] and its prompt [B, P], best first.

    A hypothesis finishes when its EOS is among the `settings.beam` best continuations of its row,
    or at the maximum length. A row leaves the batch once it has that many finished hypotheses and
    no unfinished one scores higher than the best, so no row's result depends on another's.
    """
    width = settings.beam
    memory, state, last_tokens = prefill(backend, sources, prompts)
    finished: list[list[Hypothesis]] = [[] for _ in sources]
    best_score, num_finished = np.full(len(sources), -np.inf), np.zeros(len(sources), np.int64)
    rows = np.arange(len(sources))  # the index in `sources` of each row still in the batch
    generated = np.empty((len(rows), 1, 0), np.int64)  # [B, K, T]
    totals = np.zeros((len(rows), 1), np.float32)  # [B, K], summed log-probabilities

    for length in range(1, rules.max_length + 1):
        # At most one of a beam's candidates is EOS, so width + 1 of them can refill the row.
        log_probs, tokens, state = backend.candidates(
            memory, state, last_tokens, rules.banned(generated), width + 1
        )
        # A row with no result yet ends here if the rules leave it no token at all.
        stuck = (num_finished[rows] == 0) & ~np.isfinite(totals + log_probs[..., 0]).any(axis=1)
        log_probs[stuck, :, 0], tokens[stuck, :, 0] = 0, EOS
        totals, beams, tokens = _sort_candidates(totals[..., None] + log_probs, tokens)
        penalty = length**settings.length_penalty

        is_final = (tokens == EOS) | (length == rules.max_length)
        for i, rank in zip(*np.nonzero((is_final & np.isfinite(totals))[:, :width]), strict=True):
            ids = generated[i, beams[i, rank]].tolist()
            if tokens[i, rank] != EOS:
                ids.append(int(tokens[i, rank]))
            row, total = rows[i], float(totals[i, rank])
            finished[row].append(Hypothesis(ids, total / penalty, total / length))
            best_score[row] = max(best_score[row], total / penalty)
            num_finished[row] += 1

        totals[is_final] = -np.inf
        best_unfinished = totals.max(axis=1) / penalty
        can_improve = (num_finished[rows] < width) | (best_unfinished > best_score[rows])
        active = np.flatnonzero(np.isfinite(best_unfinished) & can_improve)
        if not len(active):
            break
        if len(active) < len(rows):
            memory, rows = backend.select_rows(memory, active), rows[active]
        # The next beams are the `width` best candidates that are not final.
        kept = active[:, None], np.argsort(is_final[active], axis=1, kind="stable")[:, :width]
        totals, beams, last_tokens = totals[kept], beams[kept], tokens[kept]
        generated = np.concatenate([generated[active[:, None], beams], last_tokens[..., None]], -1)
        state = backend.select_beams(state, active, beams)

    return [sorted(row, key=lambda hypothesis: -hypothesis.score) for row in finished]


def _sort_candidates(totals: Floats, tokens: Ids) -> tuple[Floats, Ids, Ids]:
    """Sort each row's candidates [B, K, C] by total log-probability, best first.

    Returns their totals, the beams that they extend, and their tokens: each [B, K * C].
    """
    rows, _, count = totals.shape
    order = np.argsort(-totals.reshape(rows, -1), axis=1, kind="stable")
    beams = order // count
    index = np.arange(rows)[:, None], beams, order % count
    return totals[index], beams, tokens[index]
