"""The output layer: from the decoder's features to the tokens that can be written."""

import math
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, linear

from zhaiyao.config.settings import ModelSettings
from zhaiyao.models.devices import on_host
from zhaiyao.models.precision import in_bf16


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
        """Return the log-probability of one target for each of features [N, E], and all the scores.

        In training it is smoothed, and on a CPU estimated from part of the vocabulary, if so set.
        """
        weights, bias = self._weights(tokens), cast(Tensor, self.bias)
        rivals, rival_bias, places = weights, bias, targets
        if self.training and self._sampled and on_host(targets):
            ids, boost, places = _sample(targets, len(bias), self._sampled)
            rivals, rival_bias = embedding(ids, weights), bias[ids] + boost
        if in_bf16(features):
            probs = linear(features, rivals, rival_bias).float().log_softmax(1)
            log_prob = probs.gather(1, places[:, None])[:, 0]
        else:
            log_prob, probs = _Softmax.apply(features, rivals, rival_bias, places)  # type: ignore[no-untyped-call]
        if self.training and self._smoothing:
            # The target's logit less the mean logit, with no second pass over all the logits.
            lead = ((embedding(targets, weights) - weights.mean(0)) * features).sum(-1)
            log_prob = log_prob - self._smoothing * (lead + bias[targets] - bias.mean())
        return log_prob, probs

    def _weights(self, tokens: Tensor) -> Tensor:
        return tokens[: len(self.bias)] if self._tied else self.weight


class _Softmax(torch.autograd.Function):
    """A linear layer and its log-softmax at the targets, in one tensor [N, V] where five are usual.

    The probabilities that it returns become their own gradient in the backward pass.
    """

    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weights: Tensor, bias: Tensor, targets: Tensor
    ) -> tuple[Tensor, Tensor]:
        logits = linear(features, weights, bias)
        # The target's probability may round to zero, and the best one's cannot.
        behind = logits.gather(1, targets[:, None])[:, 0] - logits.amax(1)
        probs = torch.softmax(logits, 1, out=logits)
        ctx.save_for_backward(features, weights, targets, probs)
        ctx.mark_non_differentiable(probs)
        ctx.set_materialize_grads(False)
        return behind + probs.amax(1).log(), probs

    @staticmethod
    def backward(ctx: Any, d_log_prob: Tensor, _: None) -> tuple[Tensor | None, ...]:
        features, weights, targets, errors = ctx.saved_tensors
        errors.scatter_add_(1, targets[:, None], errors.new_full((len(targets), 1), -1))
        scale = -d_log_prob[:, None]
        return errors @ weights * scale, errors.T @ (features * scale), scale[:, 0] @ errors, None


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
