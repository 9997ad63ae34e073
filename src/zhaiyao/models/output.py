"""The output layer: from the decoder's features to scores over the output vocabulary.

It offers tied embeddings (Press and Wolf 2017), label smoothing (Szegedy et al. 2016) and a
sampled softmax (Jean et al. 2015).
"""

import math
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, linear

from zhaiyao.config.settings import ModelSettings
from zhaiyao.models.devices import in_bf16, on_host


class Output(nn.Module):
    """A linear layer onto the output vocabulary, which is the first V = `output_size` ids.

    Its methods take the target's embedding matrix, which is the layer's weight if they are tied.
    """

    def __init__(self, settings: ModelSettings, feature_size: int, output_size: int) -> None:
        super().__init__()
        self._tied = settings.tie != "none"
        self._smoothing, self._num_sampled = settings.label_smoothing, settings.sampled_softmax
        if not self._tied:
            self.weight = nn.Linear(feature_size, output_size).weight
        self.bias = nn.Parameter(torch.zeros(output_size))

    def logits(self, features: Tensor, embeddings: Tensor) -> Tensor:
        """Return the logits [..., V] of features [..., H]."""
        return linear(features, self._weight(embeddings), self.bias)

    def log_prob(
        self, features: Tensor, embeddings: Tensor, targets: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the log-probability [N] of targets [N] given features [N, H], and scores [N, V].

        The scores serve only to rank the tokens: under autocast they are log-probabilities, and
        otherwise probabilities. Training applies any label smoothing, and on a CPU any sampled
        softmax. The scores then cover only the sampled ids.
        """
        weight, bias = self._weight(embeddings), cast(Tensor, self.bias)
        class_weight, class_bias, labels = weight, bias, targets
        if self.training and self._num_sampled and on_host(targets):
            ids, correction, labels = _sample_classes(targets, len(bias), self._num_sampled)
            class_weight, class_bias = embedding(ids, weight), bias[ids] + correction
        if in_bf16(features):
            scores = linear(features, class_weight, class_bias).float().log_softmax(1)
            log_prob = scores.gather(1, labels[:, None])[:, 0]
        else:
            log_prob, scores = _LinearLogSoftmax.apply(features, class_weight, class_bias, labels)  # type: ignore[no-untyped-call]
        if self.training and self._smoothing:
            # The target's logit minus the mean logit, with no second pass over all the logits.
            margin = ((embedding(targets, weight) - weight.mean(0)) * features).sum(-1)
            log_prob = log_prob - self._smoothing * (margin + bias[targets] - bias.mean())
        return log_prob, scores

    def _weight(self, embeddings: Tensor) -> Tensor:
        return embeddings[: len(self.bias)] if self._tied else self.weight


class _LinearLogSoftmax(torch.autograd.Function):
    """Replaces `linear`, `log_softmax` and `gather`, with one tensor [N, V] where five are usual.

    Returns the targets' log-probabilities [N] and all probabilities [N, V]. The backward pass
    overwrites the probabilities with the gradient of the logits.
    """

    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, targets: Tensor
    ) -> tuple[Tensor, Tensor]:
        logits = linear(features, weight, bias)
        # The target's probability may underflow to zero, but the largest probability cannot.
        below_max = logits.gather(1, targets[:, None])[:, 0] - logits.amax(1)
        probs = torch.softmax(logits, 1, out=logits)
        ctx.save_for_backward(features, weight, targets, probs)
        ctx.mark_non_differentiable(probs)
        ctx.set_materialize_grads(False)
        return below_max + probs.amax(1).log(), probs

    @staticmethod
    def backward(ctx: Any, d_log_prob: Tensor, _: None) -> tuple[Tensor | None, ...]:
        features, weight, targets, errors = ctx.saved_tensors
        # In place, the probabilities become softmax - one_hot(targets).
        errors.scatter_add_(1, targets[:, None], errors.new_full((len(targets), 1), -1))
        scale = -d_log_prob[:, None]
        return errors @ weight * scale, errors.T @ (features * scale), scale[:, 0] @ errors, None


def _sample_classes(targets: Tensor, size: int, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Choose the classes of a sampled softmax: the distinct targets [N], and `count` negatives.

    The negatives are drawn uniformly from the other ids below `size`, without replacement.

    Returns:
        The ids [C]; a correction [C] to add to their logits, so that the negatives stand for all
        the other ids; and each target's index [N] among the ids.
    """
    positives, labels = targets.unique(return_inverse=True)
    num_others = size - len(positives)
    keys = torch.rand(size, device=targets.device).index_fill_(0, positives, -1)
    ids = torch.cat([positives, keys.topk(min(count, num_others), sorted=False).indices])
    correction = keys.new_full(ids.shape, math.log(max(num_others / count, 1)))
    correction[: len(positives)] = 0
    return ids, correction, labels
