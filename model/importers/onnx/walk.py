"""One pass over the graph that splits it into matrix products and the chains between them."""

import math
from functools import partial
from typing import Any

import numpy as np
import onnx

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.folding.refusal import (
    EXPORT_AGAIN,
    NOT_TRANSPOSED,
    USE_SUPPORTED,
    at,
    refusal,
)
from xnorforge.model.folding.source import Ending
from xnorforge.model.importers.flow import Flow, combine
from xnorforge.model.importers.onnx.graph import PRODUCTS, QONNX, Graph, attributes, describe
from xnorforge.model.importers.onnx.images import ON_IMAGES
from xnorforge.model.importers.onnx.operators import ELEMENTWISE, along_channels
from xnorforge.model.importers.onnx.products import multiply
from xnorforge.model.importers.onnx.reference import Tap, run_node
from xnorforge.model.importers.stages import Stages
from xnorforge.model.reading import Array

MOVES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Gather", "Slice")
BY_CHANNEL = ("BatchNormalization", "MultiThreshold", "QuantizeLinear", "DequantizeLinear")
NO_EFFECT = ("Identity", "Dropout")
ENDINGS = ("Softmax", "LogSoftmax", "ArgMax", "TopK")
AFTER_ENDING = ("Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity")
# What exporters use to compute weights and shapes. Loops and the like could run for ever.
ON_CONSTANTS = (
    *("Constant", "ConstantOfShape", "Concat", "Expand", "Shape", "Size", "Exp", "Log", "Pow"),
    *("Sqrt", "Reciprocal", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceSum", "ReduceProd"),
    *("ReduceL1", "ReduceL2", "Mod", "Split", "Softplus", *MOVES, *NO_EFFECT, *ELEMENTWISE),
)


class Walk:
    """`taps` name the tensors that hold the prelude's output and each stage's."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.found = Stages(graph.shape, graph.batch, graph.input_type)
        self.taps: list[Tap] = []
        self.ending: Ending = "open"
        self.class_tensor: str | None = None
        self._tensors: dict[str, Any] = graph.constants | {graph.input: self.found.start}
        self._ended: set[str] = set()
        self._im2cols: dict[str, onnx.NodeProto] = {}
        for node in graph.nodes:
            with at(describe(node)):
                self._visit(node)
        if self.ending == "open":
            if not isinstance(self._tensors[graph.output], Flow):
                raise refusal("the output does not depend on the input", EXPORT_AGAIN)
            self._finish(graph.output)

    def _visit(self, node: onnx.NodeProto) -> None:
        op, output = node.op_type, node.output[0]
        if node.domain not in ("", QONNX):
            raise _unsupported(node)
        if not self._ended.isdisjoint(node.input):
            return self._after_ending(node)
        if missing := [name for name in node.input if name and name not in self._tensors]:
            raise refusal(f"nothing in the graph makes its input {missing[0]!r}", EXPORT_AGAIN)
        operands = [self._tensors.get(name) for name in node.input]
        first = operands[0] if operands else None
        if op == "CastLike" and isinstance(operands[1], Flow):
            operands[1] = np.zeros((), operands[1].dtype)
        if not any(isinstance(operand, Flow) for operand in operands):
            self._tensors |= self._constant(node, operands)
        elif op in PRODUCTS:
            im2col = self._im2cols.get(node.input[0])
            self._keep(node, multiply(self.found, node, operands, im2col))
        elif op == "Sigmoid" and self._only_ends(output):
            self._end(node, "sigmoid")
        elif op in ELEMENTWISE:
            self._tensors[output] = self._elementwise(node, operands)
        elif not isinstance(first, Flow) or any(isinstance(o, Flow) for o in operands[1:]):
            raise _unsupported(node)
        elif op in ON_IMAGES:
            self._keep(node, ON_IMAGES[op](self.found, describe(node), attributes(node), *operands))
        elif op == "Im2Col":
            if any(user.op_type not in PRODUCTS for user in self._users(output)):
                raise refusal("only a matrix product can follow it", USE_SUPPORTED)
            self._tensors[output], self._im2cols[output] = first, node
        elif op in NO_EFFECT:
            self._tensors[output] = first
        elif op in ("Shape", "Size"):
            self._tensors |= self._constant(node, [first.places])
        elif op in MOVES:
            places = self._constant(node, [first.places, *operands[1:]])[output]
            self._tensors[output] = first.moved(places)
        elif op in ENDINGS:
            self._require_whole_samples(node, first)
            self._end(node, "class")
            self._after_ending(node)
        else:
            raise _unsupported(node)

    def _keep(self, node: onnx.NodeProto, result: Flow) -> None:
        """If the node began a stage, its input is where the one before ended."""
        name = self._im2cols.get(node.input[0], node).input[0]
        if result.segment is not self._tensors[name].segment:
            self.taps.append(Tap(name, self._tensors[name].layout))
        self._tensors[node.output[0]] = result

    def _constant(self, node: onnx.NodeProto, operands: list[Any]) -> dict[str, Array]:
        if node.op_type not in ON_CONSTANTS:
            raise _unsupported(node)
        size = _result_size(node, operands)
        limits.require_within(size, limits.SYNAPSES, "the size of its result")
        return run_node(node, self.graph.opset, dict(zip(node.input, operands, strict=True)))

    def _elementwise(self, node: onnx.NodeProto, operands: list[Any]) -> Flow:
        op, attrs = node.op_type, attributes(node)
        if op in BY_CHANNEL:
            x, *vectors = operands
            if op == "MultiThreshold":
                vectors = list(vectors[0].T)
            if attrs.get("training_mode"):
                raise refusal("it was exported in training mode", "call model.eval() first")
            layout = attrs.get("data_layout") or "NC"
            operands = [x, *(along_channels(v, x.places.ndim, layout) for v in vectors)]
            self.found.has_batch_norm |= op == "BatchNormalization"
        return combine(partial(ELEMENTWISE[op], attrs), operands)

    def _finish(self, tensor: str) -> None:
        flow = self._tensors[tensor]
        self.found.finish(flow)
        self.taps.append(Tap(tensor, flow.layout))

    def _end(self, node: onnx.NodeProto, ending: Ending) -> None:
        self._finish(node.input[0])
        self.ending = ending
        self._ended.update(node.output)

    def _after_ending(self, node: onnx.NodeProto) -> None:
        op, attrs = node.op_type, attributes(node)
        if op in ("ArgMax", "TopK") and self.class_tensor is None:
            self._require_whole_samples(node, self._tensors[self.taps[-1].name])
            count = self._tensors[node.input[1]] if node.input[1:] else attrs.get("k", 1)
            if np.any(count != 1) or not attrs.get("largest", 1):
                raise refusal(
                    "only the one largest class is supported",
                    "export the model without it, and give --scores",
                )
            self.ending = "last class" if attrs.get("select_last_index") else "class"
            self.class_tensor = node.output[-1]
        elif op not in (*AFTER_ENDING, "Softmax", "LogSoftmax", "Log"):
            raise refusal(
                "only an ArgMax may follow a Softmax, and nothing an ArgMax", USE_SUPPORTED
            )
        self._ended.update(node.output)

    def _only_ends(self, tensor: str) -> bool:
        """Whether nothing but an argmax or a change of shape lies between here and the output."""
        users, passing = self._users(tensor), (*AFTER_ENDING, "ArgMax", "TopK")
        return all(user.op_type in passing and self._only_ends(user.output[-1]) for user in users)

    def _users(self, tensor: str) -> list[onnx.NodeProto]:
        return [node for node in self.graph.nodes if tensor in node.input]

    def _require_whole_samples(self, node: onnx.NodeProto, flow: Flow) -> None:
        default = 0 if node.op_type == "ArgMax" else -1
        flow.channels(attributes(node).get("axis", default))


def _result_size(node: onnx.NodeProto, operands: list[Any]) -> int:
    """For the operators that can make a result far larger than their operands."""
    op, shapes = node.op_type, [np.shape(operand) for operand in operands]
    if op == "Concat":
        return sum(map(math.prod, shapes))
    if op == "Gather":
        others = np.delete(shapes[0], attributes(node).get("axis", 0)).tolist()
        return int(math.prod([*others, *shapes[1]]))
    if op in ("ConstantOfShape", "Expand"):
        shapes[-1] = tuple(operands[-1].tolist())
    elif op in BY_CHANNEL or op not in (*ELEMENTWISE, "Pow", "Mod"):
        return 0
    return math.prod(np.broadcast_shapes(*shapes))


def _unsupported(node: onnx.NodeProto) -> InputError:
    if "fpgadataflow" in node.domain or attributes(node).get("backend") == "fpgadataflow":
        return refusal(
            "the model is already lowered to FINN's hardware nodes",
            "give the file from before the conversion to hardware layers",
        )
    if node.op_type == "ConvTranspose":
        return refusal(*NOT_TRANSPOSED)
    return refusal("this operator is not supported", USE_SUPPORTED)
