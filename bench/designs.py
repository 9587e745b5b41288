"""Random networks and small designs, of every form, encoder and head. The tests share them."""

import random
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from xnorforge.compiler.design import Design, compile_network
from xnorforge.compiler.plan import Form, Plan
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
FORMS: tuple[Form, ...] = ("engine", "engine", "streamed", "engine", "unrolled")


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


def random_design(seed: int, small: bool = False) -> Design:
    """A `small` one has half the widths and at most three layers, and compiles sooner."""
    draw = random.Random(seed)
    form, head = FORMS[seed % len(FORMS)], HEADS[seed % len(HEADS)]
    bits = None if form == "unrolled" else draw.choice([None, None, None, 1, 3])
    depth = draw.randint(1 if form != "streamed" or head in ("bits", "class") else 2, 5 - 2 * small)
    # Very narrow layers are rare, as they hide the faults of those before them.
    widths = [draw.choices([1, 5, 24, 67], [1, 1, 4, 4])[0]]
    widths += draw.choices([1, 2, 7, 16, 21, 33], [1, 1, 4, 4, 4, 4], k=depth - 1)
    widths.append(draw.choice([1, 2, 5, 10, 13]))
    widths = [-(-width // (1 + small)) for width in widths]
    network = random_network(widths, head, bits, draw.random() < 0.5, seed)
    device = draw.choice(["up5k", "ecp5-25"])
    if form != "engine":
        simd = widths[0] if form == "unrolled" else 2 * draw.randint(1, 12)
        return compile_network(network, Plan(device, form, simd))
    simd = 2 * draw.randint(1, 20 // (1 + small))
    pe, lanes = draw.randint(1, 7), draw.randint(1, 4)
    drain = max(-(-pe // simd), draw.choice([1, draw.randint(1, pe)]))
    head_width = pe if head == "bits" else draw.choice([n for n in (1, 2, 4) if n <= pe])
    head_drain = draw.randint(1, pe // head_width) if "class" in head else 1
    folding = (simd, pe, lanes, head_width * head_drain, drain, head_drain)
    prompt, reloadable = draw.random() < 0.3, draw.random() < 0.2
    return compile_network(
        network, Plan(device, form, *folding, prompt=prompt, reloadable=reloadable)
    )
