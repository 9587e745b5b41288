"""Loading an ONNX file, and putting its many spellings into one."""

import copy
import math
import re
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import external_data_helper, helper, inliner, numpy_helper

from xnorforge.model import limits
from xnorforge.model.folding.refusal import refusal
from xnorforge.model.levels import SIGNS, Levels
from xnorforge.model.reading import AGAIN, Array

QONNX = "qonnx.custom_op.general"
QUANTISERS = ("BipolarQuant", "Quant", "IntQuant", "MultiThreshold")
QONNX_OPS = (*QUANTISERS, "Trunc", "XnorPopcountMatMul", "Im2Col", "MaxPoolNHWC")
PRODUCTS = ("MatMul", "Gemm", "XnorPopcountMatMul", "MatMulInteger")
SUMS = (*PRODUCTS, "Conv", "AveragePool", "GlobalAveragePool", "ReduceMean", "ReduceSum")
# After one of these, the 0 of an earlier Sign has been dealt with by the graph itself.
DECISIONS = ("Sign", "Where", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Relu")
FINN_TYPES = {"BIPOLAR": SIGNS, "BINARY": Levels(0, 1, 2), "TERNARY": Levels(-1, 1, 3)}
NODE_LIMIT = 1 << 14
KEEP_TOGETHER = "keep it beside the model, or export the model as one file"


@dataclass(frozen=True, eq=False)
class Graph:
    """The nodes that the output depends on, in order. `shape` has the batch first."""

    nodes: list[onnx.NodeProto]
    constants: dict[str, Array]
    opset: int
    input: str
    input_type: np.dtype[Any]
    shape: tuple[int, ...]
    output: str
    declared_inputs: Levels | None

    @property
    def batch(self) -> int:
        return self.shape[0] if len(self.shape) > 1 else 1

    @property
    def sample_shape(self) -> tuple[int, ...]:
        return self.shape[1:] or self.shape


def describe(node: onnx.NodeProto) -> str:
    return f"{node.op_type} {node.name or node.output[0]!r}"


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    values = {item.name: helper.get_attribute_value(item) for item in node.attribute}
    return {name: v.decode() if isinstance(v, bytes) else v for name, v in values.items()}


def load_graph(given: Path | onnx.ModelProto, sign_of_zero: int | None) -> Graph:
    if isinstance(given, Path):
        model, folder = onnx.load_model_from_string(given.read_bytes()), given.parent
    elif isinstance(given, onnx.ModelProto):
        model, folder = copy.deepcopy(given), None  # We rename some of its nodes.
    else:
        raise refusal(
            "it is neither a path nor an onnx.ModelProto",
            "save or export the model, or give its weights to from_arrays",
        )
    if not model.graph.node or not model.graph.output:
        raise refusal(
            "damaged, cut short or not an ONNX, Keras or npz model: it has no graph", AGAIN
        )
    limits.require_within(len(model.graph.node), NODE_LIMIT, "the number of nodes")
    _load_tensors(model, folder)
    if any(function.name not in QONNX_OPS for function in model.functions):
        model = _inline_functions(model)
    graph = model.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in constants]
    if len(inputs) != 1:
        raise refusal(
            f"the graph needs one input, not {[value.name for value in inputs]}",
            "export it with its weights, and with all the features in one tensor",
        )
    output = _main_output(graph)
    nodes = _needed_nodes(list(graph.node), output)
    for node in nodes:
        if node.op_type in QONNX_OPS:
            node.domain = QONNX
        elif node.domain == "ai.onnx":
            node.domain = ""
        if node.op_type == "Trunc" and len(node.input) != 6:
            raise refusal(
                f"{describe(node)}: only version 2 is supported, which has six inputs",
                "export the model with a newer Brevitas",
            )
    if sign_of_zero:
        _settle_signs(nodes, sign_of_zero)
    opsets = [entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")]
    tensor = inputs[0].type.tensor_type
    input_type = np.dtype(helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    shape = _input_shape([dim.dim_value for dim in tensor.shape.dim])
    name, opset = inputs[0].name, max(opsets or [11])
    return Graph(nodes, constants, opset, name, input_type, shape, output, _declared(graph, name))


def _declared(graph: onnx.GraphProto, tensor: str) -> Levels | None:
    """The integers that a float tensor holds, by FINN's annotation."""
    notes = [note for note in graph.quantization_annotation if note.tensor_name == tensor]
    entries = {entry.key: entry.value for n in notes for entry in n.quant_parameter_tensor_names}
    name = entries.get("finn_datatype", "")
    if (kind := re.fullmatch(r"(U?)INT(\d\d?)", name)) and 0 < int(kind[2]) <= limits.INPUT_BITS:
        count = 1 << int(kind[2])
        return Levels(0 if kind[1] else -count // 2, 1, count)
    return FINN_TYPES.get(name)


def _load_tensors(model: onnx.ModelProto, folder: Path | None) -> None:
    in_nodes = [item.t for node in model.graph.node for item in node.attribute if item.t.dims]
    total = 0
    for tensor in (*model.graph.initializer, *in_nodes):
        limits.require_within(math.prod(tensor.dims), limits.SYNAPSES, "the size of a tensor")
        if external_data_helper.uses_external_data(tensor):
            info = external_data_helper.ExternalDataInfo(tensor)
            if folder is None:
                raise refusal(f"its external data {info.location!r} is not loaded", "give its path")
            file = (folder / info.location).resolve()
            if not file.is_relative_to(folder.resolve()):
                raise refusal(
                    f"its external data {info.location!r} is outside its own folder", KEEP_TOGETHER
                )
            if not file.is_file():
                raise refusal(
                    f"its external data {info.location!r} is missing from its folder", KEEP_TOGETHER
                )
            total += info.length or file.stat().st_size
            limits.require_within(total, limits.MODEL_BYTES, "the external data's size in bytes")
            external_data_helper.load_external_data_for_tensor(tensor, str(folder))
            tensor.data_location = onnx.TensorProto.DEFAULT


def _inline_functions(model: onnx.ModelProto) -> onnx.ModelProto:
    own = [(item.domain, item.name) for item in model.functions if item.name not in QONNX_OPS]
    return inliner.inline_selected_functions(model, own)


def _main_output(graph: onnx.GraphProto) -> str:
    """Scores may be offered beside the class that is taken from them."""
    names = [value.name for value in graph.output]
    ends = {node.output[-1] for node in graph.node if node.op_type in ("ArgMax", "TopK")}
    chosen = [name for name in names if len(names) == 1 or name in ends]
    if len(chosen) != 1:
        raise refusal(f"the graph needs one output, not {names}", "export only the scores")
    return str(chosen[0])


def _needed_nodes(nodes: list[onnx.NodeProto], output: str) -> list[onnx.NodeProto]:
    """In an order that can be run, which FINN's files do not always have."""
    maker = {name: index for index, node in enumerate(nodes) for name in node.output if name}
    needs: dict[int, list[int]] = {}
    waiting = [maker[output]]
    while waiting:
        if (index := waiting.pop()) not in needs:
            needs[index] = [maker[name] for name in nodes[index].input if name in maker]
            waiting += needs[index]
    return [nodes[index] for index in TopologicalSorter(needs).static_order()]


def _settle_signs(nodes: list[onnx.NodeProto], sign_of_zero: int) -> None:
    """Give the user's choice to each Sign whose 0 would reach a sum or the output."""
    decided: set[str] = set()
    for node in reversed(nodes):
        later = any(name in decided for name in node.output)
        decides = node.op_type in (*DECISIONS, *QUANTISERS)
        if node.op_type not in SUMS and (later or decides):
            decided.update(node.input)
        if node.op_type == "Sign" and not later:
            node.op_type, node.domain = "BinarySign", QONNX
            node.attribute.append(helper.make_attribute("zero", sign_of_zero))


def _input_shape(dims: list[int]) -> tuple[int, ...]:
    if len(dims) > 1:
        dims[0] = max(dims[0], 1)
    if not dims or min(dims) < 1:
        raise refusal("the input's shape is not fixed", "export it with only the batch dynamic")
    limits.require_within(math.prod(dims[1:] or dims), limits.WIDTH, "the number of inputs")
    limits.require_within(
        math.prod(dims), limits.MAP_VALUES, "the size of the input batch", "export a batch of one"
    )
    return tuple(dims)
