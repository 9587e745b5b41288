"""Small ONNX graphs for tests, and their evaluation by `onnx` alone."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

QONNX_OPS = (
    *("BipolarQuant", "Quant", "IntQuant", "MultiThreshold", "XnorPopcountMatMul"),
    *("Im2Col", "MaxPoolNHWC"),
)


class Graph:
    """`graph.Add(x, 1.0)` adds a node and returns its output. Lists and arrays are constants."""

    def __init__(self, shape, seed=0, dtype=np.float32, domain="qonnx.custom_op.general"):
        self.shape, self.dtype, self.domain = shape, np.dtype(dtype), domain
        self.rng = np.random.default_rng(seed)
        self.nodes, self.constants = [], []

    def __getattr__(self, op):
        def add(*operands, outputs=1, **attributes):
            name = f"{op.lower()}{len(self.nodes)}"
            results = [f"{name}.{index}" for index in range(outputs)]
            domain = self.domain if op in QONNX_OPS else ""
            inputs = [self.tensor(operand) for operand in operands]
            self.nodes.append(
                helper.make_node(op, inputs, results, name, None, domain, **attributes)
            )
            return results[-1]

        return add

    def tensor(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def signs(self, *shape):
        return self.rng.choice([-1.0, 1.0], shape)

    def binarise(self, x):
        return self.Where(self.GreaterOrEqual(x, 0.0), 1.0, -1.0)

    def norm(self, x, width, spread=3):
        """A batch norm with negative gammas and a zero one."""
        gamma, beta, mean = self.rng.normal(size=(3, width))
        gamma[0] = 0
        variance = self.rng.uniform(1, 9, width)
        return self.BatchNormalization(x, gamma, beta / 2, mean * spread, variance, epsilon=1e-3)

    def model(self, opset=19):
        kind = helper.np_dtype_to_tensor_dtype(self.dtype)
        start = helper.make_tensor_value_info("x", kind, self.shape)
        end = helper.make_empty_tensor_value_info(self.nodes[-1].output[-1])
        graph = helper.make_graph(self.nodes, "test", [start], [end], self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])

    def save(self, folder, **options):
        onnx.save(self.model(), folder / "model.onnx", **options)
        return folder / "model.onnx"

    def run(self, data):
        return ReferenceEvaluator(self.model()).run(None, {"x": data.astype(self.dtype)})[0]


def two_layers(first=None, sign=None, inputs=12, **options):
    """A graph up to the sums of its five classes, and that tensor."""
    graph = Graph([None, inputs], **options)
    x = first(graph, "x") if first else graph.binarise("x")
    x = (sign or Graph.binarise)(graph, graph.norm(graph.MatMul(x, graph.signs(inputs, 16)), 16))
    return graph, graph.MatMul(x, graph.signs(16, 5))
