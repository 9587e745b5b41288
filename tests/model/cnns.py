"""Convolutional ONNX graphs for tests, which grow a layer at a time."""

import numpy as np

from tests.model.graphs import Graph


class Cnn:
    """`x` is the latest tensor, with its channels first. Samples have `shape`."""

    def __init__(self, shape, seed=0, channels_last=False, batch=None):
        self.shape = (*shape[1:], shape[0]) if channels_last else shape
        self.graph = Graph([batch, *self.shape], seed)
        self.rng, self.x = self.graph.rng, "x"
        self.channels, self.sizes = shape[0], np.array(shape[1:])
        self.rank = len(self.sizes)
        if channels_last:
            self.then("Transpose", perm=[0, self.rank + 1, *range(1, self.rank + 1)])

    def then(self, op, *constants, **attributes):
        self.x = getattr(self.graph, op)(self.x, *constants, **attributes)
        return self

    def by_channel(self, values):
        return np.reshape(values, (-1, *[1] * self.rank)) * 1.0

    def quantise(self, kind="sign"):
        if kind == "sign":
            self.x = self.graph.binarise(self.x)
        elif kind == "step":
            self.x = self.graph.Where(self.graph.Greater(self.x, 0.0), 0.5, 0.0)
        elif kind == "odd":
            self.then("Floor").then("Clip", -2.0, 1.0).then("Add", 0.5)
        else:
            ends = {"ternary": (-1.0, 1.0), "relu": (0.0, 7.0), "signed": (-4.0, 3.0)}[kind]
            self.then("Round").then("Clip", *ends).then("Mul", 0.5)
        return self

    def norm(self):
        """With negative scales, and with a channel that is stuck."""
        self.x = self.graph.norm(self.x, self.channels, spread=0.5)
        return self

    def weights(self, *shape, largest=1):
        return self.graph.signs(*shape) * self.rng.integers(1, largest + 1, shape)

    def conv(self, filters, kernel, largest=1, **attributes):
        kernel = np.broadcast_to(kernel, self.rank)
        weights = self.weights(filters, self.channels, *kernel, largest=largest)
        self.channels = filters
        return self.then("Conv", weights, self.rng.normal(size=filters), **attributes).measured()

    def pool(self, kernel, **attributes):
        kernel = np.broadcast_to(kernel, self.rank).tolist()
        return self.then("MaxPool", kernel_shape=kernel, **attributes).measured()

    def pad(self, before, after, value=0.0):
        return self.then("Pad", [0, 0, *before, 0, 0, *after], value).measured()

    def dense(self, neurons=4, channels_last=False):
        if channels_last:
            self.then("Transpose", perm=[0, *range(2, self.rank + 2), 1])
        inputs = self.then("Flatten").run(np.zeros((1, *self.shape))).size
        self.channels = neurons
        return self.then("MatMul", self.weights(inputs, neurons))

    def measured(self):
        self.sizes = np.array(self.run(np.zeros((1, *self.shape))).shape[2:])
        return self

    def noise(self):
        return np.random.default_rng(0).normal(0, 2, (12, *self.shape)).astype(np.float32)

    def run(self, data):
        return self.graph.run(data)

    def model(self):
        return self.graph.model()
