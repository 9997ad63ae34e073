"""Exporting a network's `start` and `step` as two ONNX graphs, traced from the code that trains it.

`models/onnx/backend.py` runs the graphs, and describes their inputs and outputs.
"""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import onnx
import onnx_ir.passes.common as passes
import torch
from onnxscript.optimizer import optimize
from torch import Tensor, nn

from zhaiyao.contract import BOS, EOS, flatten_arrays, map_arrays, unflatten_arrays

_OPSET = 20
_NO_SIZE_LIMIT = 2**31


def export_graphs(network: Any) -> tuple[onnx.ModelProto, onnx.ModelProto]:
    """Return the `start` and `step` graphs of a network that is on the CPU, in evaluation mode."""
    # An axis whose size differs between the two examples is exported as dynamic.
    sources, step_inputs, (memory, state) = _example(
        network, rows=3, beams=4, source_length=7, steps=5, num_banned=6
    )
    other_sources, other_step_inputs, _ = _example(
        network, rows=4, beams=5, source_length=8, steps=6, num_banned=7
    )
    memory_names = [f"memory{i}" for i in range(len(flatten_arrays(memory)))]
    state_names = [f"state{i}" for i in range(len(flatten_arrays(state)))]
    first = network.step(memory, state, step_inputs[0])
    optional = [name for name in ("attention", "copy_share") if getattr(first, name) is not None]

    def start(sources: Tensor) -> list[Tensor]:
        return flatten_arrays(network.start(sources))

    def step(tokens: Tensor, banned: Tensor, count: Tensor, *arrays: Tensor) -> list[Tensor]:
        result = network.step(*unflatten_arrays((memory, state), arrays), tokens)
        allowed = result.probs.scatter(-1, banned, 0)
        shape = [*allowed.shape[:2], count.shape[0]]
        top = torch.onnx.ops.symbolic_multi_out(
            "TopK",
            [allowed, count.sum(0, keepdim=True).clamp(max=allowed.shape[-1])],
            dtypes=[allowed.dtype, torch.int64],
            shapes=[shape, shape],
        )
        return [*top, allowed, *flatten_arrays((result.attention, result.copy_share, result.state))]

    return (
        _trace(
            _FunctionModule(network, start),
            [sources],
            [other_sources],
            input_names=["sources"],
            output_names=memory_names + state_names,
        ),
        _trace(
            _FunctionModule(network, step),
            step_inputs,
            other_step_inputs,
            input_names=["tokens", "banned", "count", *memory_names, *state_names],
            output_names=["best", "ids", "probs", *optional, *(f"next_{n}" for n in state_names)],
        ),
    )


def _example(
    network: Any, rows: int, beams: int, source_length: int, steps: int, num_banned: int
) -> tuple[Tensor, list[Tensor], Any]:
    """Return an input of `start`, the flat inputs of `step`, and the (memory, state) among them."""
    sources, tokens = torch.full((rows, source_length), EOS), torch.full((rows, beams), BOS)
    memory, state = network.start(sources)
    state = map_arrays(lambda tensor: tensor.repeat_interleave(beams, dim=1), state)
    for _ in range(steps):
        state = network.step(memory, state, tokens).state
    banned = torch.full((rows, beams, num_banned), BOS)
    count = torch.ones(beams, dtype=torch.int64)
    arrays = (
        x.clone(memory_format=torch.contiguous_format) for x in flatten_arrays((memory, state))
    )
    return sources, [tokens, banned, count, *arrays], (memory, state)


class _FunctionModule(nn.Module):
    """A function of a network, as the module that the exporter needs."""

    def __init__(self, network: nn.Module, function: Callable[..., list[Tensor]]) -> None:
        super().__init__()
        self.network, self._function = network, function

    def forward(self, inputs: list[Tensor]) -> list[Tensor]:
        # The same tensor may be returned twice, and each output needs its own name.
        return [output.clone() for output in self._function(*inputs)]


def _trace(
    module: nn.Module,
    example: list[Tensor],
    other_example: list[Tensor],
    input_names: Sequence[str],
    output_names: Sequence[str],
) -> onnx.ModelProto:
    """Export and optimize a module. Axes whose sizes differ between the examples are dynamic."""
    dynamic_axes = [
        {axis: torch.export.Dim.DYNAMIC for axis in range(a.ndim) if a.size(axis) != b.size(axis)}
        for a, b in zip(example, other_example, strict=True)
    ]
    with _quiet():
        program = torch.onnx.export(
            module.eval(),
            (example,),
            dynamic_shapes=(dynamic_axes,),
            input_names=input_names,
            output_names=output_names,
            opset_version=_OPSET,
            optimize=False,
            verbose=False,
        )
        assert program
        # Constant folding: each weight becomes one constant, in the form in which it is multiplied.
        optimize(program.model, input_size_limit=_NO_SIZE_LIMIT, output_size_limit=_NO_SIZE_LIMIT)
    passes.ClearMetadataAndDocStringPass()(program.model)  # the metadata contains local file paths
    return program.model_proto


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence the exporter's warnings and logs, which are about its own internals."""
    previous_level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(previous_level)
