"""Attention over the source: dot or general (Luong et al. 2015) or additive (Bahdanau et al. 2015).

Its scores can also depend on coverage (See et al. 2017), and on the match cues of `matches.py`.
"""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from zhaiyao.config.settings import ModelSettings
from zhaiyao.models.encoded import Encoded
from zhaiyao.models.kernels.additive import additive_scores
from zhaiyao.models.kernels.products import Operand, shared, shared_matmul
from zhaiyao.models.matches import NUM_CUES

# Attention starts with a bias to continue copying where it left off, and not to repeat itself.
_INITIAL_CUE_WEIGHTS = (1.0, 1.0, 0.5, 0.0, -0.5, 0.0)
_CUE_SCALE = 2.0


class AttentionMemory(NamedTuple):
    """What attention reads of the source at every step."""

    states: Operand  # [B, S, H], the encoder's outputs
    padding: Tensor  # [B, S], the additive mask
    keys: Operand | None  # [B, S, H], the projected states. Only for additive attention


class AttentionOutput(NamedTuple):
    logits: Tensor  # [B, K, T, S], the scores before the softmax
    weights: Tensor  # [B, K, T, S]
    context: Tensor  # [B, K, T, H]


class Attention(nn.Module):
    """Single-head attention from the decoder's outputs to the encoder's."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        encoder_size, decoder_size = settings.encoded_size, settings.decoded_size
        self._scale, self._has_coverage = encoder_size**-0.5, settings.coverage
        self._kind = settings.attention if settings.recurrent else "general"
        is_additive = self._kind == "additive"
        if is_additive:
            self.key = nn.Linear(encoder_size, decoder_size, bias=False)
            self.score = nn.Linear(decoder_size, 1, bias=False)
        if self._kind != "dot":
            self.query = nn.Linear(decoder_size, decoder_size if is_additive else encoder_size)
        if settings.coverage:
            self.coverage = nn.Parameter(torch.zeros(decoder_size if is_additive else 1))
        if settings.match_cues:
            self.cue_weights = nn.Linear(decoder_size, NUM_CUES)
            self.cue_weights.bias = nn.Parameter(torch.tensor(_INITIAL_CUE_WEIGHTS))

    def start(self, encoded: Encoded) -> AttentionMemory:
        """Precompute what is the same at every decoding step."""
        keys: Operand | None = None
        if self._kind == "additive":
            # The factors of 2, here and in `_scores`, turn the kernel's sigmoid into a tanh.
            doubled = linear(encoded.states, 2 * self.key.weight)
            keys = doubled if self._has_coverage else shared(doubled)
        return AttentionMemory(shared(encoded.states), encoded.padding, keys)

    def forward(
        self, memory: AttentionMemory, queries: Tensor, cues: Tensor | None, coverage: Tensor | None
    ) -> AttentionOutput:
        """Attend from queries [B, K, T, H].

        Args:
            cues: [B, K, T, NUM_CUES, S] from `matches.copy_cues`.
            coverage: [B, K, 1, S] the sum of all earlier attention weights. With it, T must be 1.
        """
        logits = self._scores(memory, queries, coverage) + memory.padding[:, None, None]
        if cues is not None:
            cue_weights = _CUE_SCALE * self.cue_weights(queries)[..., None, :]
            logits = logits + (cue_weights @ cues)[..., 0, :]
        weights = logits.softmax(-1)
        context = shared_matmul(weights.flatten(1, 2), memory.states)
        return AttentionOutput(logits, weights, torch.unflatten(context, 1, queries.shape[1:3]))

    def _scores(self, memory: AttentionMemory, queries: Tensor, coverage: Tensor | None) -> Tensor:
        """Return the scores [B, K, T, S] of queries [B, K, T, H], before masking and cues."""
        shape, queries = queries.shape[1:3], queries.flatten(1, 2)
        if memory.keys is not None:
            queries, weight = 2 * self.query(queries), 2 * self.score.weight[0]
            if coverage is None:
                return torch.unflatten(additive_scores(memory.keys, queries, weight), 1, shape)
            # With coverage, each hypothesis has keys of its own: [B, K, S, H].
            keys = torch.addcmul(cast(Tensor, memory.keys)[:, None], coverage.mT, 2 * self.coverage)
            scores = additive_scores(keys.flatten(0, 1), queries.flatten(0, 1)[:, None], weight)
            return scores.view_as(coverage)
        if self._kind == "general":
            queries = self.query(queries) * self._scale
        scores = torch.unflatten(shared_matmul(queries, memory.states, transposed=True), 1, shape)
        return scores if coverage is None else scores + self.coverage * coverage
