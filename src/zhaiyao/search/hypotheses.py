"""What beam search and sampling share: where they begin, and what they return."""

from typing import NamedTuple

import numpy as np

from zhaiyao.contract import Backend, Ids, Memory, State


class Hypothesis(NamedTuple):
    """A finished output: its ids without EOS, and its log-probability over its length's power.

    `mean` is the log-probability per token.
    """

    ids: list[int]
    score: float
    mean: float


def begin(backend: Backend, sources: Ids, prompts: Ids) -> tuple[Memory, State, Ids]:
    """Read sources [B, S], and prompts [B, P] up to their last tokens [B, 1], which are returned.

    A prompt is what the decoder reads before it writes: BOS, or a language model's text so far.
    """
    memory, state = backend.start(sources)
    nothing = np.empty((len(sources), 1, 0), np.int64)
    for t in range(prompts.shape[1] - 1):
        _, _, state = backend.candidates(memory, state, prompts[:, [t]], nothing, 1)
    return memory, state, prompts[:, [-1]]
