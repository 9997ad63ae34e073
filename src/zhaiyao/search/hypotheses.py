"""What all decoding strategies share: reading the prompt, and the type of their results."""

from typing import NamedTuple

import numpy as np

from zhaiyao.contract import Backend, Ids, Memory, State


class Hypothesis(NamedTuple):
    """A finished output."""

    ids: list[int]  # without EOS
    score: float  # its log-probability divided by length ** length_penalty
    mean_log_prob: float  # its log-probability per token


def prefill(backend: Backend, sources: Ids, prompts: Ids) -> tuple[Memory, State, Ids]:
    """Encode sources [B, S], and feed the decoder all of the prompts [B, P] but their last tokens.

    A prompt is the decoder's input before it generates: BOS, or a language model's text so far.
    Returns the memory, the state, and the last tokens [B, 1], which are the first step's input.
    """
    memory, state = backend.start(sources)
    none_banned = np.empty((len(sources), 1, 0), np.int64)
    for t in range(prompts.shape[1] - 1):
        _, _, state = backend.candidates(memory, state, prompts[:, [t]], none_banned, 1)
    return memory, state, prompts[:, [-1]]
