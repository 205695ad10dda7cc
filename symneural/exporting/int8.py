"""Store a graph's weights in 8 bits, and multiply by them in integers.

ONNX Runtime's own tool gives all the tokens of a batch one scale. A text's result then depends on the other texts, and
the outliers of one token coarsen all. Here each token has its own scale, and so has each column of a weight.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

_LEVELS = 127
_ZERO = 128  # of the unsigned inputs, which x86 multiplies fastest
_RUNTIME_OPERATORS = "com.microsoft"


def _rounded(weight: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Integers, and their scale, at which `reach` is the largest integer."""
    scale = np.maximum(reach, np.finfo(np.float32).eps) / np.float32(_LEVELS)
    return np.round(weight / scale).astype(np.int8), scale


def _column_reach(weight: np.ndarray) -> np.ndarray:
    """[columns]: the largest magnitude of a weight, or of the sum of two that lie in rows 2k and 2k + 1.

    x86 without VNNI adds the products of such a pair in 16 bits. An input is at most 255, so a pair that sums to at
    most 128 cannot overflow, and the quick kernel is exact. That costs less precision than weights of 7 bits.
    """
    pairs = np.add.reduceat(weight, np.arange(0, len(weight), 2))
    return np.abs(np.concatenate([weight, pairs])).max(0)


class _Rewriter:
    """Collects the nodes and the constants of the new graph."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._inputs: dict[str, tuple[str, str]] = {}
        self._step, self._zero = self._constant(np.float32(1 / _LEVELS)), self._constant(np.uint8(_ZERO))

    def _constant(self, values: np.ndarray | np.generic) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values), f"int8/constant_{len(self.constants)}"))
        return self.constants[-1].name

    def _node(self, operator: str, *inputs: str, output: str | None = None, **attributes: int | str) -> str:
        output = output or f"int8/{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))  # type: ignore[arg-type]
        return output

    def _input(self, name: str) -> tuple[str, str]:
        """Each row in integers, and its largest magnitude. Queries, keys and values share them."""
        if name not in self._inputs:
            peak = self._node("ReduceMax", self._node("Abs", name), self._constant(np.array([-1], dtype=np.int64)))
            self._inputs[name] = (
                self._node("QuantizeLinear", self._node("Div", name, peak), self._step, self._zero),
                peak,
            )
        return self._inputs[name]

    def product(self, name: str, weight: np.ndarray, output: str, bias: str | None = None) -> None:
        (rows, peak), (integers, scale) = self._input(name), _rounded(weight, _column_reach(weight))
        operands = rows, self._constant(integers), peak, self._constant(scale / _LEVELS), self._zero
        product = self._node(
            "MatMulIntegerToFloat", *operands, output=None if bias else output, domain=_RUNTIME_OPERATORS
        )
        if bias:  # the operator would scale its own bias with each row
            self._node("Add", product, bias, output=output)

    def lookup(self, table: np.ndarray, ids: str, output: str) -> None:
        parts = _rounded(table, np.abs(table).max(1, keepdims=True))
        rows, scale = (self._node("Gather", self._constant(part), ids) for part in parts)
        self._node("Mul", self._node("Cast", rows, to=onnx.TensorProto.FLOAT), scale, output=output)


def _is_linear_layer(gemm: onnx.NodeProto) -> bool:
    settings = {item.name: helper.get_attribute_value(item) for item in gemm.attribute}
    return settings == {"alpha": 1, "beta": 1, "transB": 1}


def quantize(model: onnx.ModelProto) -> None:
    """Change every product with a matrix of weights, and every lookup in one."""
    graph, new = model.graph, _Rewriter()
    matrices = {item.name: item for item in graph.initializer if len(item.dims) == 2 and item.data_type == item.FLOAT}
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in matrices:
            new.product(node.input[0], numpy_helper.to_array(matrices[node.input[1]]), node.output[0])
        elif node.op_type == "Gemm" and node.input[1] in matrices and _is_linear_layer(node):
            new.product(
                node.input[0], numpy_helper.to_array(matrices[node.input[1]]).T, node.output[0], *node.input[2:]
            )
        elif node.op_type == "Gather" and node.input[0] in matrices and not any(axis.i for axis in node.attribute):
            new.lookup(numpy_helper.to_array(matrices[node.input[0]]), node.input[1], node.output[0])
        else:
            new.nodes.append(node)
    used = {name for node in new.nodes for name in node.input}
    constants = [item for item in [*graph.initializer, *new.constants] if item.name in used]
    graph.CopyFrom(helper.make_graph(new.nodes, graph.name, graph.input, graph.output, constants))
    if all(opset.domain != _RUNTIME_OPERATORS for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid(_RUNTIME_OPERATORS, 1))
