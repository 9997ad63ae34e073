"""Attention: dot or general (Luong et al. 2015), or additive (Bahdanau et al. 2015).

Coverage follows See et al. 2017. For the cues, see `matches.py`.
"""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from zhaiyao.config.settings import ModelSettings
from zhaiyao.models.encoded import Encoded
from zhaiyao.models.kernels.additive import additive_scores
from zhaiyao.models.kernels.products import Operand, product, shared
from zhaiyao.models.matches import CUES

# Attention starts out inclined to go on copying where it left off, and not to repeat itself.
_FIRST_CUE_WEIGHTS = (1.0, 1.0, 0.5, 0.0, -0.5, 0.0)
_CUE_SCALE = 2.0


class Attendable(NamedTuple):
    states: Operand  # [B, S, H]
    padding: Tensor  # [B, S]
    keys: Operand | None  # [B, S, H], for additive attention


class Attended(NamedTuple):
    scores: Tensor  # [B, K, T, S], before the softmax
    weights: Tensor  # [B, K, T, S]
    context: Tensor  # [B, K, T, H]


class Attention(nn.Module):
    """Weighs the source's positions for each of the decoder's outputs."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        encoded, decoded = settings.encoded_size, settings.decoded_size
        self._scale, self._covers = encoded**-0.5, settings.coverage
        self._kind = settings.attention if settings.recurrent else "general"
        additive = self._kind == "additive"
        if additive:
            self.key = nn.Linear(encoded, decoded, bias=False)
            self.score = nn.Linear(decoded, 1, bias=False)
        if self._kind != "dot":
            self.query = nn.Linear(decoded, decoded if additive else encoded)
        if settings.coverage:
            self.coverage = nn.Parameter(torch.zeros(decoded if additive else 1))
        if settings.match_cues:
            self.cue_weights = nn.Linear(decoded, CUES)
            self.cue_weights.bias = nn.Parameter(torch.tensor(_FIRST_CUE_WEIGHTS))

    def start(self, encoded: Encoded) -> Attendable:
        """Do once what every step needs."""
        keys: Operand | None = None
        if self._kind == "additive":
            doubled = linear(encoded.states, 2 * self.key.weight)  # see `additive.py`
            keys = doubled if self._covers else shared(doubled)
        return Attendable(shared(encoded.states), encoded.padding, keys)

    def forward(
        self, source: Attendable, queries: Tensor, cues: Tensor | None, covered: Tensor | None
    ) -> Attended:
        """Attend from queries [B, K, T, H].

        Args:
            cues: [B, K, T, CUES, S] from `copy_cues`.
            covered: [B, K, 1, S] the sum of all earlier weights. With it, T is 1.
        """
        scores = self._scores(source, queries, covered) + source.padding[:, None, None]
        if cues is not None:
            scores = (
                scores + (_CUE_SCALE * self.cue_weights(queries)[..., None, :] @ cues)[..., 0, :]
            )
        weights = scores.softmax(-1)
        context = product(weights.flatten(1, 2), source.states).unflatten(1, queries.shape[1:3])
        return Attended(scores, weights, context)

    def _scores(self, source: Attendable, queries: Tensor, covered: Tensor | None) -> Tensor:
        shape, queries = queries.shape[1:3], queries.flatten(1, 2)
        if source.keys is not None:
            keys, queries, weights = source.keys, 2 * self.query(queries), 2 * self.score.weight[0]
            if covered is None:
                return torch.unflatten(additive_scores(keys, queries, weights), 1, shape)
            # Each hypothesis has keys of its own.
            keys = torch.addcmul(cast(Tensor, keys)[:, None], covered.mT, 2 * self.coverage)
            scores = additive_scores(keys.flatten(0, 1), queries.flatten(0, 1)[:, None], weights)
            return scores.view_as(covered)
        if self._kind == "general":
            queries = self.query(queries) * self._scale
        scores = torch.unflatten(product(queries, source.states, transposed=True), 1, shape)
        return scores if covered is None else scores + self.coverage * covered
