"""Random few-bit networks as QONNX graphs, and a plain evaluation that shares no code with us."""

from dataclasses import dataclass

import numpy as np

from tests.model.graphs import Graph

ROUNDINGS = {
    "ROUND": np.rint,
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "HALF_UP": lambda x: np.trunc(x + np.copysign(0.5, x)),
}
# float32 may put a value this near a turn, in levels, on either side of it.
DOUBT = 2e-3


@dataclass
class Quantiser:
    bits: int
    signed: bool
    narrow: bool
    zero: float
    mode: str
    scale: np.ndarray

    @classmethod
    def draw(cls, rng, bits, size):
        """Its levels span a few times `size`."""
        signed = bits == 1 or rng.random() < 0.6
        narrow = bits > 1 and rng.random() < 0.4
        zero = 0 if signed else rng.choice([0, rng.integers(2**bits - 1)])
        scale = np.float32(size * rng.uniform(2, 4, np.shape(size)) / 2**bits)
        return cls(bits, signed, narrow, float(zero), rng.choice(list(ROUNDINGS)), scale)

    def node(self, graph, x):
        settings = {"signed": int(self.signed), "narrow": int(self.narrow)}
        return graph.Quant(
            x, self.scale, self.zero, float(self.bits), rounding_mode=str(self.mode), **settings
        )

    def __call__(self, x, nudge=0):
        level, count = x / np.float64(self.scale) + self.zero + nudge, 2**self.bits
        if self.bits == 1:
            return np.where(level >= 0, 1, -1) * np.float64(self.scale)
        ends = (
            (self.narrow - count // 2, count // 2 - 1)
            if self.signed
            else (0, count - 1 - self.narrow)
        )
        return (ROUNDINGS[self.mode](level).clip(*ends) - self.zero) * np.float64(self.scale)

    def is_sure(self, x):
        return (self(x, -DOUBT) == self(x, DOUBT)).all(axis=1)


def quantised_graph(seed, layers, data):
    """`layers` has each one's neurons, and the bits of its weights and of its inputs.

    Gives the graph, its scores, and the samples for which float32 leaves no doubt of them.
    """
    graph, sure = Graph([None, data.shape[1]], seed), np.ones(len(data), bool)
    rng, tensor, x = graph.rng, "x", np.float64(data)
    for index, (neurons, weight_bits, input_bits) in enumerate(layers):
        activation = Quantiser.draw(rng, input_bits, 1.0)
        tensor, sure = activation.node(graph, tensor), sure & activation.is_sure(x)
        kernel = Quantiser.draw(rng, weight_bits, np.ones(rng.choice([1, neurons])))
        weights = kernel(rng.normal(size=(x.shape[1], neurons)))
        # A quarter of a level on the side that rounds back to it.
        latent = weights + kernel.scale * {"CEIL": -0.25}.get(kernel.mode, 0.25)
        tensor, x = graph.MatMul(tensor, kernel.node(graph, latent)), activation(x) @ weights
        if index < len(layers) - 1 or rng.random() < 0.5:
            gamma, beta = np.float32(rng.normal(size=(2, neurons)))
            mean, variance = np.float32(x.mean(axis=0)), np.float32(x.var(axis=0) + 0.1)
            tensor = graph.BatchNormalization(tensor, gamma, beta / 4, mean, variance, epsilon=0.0)
            x = gamma * (x - mean) / np.sqrt(np.float64(variance)) + beta / 4
    return graph, x, sure
