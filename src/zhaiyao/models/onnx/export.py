"""A network's `start` and `step` as two ONNX graphs, traced from the code that trains it.

`predictors/exported.py` runs them, and names their inputs and outputs.
"""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
import onnx_ir.passes.common as passes
import torch
from onnxscript.optimizer import optimize
from torch import Tensor, nn

from zhaiyao.contract import BOS, EOS, arrays_of, with_arrays
from zhaiyao.models.backend import TorchBackend

_OPSET = 20
_ANY_SIZE = 2**31

# Rows, beams, source positions, tokens read and banned. What differs between the two may vary.
_SHAPES = (3, 4, 7, 5, 6), (4, 5, 8, 6, 7)


def export_graphs(network: Any) -> tuple[onnx.ModelProto, onnx.ModelProto]:
    """Return the graphs of a network that is on the CPU, in evaluation mode."""
    (sources, given, like), (other_sources, other, _) = (_example(network, *s) for s in _SHAPES)
    memories, states = (
        [f"{name}{i}" for i in range(len(arrays_of(part)))]
        for name, part in zip(("memory", "state"), like, strict=True)
    )
    first = network.step(like[0], like[1], given[0])
    extras = [name for name in ("attention", "copy_share") if getattr(first, name) is not None]

    def start(sources: Tensor) -> list[Tensor]:
        return arrays_of(network.start(sources))

    def step(tokens: Tensor, banned: Tensor, count: Tensor, *parts: Tensor) -> list[Tensor]:
        memory, state = with_arrays(like, parts)
        found = network.step(memory, state, tokens)
        allowed = found.probs.scatter(-1, banned, 0)
        shape = [*allowed.shape[:2], count.shape[0]]
        best = torch.onnx.ops.symbolic_multi_out(
            "TopK",
            [allowed, count.sum(0, keepdim=True).clamp(max=allowed.shape[-1])],
            dtypes=[allowed.dtype, torch.int64],
            shapes=[shape, shape],
        )
        return [*best, allowed, *arrays_of((found.attention, found.copy_share, found.state))]

    inputs = ["tokens", "banned", "count", *memories, *states]
    outputs = ["best", "ids", "probs", *extras, *(f"next_{name}" for name in states)]
    return (
        _traced(network, start, [sources], [other_sources], ["sources"], memories + states),
        _traced(network, step, given, other, inputs, outputs),
    )


def _example(
    network: Any, rows: int, beams: int, width: int, read: int, banned: int
) -> tuple[Tensor, list[Tensor], Any]:
    """Return the input of `start`, the inputs of `step`, and the memory and state among those."""
    sources, tokens = torch.full((rows, width), EOS), torch.full((rows, beams), BOS)
    memory, state = network.start(sources)
    backend = TorchBackend(network, sources.device)
    state = backend.select_beams(state, np.arange(rows), np.zeros((rows, beams), np.int64))
    for _ in range(read):
        state = network.step(memory, state, tokens).state
    rules = torch.full((rows, beams, banned), BOS), torch.ones(beams, dtype=torch.int64)
    parts = [
        part.clone(memory_format=torch.contiguous_format) for part in arrays_of((memory, state))
    ]
    return sources, [tokens, *rules, *parts], (memory, state)


class _Calling(nn.Module):
    def __init__(self, network: nn.Module, function: Callable[..., list[Tensor]]) -> None:
        super().__init__()
        self.network, self._function = network, function

    def forward(self, inputs: list[Tensor]) -> list[Tensor]:
        return [output.clone() for output in self._function(*inputs)]  # one may be given twice


def _traced(
    network: nn.Module,
    function: Callable[..., list[Tensor]],
    example: list[Tensor],
    other: list[Tensor],
    inputs: Sequence[str],
    outputs: Sequence[str],
) -> onnx.ModelProto:
    varying = [
        {axis: torch.export.Dim.DYNAMIC for axis in range(a.ndim) if a.size(axis) != b.size(axis)}
        for a, b in zip(example, other, strict=True)
    ]
    with _quiet():
        program = torch.onnx.export(
            _Calling(network, function).eval(),
            (example,),
            dynamic_shapes=(varying,),
            input_names=inputs,
            output_names=outputs,
            opset_version=_OPSET,
            optimize=False,
            verbose=False,
        )
        assert program
        # Each weight becomes one constant, in the form in which it is multiplied.
        optimize(program.model, input_size_limit=_ANY_SIZE, output_size_limit=_ANY_SIZE)
    passes.ClearMetadataAndDocStringPass()(program.model)  # it holds paths on this computer
    return program.model_proto


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter's notes are about its own workings."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
