"""The output layer: from the decoder's features to the tokens that can be written."""

import math
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding, linear

from zhaiyao.config import ModelSettings


class Output(nn.Module):
    """Scores the first `writable` ids.

    Its methods take the target embedding's `tokens`, which are its weights if the two are tied.
    """

    def __init__(self, settings: ModelSettings, features: int, writable: int) -> None:
        super().__init__()
        self._tied = settings.tie != "none"
        self._smoothing, self._sampled = settings.label_smoothing, settings.sampled_softmax
        if not self._tied:
            self.weight = nn.Linear(features, writable).weight
        self.bias = nn.Parameter(torch.zeros(writable))

    def logits(self, features: Tensor, tokens: Tensor) -> Tensor:
        """Score every writable token against features [..., E]."""
        return linear(features, self._weights(tokens), self.bias)

    def log_prob(self, features: Tensor, tokens: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log-probability of one target for each of features [N, E], and the logits.

        In training it is smoothed, and estimated from a sample of the vocabulary, if so set.
        """
        weights, bias = self._weights(tokens), cast(Tensor, self.bias)
        rivals, rival_bias, places = weights, bias, targets
        if self.training and self._sampled:
            ids, boost, places = _sample(targets, len(bias), self._sampled)
            rivals, rival_bias = embedding(ids, weights), bias[ids] + boost
        logits = linear(features, rivals, rival_bias)
        log_prob = -cross_entropy(logits, places, reduction="none")
        if self.training and self._smoothing:
            # The target's logit less the mean logit, with no second pass over all the logits.
            lead = ((embedding(targets, weights) - weights.mean(0)) * features).sum(-1)
            log_prob = log_prob - self._smoothing * (lead + bias[targets] - bias.mean())
        return log_prob, logits

    def _weights(self, tokens: Tensor) -> Tensor:
        return tokens[: len(self.bias)] if self._tied else self.weight


def _sample(targets: Tensor, size: int, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return the batch's distinct targets and `count` other ids (Jean et al. 2015).

    With them come a boost to each logit, by which the drawn ids stand for all the others, and the
    place of each target.
    """
    present, places = targets.unique(return_inverse=True)
    others = size - len(present)
    keys = torch.rand(size, device=targets.device).index_fill_(0, present, -1)
    drawn = keys.topk(min(count, others), sorted=False).indices
    boost = keys.new_full((len(present) + len(drawn),), math.log(max(others / count, 1)))
    boost[: len(present)] = 0
    return torch.cat([present, drawn]), boost, places
