"""An ONNX graph's large products, in 8-bit integers.

Each input vector gets a scale of its own. ONNX Runtime's quantizer takes one for a whole batch,
which would make a row's output depend on its neighbours.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

_LEAST = 4096  # weights
_WEIGHT_LEVELS = 63  # with more, a CPU that lacks VNNI overflows as it adds two products
_RUNTIME = "com.microsoft"
_SHARED = {
    "int8.last": np.array([-1]),
    "int8.tiny": np.array(1e-12, np.float32),
    "int8.unit": np.array(1 / 127, np.float32),
    "int8.zero": np.array(128, np.uint8),
}


def quantize(model: onnx.ModelProto) -> None:
    """Replace each product with a large matrix of weights."""
    graph = model.graph
    constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer} | _SHARED
    nodes = [new for node in graph.node for new in _in_integers(node, constants)]
    used = {name for node in nodes for name in node.input} | {each.name for each in graph.output}
    del graph.node[:], graph.initializer[:]
    graph.node.extend(nodes)
    graph.initializer.extend(
        numpy_helper.from_array(v, k) for k, v in constants.items() if k in used
    )
    model.opset_import.append(helper.make_opsetid(_RUNTIME, 1))


def _in_integers(
    node: onnx.NodeProto, constants: dict[str, NDArray[Any]]
) -> Iterator[onnx.NodeProto]:
    """Yield the nodes that stand for a node, and add their constants."""
    weights = constants.get(node.input[1]) if node.op_type in ("MatMul", "Gemm") else None
    if weights is None or weights.ndim != 2 or weights.size < _LEAST:
        yield node
        return
    if any(each.name == "transB" and each.i for each in node.attribute):
        weights = weights.T
    (inputs, _, *bias), (result,) = node.input, node.output
    size, most, top, unit, small, matrix, steps, sums, scaled = (
        f"{result}.{name}" for name in "size most top unit small matrix steps sums scaled".split()
    )
    constants[steps] = np.abs(weights).max(0) / _WEIGHT_LEVELS + _SHARED["int8.tiny"]
    constants[matrix] = np.round(weights / constants[steps]).astype(np.int8)

    yield helper.make_node("Abs", [inputs], [size])
    yield helper.make_node("ReduceMax", [size, "int8.last"], [most])
    yield helper.make_node("Add", [most, "int8.tiny"], [top])
    yield helper.make_node("Div", [inputs, top], [unit])
    yield helper.make_node("QuantizeLinear", [unit, "int8.unit", "int8.zero"], [small])
    given = [small, matrix, "int8.unit", steps, "int8.zero"]
    yield helper.make_node("MatMulIntegerToFloat", given, [sums], domain=_RUNTIME)
    yield helper.make_node("Mul", [sums, top], [scaled if bias else result])
    if bias:
        yield helper.make_node("Add", [scaled, *bias], [result])
