"""Replaces `torch.matmul` and `linear` where every decoder step multiplies by the same tensor.

Such a tensor is the encoded source or a recurrent weight, in a decoder that trains step by step.
With autograd, each step would allocate a gradient as large as that tensor and add it to the total.
Here each step only records its two thin factors, and the gradient is one product at the end.

In shapes, b <= B is the number of leading rows that are still active at a step.
"""

from typing import Any, Self, TypeAlias, cast

import torch
from torch import Tensor
from torch.nn.functional import linear, pad

from zhaiyao.models.devices import in_bf16

_MAX_THIN_VECTORS = 8


class DeferredGradient:
    """The gradient of a tensor [B, S, H], collected from steps that each cover its leading rows.

    Attributes:
        factors: a pair (left [b, N, S], right [b, N, H]) for each step that adds `left.mT @ right`.
    """

    def __init__(self, like: Tensor) -> None:
        self._like = like
        self.factors: list[tuple[Tensor, Tensor]] = []
        self._buffer: Tensor | None = None

    @property
    def buffer(self) -> Tensor:
        """A tensor [B, S, H] to add to in place, for a gradient that is not such a product."""
        if self._buffer is None:
            self._buffer = torch.zeros_like(self._like)
        return self._buffer

    def pop(self) -> Tensor:
        """Return the total gradient [B, S, H], and reset it."""
        if self.factors:
            left, right = (
                torch.cat([pad_rows(factor, len(self._like)) for factor in side], dim=1)
                for side in zip(*self.factors, strict=True)
            )
            total = (
                left.mT @ right if self._buffer is None else self.buffer.baddbmm_(left.mT, right)
            )
        else:
            total = self.buffer
        self.factors, self._buffer = [], None
        return total


class Shared:
    """A tensor [B, S, H] that many steps read, and whose gradient is deferred until after them all.

    Attributes:
        value: the tensor, detached.
        gradient: where the backward pass of each step records its contribution.
        link: a dummy scalar. Each operation on `value` must take it as an input, so that autograd
            runs the backward pass of all of them before it asks for the gradient.
    """

    def __init__(self, tensor: Tensor) -> None:
        self.value = tensor.detach()
        self.gradient = DeferredGradient(self.value)
        self.link: Tensor = _Link.apply(tensor, self.gradient)  # type: ignore[no-untyped-call]

    def __getitem__(self, rows: slice) -> Self:
        """Ignore slicing: a product uses as many leading rows as its other operand has."""
        return self


Operand: TypeAlias = Tensor | Shared


def shared(tensor: Tensor) -> Operand:
    """Wrap a tensor in `Shared` if it needs a gradient and autocast is off."""
    needs_grad = tensor.requires_grad and torch.is_grad_enabled()
    return Shared(tensor) if needs_grad and not in_bf16(tensor) else tensor


def shared_matmul(left: Tensor, right: Operand, transposed: bool = False) -> Tensor:
    """Return left [b, N, S] @ right [B, S, H], or if `transposed` left [b, N, H] @ right.mT."""
    if isinstance(right, Tensor):
        # With few vectors on the left, this order avoids a copy of the large operand.
        is_thin = transposed and right.size(0) > 1 and left.size(1) <= _MAX_THIN_VECTORS
        return (right @ left.mT).mT if is_thin else left @ (right.mT if transposed else right)
    return cast(Tensor, _SharedMatmul.apply(left, right.link, right, transposed))  # type: ignore[no-untyped-call]


def shared_linear(inputs: Tensor, weight: Operand, bias: Tensor) -> Tensor:
    """As `linear`, on inputs [N, E]. A `Shared` weight has the shape [1, H, E]."""
    if isinstance(weight, Tensor):
        return linear(inputs, weight, bias)
    return shared_matmul(inputs[None], weight, transposed=True).squeeze(0) + bias


def pad_rows(tensor: Tensor, rows: int) -> Tensor:
    """Pad the first axis with zeros, to the length `rows`."""
    missing = rows - len(tensor)
    return pad(tensor, [0, 0] * (tensor.ndim - 1) + [0, missing]) if missing else tensor


class _Link(torch.autograd.Function):
    """Makes `Shared.link`. Its backward pass runs last, and hands autograd the total gradient."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor, gradient: DeferredGradient) -> Tensor:
        ctx.gradient = gradient
        return tensor.new_zeros(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, None]:
        return ctx.gradient.pop(), None


class _SharedMatmul(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, link: Tensor, right: Shared, transposed: bool) -> Tensor:
        active_rows = right.value[: len(left)]
        ctx.save_for_backward(left, active_rows)
        ctx.gradient, ctx.transposed = right.gradient, transposed
        return shared_matmul(left, active_rows, transposed)

    @staticmethod
    def backward(ctx: Any, d_result: Tensor) -> tuple[Tensor | None, ...]:
        left, right = ctx.saved_tensors
        ctx.gradient.factors.append((d_result, left) if ctx.transposed else (left, d_result))
        return shared_matmul(d_result, right, not ctx.transposed), None, None, None
