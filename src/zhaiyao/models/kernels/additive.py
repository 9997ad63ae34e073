"""The scores of additive attention, without the tensor [B, N, S, H] that they are sums over.

On a CPU that tensor is made a few rows at a time, so that it stays in the cache, and is made again
for the backward pass. It holds sigmoids: tanh(x) = 2 sigmoid(2x) - 1, and a softmax ignores the 1.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from zhaiyao.models.kernels.products import Gradient, Operand, Shared

_CACHED = 2**18  # numbers


def additive_scores(keys: Operand, queries: Tensor, weights: Tensor) -> Tensor:
    """Return weights [H] times sigmoid(keys [B, S, H] + queries [B, N, H]): [B, N, S]."""
    if isinstance(keys, Shared):
        given = keys.link, keys.value[: len(queries)], keys.gradient
    elif keys.is_cpu and not (keys.requires_grad or torch.compiler.is_exporting()):
        given = keys, keys, Gradient(keys)
    else:
        return _squashed(keys, queries) @ weights
    scores: Tensor = _Scores.apply(queries, weights, *given)  # type: ignore[no-untyped-call]
    return scores


def _squashed(keys: Tensor, queries: Tensor) -> Tensor:
    return (keys[:, None] + queries[:, :, None]).sigmoid_()


def _in_parts(keys: Tensor, queries: Tensor, *others: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Yield the sigmoids of a few rows, and those rows of the others."""
    rows = max(_CACHED // (keys[0].numel() * queries.shape[1]), 1) if keys.is_cpu else len(keys)
    parts = (tensor.split(rows) for tensor in (keys, queries, *others))
    for own_keys, own_queries, *rest in zip(*parts, strict=True):
        yield _squashed(own_keys, own_queries), *rest


class _Scores(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, weights: Tensor, link: Tensor, keys: Tensor, gradient: Gradient
    ) -> Tensor:
        ctx.save_for_backward(queries, weights, keys)
        ctx.gradient = gradient
        return torch.cat([squashed @ weights for (squashed,) in _in_parts(keys, queries)])

    @staticmethod
    def backward(ctx: Any, d_scores: Tensor) -> tuple[Tensor | None, ...]:
        queries, weights, keys = ctx.saved_tensors
        d_weights, d_queries = [], []
        others = d_scores[..., None, :], ctx.gradient.sum[: len(keys)]
        for squashed, d_part, d_keys in _in_parts(keys, queries, *others):
            d_weights.append(d_part @ squashed)
            d_sums = torch.ops.aten.sigmoid_backward(d_part.mT * weights, squashed)
            d_queries.append(d_sums.sum(2))
            d_keys.add_(d_sums.sum(1) if d_sums.shape[1] > 1 else d_sums[:, 0])
        return torch.cat(d_queries), torch.cat(d_weights).sum((0, 1, 2)), None, None, None
