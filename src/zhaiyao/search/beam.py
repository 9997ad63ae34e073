"""Batched beam search. Greedy decoding is a beam of one."""

import numpy as np

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.contract import EOS, Backend, Ids, Scores
from zhaiyao.search.hypotheses import Hypothesis, begin
from zhaiyao.search.rules import Rules


def beam_search(
    backend: Backend, sources: Ids, prompts: Ids, rules: Rules, settings: DecodingSettings
) -> list[list[Hypothesis]]:
    """Return the finished hypotheses of each source [B, S] and its prompt [B, P], best first.

    A hypothesis finishes when its EOS is among the `width` best continuations of its row, or at
    the maximum length. A row leaves the batch once it has `width` finished hypotheses and no open
    one scores higher than the best, so no row's result depends on another's.
    """
    width = settings.beam
    memory, state, last = begin(backend, sources, prompts)
    finished: list[list[Hypothesis]] = [[] for _ in sources]
    best, counts = np.full(len(sources), -np.inf), np.zeros(len(sources), np.int64)
    rows = np.arange(len(sources))  # the place in `sources` of each row that is still open
    written = np.empty((len(rows), 1, 0), np.int64)
    totals = np.zeros((len(rows), 1), np.float32)

    for length in range(1, rules.max_length + 1):
        # A beam offers one EOS at most, so one candidate more than the width refills the row.
        log_probs, tokens, state = backend.candidates(
            memory, state, last, rules.banned(written), width + 1
        )
        _end_if_stuck(log_probs, tokens, totals, counts[rows] == 0)
        totals, beams, tokens = _rank(totals[..., None] + log_probs, tokens)
        scale = length**settings.length_penalty

        ends = (tokens == EOS) | (length == rules.max_length)
        for i, rank in zip(*np.nonzero((ends & np.isfinite(totals))[:, :width]), strict=True):
            ids = [*written[i, beams[i, rank]].tolist(), int(tokens[i, rank])]
            row, total = rows[i], float(totals[i, rank])
            ids, score = ids[:-1] if ids[-1] == EOS else ids, total / scale
            finished[row].append(Hypothesis(ids, score, total / length))
            best[row], counts[row] = max(best[row], score), counts[row] + 1

        totals[ends] = -np.inf
        hope = totals.max(axis=1) / scale
        going = np.flatnonzero(np.isfinite(hope) & ((counts[rows] < width) | (hope > best[rows])))
        if not len(going):
            break
        if len(going) < len(rows):
            memory, rows = backend.select_rows(memory, going), rows[going]
        kept = going[:, None], np.argsort(ends[going], axis=1, kind="stable")[:, :width]
        totals, beams, last = totals[kept], beams[kept], tokens[kept]
        written = np.concatenate([written[going[:, None], beams], last[..., None]], axis=-1)
        state = backend.select_beams(state, going, beams)

    return [sorted(found, key=lambda hypothesis: -hypothesis.score) for found in finished]


def _rank(totals: Scores, tokens: Ids) -> tuple[Scores, Ids, Ids]:
    """Sort each row's continuations [B, K, C], and return their totals, beams and tokens."""
    rows, _, count = totals.shape
    order = np.argsort(-totals.reshape(rows, -1), axis=1, kind="stable")
    beams = order // count
    index = np.arange(rows)[:, None], beams, order % count
    return totals[index], beams, tokens[index]


def _end_if_stuck(log_probs: Scores, tokens: Ids, totals: Scores, needy: np.ndarray) -> None:
    """Let a row that has no result yet end where it is, if the rules leave it no token at all."""
    stuck = needy & ~np.isfinite(totals + log_probs[..., 0]).any(axis=1)
    log_probs[stuck, :, 0], tokens[stuck, :, 0] = 0, EOS
