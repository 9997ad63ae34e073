"""Products with a tensor that every step of a decoder reads, such as the encoded source.

Left to autograd, each step would write a gradient as large as that tensor, and add it to the rest.
Here a step only notes its two thin factors, and the gradient is one product at the end.
"""

from typing import Any, Self, TypeAlias

import torch
from torch import Tensor
from torch.nn.functional import linear, pad

from zhaiyao.models.precision import in_bf16

_FEW = 8


class Gradient:
    """The gradient of a tensor [B, S, H], gathered in parts that each cover its first rows."""

    def __init__(self, like: Tensor) -> None:
        self._like = like
        self._factors: list[tuple[Tensor, Tensor]] = []
        self._sum: Tensor | None = None

    def add_product(self, left: Tensor, right: Tensor) -> None:
        """Add the product of left [b, N, S], transposed, and right [b, N, H]."""
        self._factors.append((left, right))

    @property
    def sum(self) -> Tensor:
        """A buffer to add to in place."""
        if self._sum is None:
            self._sum = torch.zeros_like(self._like)
        return self._sum

    def take(self) -> Tensor:
        """Return the whole, and start afresh."""
        if self._factors:
            left, right = map(self._joined, zip(*self._factors, strict=True))
            total = left.mT @ right if self._sum is None else self._sum.baddbmm_(left.mT, right)
        else:
            total = self.sum
        self._factors, self._sum = [], None
        return total

    def _joined(self, parts: tuple[Tensor, ...]) -> Tensor:
        return torch.cat([pad_rows(part, len(self._like)) for part in parts], dim=1)


class Shared:
    """A tensor [B, S, H] for the products here. An operation that uses it must take its `link`."""

    def __init__(self, tensor: Tensor) -> None:
        self.value = tensor.detach()
        self.gradient = Gradient(self.value)
        self.link: Tensor = _Link.apply(tensor, self.gradient)  # type: ignore[no-untyped-call]

    def __getitem__(self, rows: slice) -> Self:
        """A product takes as many of the first rows as its other factor has."""
        return self


Operand: TypeAlias = Tensor | Shared


def shared(tensor: Tensor) -> Operand:
    """Prepare a tensor to be read many times."""
    wanted = tensor.requires_grad and torch.is_grad_enabled()
    return Shared(tensor) if wanted and not in_bf16(tensor) else tensor


def product(left: Tensor, right: Operand, transposed: bool = False) -> Tensor:
    """Multiply left [b, N, ...] by right, or by its transpose."""
    if isinstance(right, Tensor):
        # With few vectors on the left, this order spares a copy of the large factor.
        few = transposed and right.size(0) > 1 and left.size(1) <= _FEW
        return (right @ left.mT).mT if few else left @ (right.mT if transposed else right)
    given = right.link, right.value[: len(left)], right.gradient, transposed
    result: Tensor = _Product.apply(left, *given)  # type: ignore[no-untyped-call]
    return result


def projected(inputs: Tensor, weight: Operand, bias: Tensor) -> Tensor:
    """A linear layer on inputs [N, E]. A shared weight is a batch of one."""
    if isinstance(weight, Tensor):
        return linear(inputs, weight, bias)
    return product(inputs[None], weight, transposed=True).squeeze(0) + bias


def pad_rows(tensor: Tensor, rows: int) -> Tensor:
    """Add rows of zeros, up to the given number."""
    missing = rows - len(tensor)
    return pad(tensor, [0, 0] * (tensor.ndim - 1) + [0, missing]) if missing else tensor


class _Link(torch.autograd.Function):
    """Autograd comes back here after all that took the link, so the gradient is then complete."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor, gradient: Gradient) -> Tensor:
        ctx.gradient = gradient
        return tensor.new_zeros(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, None]:
        return ctx.gradient.take(), None


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, left: Tensor, link: Tensor, right: Tensor, gradient: Gradient, transposed: bool
    ) -> Tensor:
        ctx.save_for_backward(left, right)
        ctx.gradient, ctx.transposed = gradient, transposed
        return product(left, right, transposed)

    @staticmethod
    def backward(ctx: Any, d_result: Tensor) -> tuple[Tensor | None, ...]:
        left, right = ctx.saved_tensors
        ctx.gradient.add_product(*((d_result, left) if ctx.transposed else (left, d_result)))
        return product(d_result, right, not ctx.transposed), None, None, None, None
