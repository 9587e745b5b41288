"""The graph as `onnx`'s reference evaluator runs it, which knows nothing of our folding."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from xnorforge.model.folding.source import Trace
from xnorforge.model.importers.flow import Layout
from xnorforge.model.importers.onnx import images, operators
from xnorforge.model.importers.onnx.graph import QONNX, Graph
from xnorforge.model.reading import Array

# onnx has no DequantizeLinear before this opset.
DEQUANTIZE_OPSET = 19


class Tap(NamedTuple):
    """A tensor that holds the prelude's outputs, or a stage's."""

    name: str
    layout: Layout


def _operator(name: str, run: Any, domain: str = QONNX) -> type[OpRun]:
    def _run(_: OpRun, *inputs: Array, **attrs: Any) -> tuple[Array]:
        given = {key: value for key, value in attrs.items() if value is not None}
        return (np.asarray(run(given, *inputs)),)

    return type(name, (OpRun,), {"op_domain": domain, "_run": _run})


def _multi_threshold(attrs: operators.Attributes, x: Array, thresholds: Array) -> Array:
    layout = attrs.get("data_layout") or "NC"
    columns = (operators.along_channels(column, x.ndim, layout) for column in thresholds.T)
    return operators.count_thresholds(attrs, x, *columns)


def _batch_norm(attrs: operators.Attributes, x: Array, *parameters: Array) -> Array:
    return operators.batch_norm(
        attrs, x, *(operators.along_channels(p, x.ndim) for p in parameters)
    )


def _dequantize(attrs: operators.Attributes, x: Array, *vectors: Array) -> Array:
    rank = x.ndim + 1 - attrs.get("axis", 1) % max(x.ndim, 1)
    shaped = (operators.along_channels(v, rank) if np.ndim(v) else v for v in vectors)
    return operators.ELEMENTWISE["DequantizeLinear"](attrs, x, *shaped)


def _max_pool(attrs: operators.Attributes, x: Array) -> Array:
    return np.moveaxis(images.sliding(attrs).pool(np.moveaxis(x, 1, -1)), -1, 1)


def _patches(attrs: operators.Attributes, x: Array) -> Array:
    window = images.patch_sliding(attrs).window(x.shape[1:-1])
    patches = window.patches(x, attrs.get("pad_value", 0))
    return patches.reshape(*patches.shape[:3], -1)


OPERATORS = [
    *(
        _operator(name, operators.ELEMENTWISE[name])
        for name in ("BipolarQuant", "BinarySign", "Quant", "IntQuant", "Trunc")
    ),
    _operator("MultiThreshold", _multi_threshold),
    _operator("XnorPopcountMatMul", lambda _, a, b: a @ b + (1 - a) @ (1 - b)),
    _operator("Im2Col", _patches),
    _operator("MaxPoolNHWC", lambda attrs, x: images.sliding(attrs).pool(x)),
    # onnx's own loops over every output in Python.
    _operator("MaxPool", _max_pool, domain=""),
    # onnx's own takes the `momentum` of opsets 9 to 13 as a request for training mode.
    _operator("BatchNormalization", _batch_norm, domain=""),
]


def evaluator(
    nodes: Sequence[onnx.NodeProto], opset: int, *more: type[OpRun]
) -> ReferenceEvaluator:
    graph = helper.make_graph(nodes, "graph", [], [])
    if opset < DEQUANTIZE_OPSET:
        more = (*more, _operator("DequantizeLinear", _dequantize, domain=""))
    return ReferenceEvaluator(graph, opsets={"": opset, QONNX: 1}, new_ops=[*OPERATORS, *more])


def run_node(node: onnx.NodeProto, opset: int, inputs: dict[str, Array]) -> dict[str, Array]:
    names = [name for name in node.output if name]
    return dict(
        zip(names, map(np.asarray, evaluator([node], opset).run(names, inputs)), strict=True)
    )


class Reference:
    """Runs the graph on rows of features and reads the tensors that `taps` name."""

    def __init__(self, graph: Graph, taps: Sequence[Tap], class_tensor: str | None) -> None:
        self.graph, self.taps = graph, taps
        self.names = [tap.name for tap in taps] + ([class_tensor] if class_tensor else [])
        varying = {graph.input}
        self.nodes, fixed = [], []
        for node in graph.nodes:
            if varying.isdisjoint(node.input):
                fixed.append(node)
            else:
                varying.update(node.output)
                self.nodes.append(node)
        names = [name for node in fixed for name in node.output if name]
        values = evaluator(fixed, graph.opset).run(names, graph.constants) if names else []
        self.constants = graph.constants | dict(zip(names, values, strict=True))
        self.as_exported = evaluator(self.nodes, graph.opset)
        self.widens: bool | None = None

    def __call__(self, features: Array) -> Trace:
        """Exports often fix the batch at 1. A wider one is used if it gives the same tensors."""
        if self.widens is None:
            self.widens = self._can_widen(np.resize(features, (3, features.shape[1])))
        tensors = self._run_wide(features) if self.widens else self._run_narrow(features)
        values = [tap.layout.rows(tensor) for tensor, tap in zip(tensors, self.taps, strict=False)]
        return Trace(values, tensors[-1][:, 0] if len(tensors) > len(values) else None)

    def _run_narrow(self, features: Array) -> list[Array]:
        graph = self.graph
        batches = np.resize(features, (-(-len(features) // graph.batch), *graph.shape))
        runs = [self._run(self.as_exported, batch, graph.batch) for batch in batches]
        return [np.concatenate(parts)[: len(features)] for parts in zip(*runs, strict=True)]

    def _run_wide(self, features: Array) -> list[Array]:
        batch = features.reshape(-1, *self.graph.sample_shape)
        return self._run(self._widened, batch, len(features))

    def _run(self, runner: ReferenceEvaluator, batch: Array, rows: int) -> list[Array]:
        tensors = runner.run(self.names, self.constants | {self.graph.input: batch})
        return [np.asarray(tensor).reshape(rows, -1) for tensor in tensors]

    def _can_widen(self, features: Array) -> bool:
        narrow = self._run_narrow(features)
        try:
            wide = self._run_wide(features)
        except (ValueError, TypeError, RuntimeError, IndexError):
            return False
        pairs = zip(narrow, wide, strict=True)
        return all(a.shape == b.shape and np.allclose(a, b, atol=1e-4) for a, b in pairs)

    @cached_property
    def _widened(self) -> ReferenceEvaluator:
        batch = self.graph.batch

        def reshape(_: operators.Attributes, x: Array, shape: Array) -> Array:
            sizes = [size or x.shape[axis] for axis, size in enumerate(shape)]
            return x.reshape([len(x), *sizes[1:]] if sizes[0] == batch else sizes)

        return evaluator(self.nodes, self.graph.opset, _operator("Reshape", reshape, domain=""))
