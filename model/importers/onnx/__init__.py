"""QONNX, FINN-ONNX and plain ONNX."""

from pathlib import Path

import numpy as np
import onnx

from xnorforge.model.folding.source import Source
from xnorforge.model.importers.onnx.graph import load_graph
from xnorforge.model.importers.onnx.reference import Reference
from xnorforge.model.importers.onnx.walk import Walk


def read_onnx(model: Path | onnx.ModelProto, sign_of_zero: int | None) -> Source:
    graph = load_graph(model, sign_of_zero)
    with np.errstate(all="ignore"):
        walk = Walk(graph)
    return walk.found.source(
        graph.sample_shape,
        ending=walk.ending,
        reference=Reference(graph, walk.taps, walk.class_tensor),
        declared_inputs=graph.declared_inputs,
    )
