"""Dynamic int8 quantization of an ONNX graph's large matrix products.

Weights get a scale per output column, and activations a scale per vector. ONNX Runtime's quantizer
uses one scale for a whole batch, which would make a row's output depend on the other rows.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

_MIN_WEIGHTS = 4096  # a smaller matrix stays in float32
_MAX_INT_WEIGHT = 63  # with more, a CPU that lacks VNNI overflows as it adds two products
_RUNTIME_DOMAIN = "com.microsoft"
_CONSTANTS = {
    "int8.last": np.array([-1]),  # the axis of a vector
    "int8.tiny": np.array(1e-12, np.float32),  # an epsilon, so that no scale is zero
    "int8.unit": np.array(1 / 127, np.float32),  # the scale of activations within [-1, 1]
    "int8.zero": np.array(128, np.uint8),  # their zero point
}


def quantize(model: onnx.ModelProto) -> None:
    """Replace, in place, each MatMul or Gemm with a large constant matrix by int8 operators."""
    graph = model.graph
    constants = {init.name: numpy_helper.to_array(init) for init in graph.initializer} | _CONSTANTS
    nodes = [new for node in graph.node for new in _quantize_node(node, constants)]
    used = {name for node in nodes for name in node.input} | {out.name for out in graph.output}
    del graph.node[:], graph.initializer[:]
    graph.node.extend(nodes)
    graph.initializer.extend(
        numpy_helper.from_array(array, name) for name, array in constants.items() if name in used
    )
    model.opset_import.append(helper.make_opsetid(_RUNTIME_DOMAIN, 1))


def _quantize_node(
    node: onnx.NodeProto, constants: dict[str, NDArray[Any]]
) -> Iterator[onnx.NodeProto]:
    """Yield the node itself, or the nodes that replace it. Their weights join `constants`."""
    weights = constants.get(node.input[1]) if node.op_type in ("MatMul", "Gemm") else None
    if weights is None or weights.ndim != 2 or weights.size < _MIN_WEIGHTS:
        yield node
        return
    if any(attribute.name == "transB" and attribute.i for attribute in node.attribute):
        weights = weights.T
    inputs, _, *bias = node.input
    (out,) = node.output
    # The weights' scales, and the weights in int8.
    constants[f"{out}.steps"] = np.abs(weights).max(0) / _MAX_INT_WEIGHT + _CONSTANTS["int8.tiny"]
    constants[f"{out}.matrix"] = np.round(weights / constants[f"{out}.steps"]).astype(np.int8)

    # Divide each input vector by its largest magnitude, and quantize it.
    yield helper.make_node("Abs", [inputs], [f"{out}.size"])
    yield helper.make_node("ReduceMax", [f"{out}.size", "int8.last"], [f"{out}.most"])
    yield helper.make_node("Add", [f"{out}.most", "int8.tiny"], [f"{out}.top"])
    yield helper.make_node("Div", [inputs, f"{out}.top"], [f"{out}.unit"])
    yield helper.make_node(
        "QuantizeLinear", [f"{out}.unit", "int8.unit", "int8.zero"], [f"{out}.small"]
    )
    # Multiply in integers, and restore each vector's magnitude.
    yield helper.make_node(
        "MatMulIntegerToFloat",
        [f"{out}.small", f"{out}.matrix", "int8.unit", f"{out}.steps", "int8.zero"],
        [f"{out}.sums"],
        domain=_RUNTIME_DOMAIN,
    )
    yield helper.make_node("Mul", [f"{out}.sums", f"{out}.top"], [f"{out}.scaled" if bias else out])
    if bias:
        yield helper.make_node("Add", [f"{out}.scaled", *bias], [out])
