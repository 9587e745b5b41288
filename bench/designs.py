"""Random networks, with every encoder and head. The tests share them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from xnorforge.model.golden import Codes
from xnorforge.model.network import (
    BitsHead,
    ClassHead,
    CutEncoder,
    Encoder,
    Head,
    IntegerEncoder,
    Layer,
    Network,
    ValueHead,
)

HEADS = ("bits", "class", "scaled class", "values")


def random_network(
    widths: Sequence[int],
    head: str = "class",
    bits: int | None = None,
    signed: bool = False,
    seed: int = 0,
) -> Network:
    """Its neurons fire about half the time."""
    rng = np.random.default_rng(seed)
    encoder: Encoder
    if bits is None:
        encoder = CutEncoder(np.full((widths[0], 1), 0.5))
        mean, spread = 0.0, 1.0
    else:
        encoder = IntegerEncoder(bits, signed, np.zeros(widths[0]), np.ones(widths[0]))
        mean, spread = (encoder.lowest + encoder.highest) / 2, 2**bits / 4
    layers = []
    for inputs, neurons in pairwise(widths):
        weights = rng.choice(np.array([-1, 1], np.int8), (neurons, inputs))
        centre = weights.sum(axis=1) * mean
        thresholds = np.floor(rng.normal(centre, spread * inputs**0.5 / 3)).astype(np.int64)
        layers.append(Layer(weights, thresholds))
        mean, spread = 0, 1
    if head == "bits":
        return Network(encoder, tuple(layers), BitsHead())
    last = layers.pop()
    outputs = widths[-1]
    top: Head
    if head == "values":
        weights = rng.integers(-20, 21, last.weights.shape)
        top = ValueHead(weights, np.full(outputs, 0.125), np.zeros(outputs))
    else:
        scales = rng.integers(5, 12, outputs) if head == "scaled class" else np.ones(outputs, int)
        top = ClassHead(last.weights, scales, -last.thresholds * scales)
    return Network(encoder, tuple(layers), top)


def random_codes(network: Network, samples: int, seed: int = 0) -> Codes:
    encoder = network.encoder
    lowest, highest = getattr(encoder, "lowest", 0), getattr(encoder, "highest", 1)
    return np.random.default_rng(seed).integers(lowest, highest + 1, (samples, encoder.width))
