"""Replaces `tanh(keys + queries) @ weight`, the scores of additive (Bahdanau) attention.

Autograd would keep the intermediate tensor [B, N, S, H]. On a CPU it is here computed a few rows at
a time, so that it stays in the cache, and recomputed in the backward pass. It contains sigmoids and
not tanh: tanh(x) = 2 sigmoid(2x) - 1, the caller applies the factors of 2, and a softmax ignores
the constant.
"""

from collections.abc import Iterator
from typing import Any, cast

import torch
from torch import Tensor

from zhaiyao.models.kernels.products import DeferredGradient, Operand, Shared

_CHUNK_ELEMENTS = 2**18  # elements of the intermediate tensor that are computed at a time


def additive_scores(keys: Operand, queries: Tensor, weight: Tensor) -> Tensor:
    """Return sigmoid(keys [B, S, H] + queries [B, N, H]) @ weight [H], of shape [B, N, S]."""
    if isinstance(keys, Shared):
        link, value, gradient = keys.link, keys.value[: len(queries)], keys.gradient
    elif keys.is_cpu and not (keys.requires_grad or torch.compiler.is_exporting()):
        link, value, gradient = keys, keys, DeferredGradient(keys)  # which nothing reads
    else:
        return _activations(keys, queries) @ weight
    return cast(Tensor, _AdditiveScores.apply(queries, weight, link, value, gradient))  # type: ignore[no-untyped-call]


def _activations(keys: Tensor, queries: Tensor) -> Tensor:
    return (keys[:, None] + queries[:, :, None]).sigmoid_()


def _chunks(keys: Tensor, queries: Tensor, *others: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Yield the activations [rows, N, S, H] of each chunk of rows, and those rows of `others`."""
    rows = (
        max(_CHUNK_ELEMENTS // (keys[0].numel() * queries.shape[1]), 1)
        if keys.is_cpu
        else len(keys)
    )
    splits = (tensor.split(rows) for tensor in (keys, queries, *others))
    for chunk_keys, chunk_queries, *chunk_others in zip(*splits, strict=True):
        yield _activations(chunk_keys, chunk_queries), *chunk_others


class _AdditiveScores(torch.autograd.Function):
    """The keys' gradient is added to `gradient`, and not returned. See `products.Shared`."""

    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        weight: Tensor,
        link: Tensor,
        keys: Tensor,
        gradient: DeferredGradient,
    ) -> Tensor:
        ctx.save_for_backward(queries, weight, keys)
        ctx.gradient = gradient
        return torch.cat([activations @ weight for (activations,) in _chunks(keys, queries)])

    @staticmethod
    def backward(ctx: Any, d_scores: Tensor) -> tuple[Tensor | None, ...]:
        queries, weight, keys = ctx.saved_tensors
        d_weight, d_queries = [], []
        for activations, d_chunk, d_keys in _chunks(
            keys, queries, d_scores[..., None, :], ctx.gradient.buffer[: len(keys)]
        ):
            d_weight.append(d_chunk @ activations)
            d_sums = torch.ops.aten.sigmoid_backward(d_chunk.mT * weight, activations)
            d_queries.append(d_sums.sum(2))
            d_keys.add_(d_sums.sum(1) if d_sums.shape[1] > 1 else d_sums[:, 0])
        return torch.cat(d_queries), torch.cat(d_weight).sum((0, 1, 2)), None, None, None
