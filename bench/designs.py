"""Random networks, with every encoder and head. The tests share them."""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from xnorforge.model.golden import Codes
from xnorforge.model.network import (
    SIGNS,
    BitsHead,
    ClassHead,
    CutEncoder,
    Encoder,
    Head,
    IntegerEncoder,
    Integers,
    Layer,
    Levels,
    Network,
    Table,
    ValueHead,
    Weights,
)

HEADS = ("bits", "class", "scaled class", "values")
TERNARY = Levels(-1, 1, 3)
# Tables of few inputs are rare, as pruning leaves little of them.
FAN_INS = (1, 2, 3, 3, 4, 4, 4, 5, 5, 6, 6, 6)
# 1 is ±1, k is all of k-bit two's complement, and "narrow k" and "ternary" lack its lowest value.
WeightBits = int | str


def random_network(
    widths: Sequence[int],
    head: str = "class",
    bits: int | None = None,
    signed: bool = False,
    seed: int = 0,
    weight_bits: WeightBits | Sequence[WeightBits] = 1,
    levels: Levels | Sequence[Levels] = SIGNS,
) -> Network:
    """Its thresholds spread over the sums, so a sign fires about half the time.

    `weight_bits` and `levels` are one choice for all layers, or a list with one for each. A head
    has no levels, and one of bits has signs. Values have wider weights in place of 1 bit.
    """
    rng, depth = np.random.default_rng(seed), len(widths) - 1
    kinds = [weight_bits] * depth if isinstance(weight_bits, int | str) else weight_bits
    outputs = [levels] * depth if isinstance(levels, Levels) else levels
    encoder = random_encoder(widths[0], bits, signed)
    layers: list[Layer] = []
    reads = encoder.levels
    for shape, kind, gives in zip(
        pairwise(widths), kinds, [*outputs[: depth - 1], SIGNS], strict=True
    ):
        weights = random_weights(rng, shape[::-1], kind)
        layers.append(Layer(weights, _random_thresholds(rng, weights, reads, gives), gives))
        reads = gives
    if head == "bits":
        return Network(encoder, tuple(layers), BitsHead())
    last = layers.pop()
    size = widths[-1]
    top: Head
    if head == "values":
        weights = rng.integers(-20, 21, last.weights.shape) if kinds[-1] == 1 else last.weights
        top = ValueHead(weights.astype(np.int64), np.full(size, 0.125), np.zeros(size))
    else:
        scales = rng.integers(5, 12, size) if head == "scaled class" else np.ones(size, int)
        top = ClassHead(last.weights, scales, -last.thresholds[:, 0] * scales)
    return Network(encoder, tuple(layers), top)


def sparsened(network: Network, seed: int = 0, kept: float = 0.3, tables: float = 0.4) -> Network:
    """The same shape, where each neuron has about the share `kept` of its weights.

    About the share `tables` of its hidden layers are tables instead, if they read two levels.
    """
    rng, layers, reads = np.random.default_rng(seed), list[Layer | Table](), network.encoder.levels

    def thinned(weights: Weights) -> Weights:
        return np.asarray(weights * (rng.random(weights.shape) < kept * 2 * rng.random()))

    for layer, inputs in zip(network.layers, network.widths, strict=False):
        assert isinstance(layer, Layer)
        if reads.count == 2 and rng.random() < tables:
            layers.append(random_table(rng, inputs, layer.neurons, rng.choice(FAN_INS)))
        else:
            weights = thinned(layer.weights)
            thresholds = _random_thresholds(rng, weights, reads, layer.levels)
            layers.append(Layer(weights, thresholds, layer.levels))
        reads = layers[-1].levels
    head = network.head
    if not isinstance(head, BitsHead):
        head = replace(head, weights=thinned(head.weights))
    if isinstance(head, ClassHead):
        centres = _random_thresholds(rng, head.weights, reads, SIGNS)[:, 0]
        head = replace(head, offsets=-centres * head.scales)
    return replace(network, layers=tuple(layers), head=head)


def random_table(rng: np.random.Generator, inputs: int, neurons: int, fan_in: int) -> Table:
    entries = rng.random((neurons, 1 << fan_in)) < 0.5
    return Table(rng.integers(inputs, size=(neurons, fan_in)), entries)


def random_encoder(features: int, bits: int | None, signed: bool) -> Encoder:
    if bits is None:
        return CutEncoder(np.full((features, 1), 0.5))
    return IntegerEncoder(bits, signed, np.zeros(features), np.ones(features))


def random_bits(depth: int, seed: int, most: int = 8) -> dict[str, Any]:
    """Keywords for `random_network`: each layer's weights and levels, of up to `most` bits."""
    draw = random.Random(seed)

    def weights(k: int) -> WeightBits:
        kinds: list[WeightBits] = [1, "ternary", k, f"narrow {k}"]
        return draw.choice(kinds)

    def levels(k: int) -> Levels:
        half = 1 << (k - 1)
        relu, signed = Levels(0, 1, draw.choice([2, 2 * half])), Levels(-half, 1, 2 * half)
        return draw.choice([SIGNS, TERNARY, relu, signed, Levels(1 - half, 1, 2 * half - 1)])

    return {
        "weight_bits": [weights(draw.randint(2, most)) for _ in range(depth)],
        "levels": [levels(draw.randint(2, most)) for _ in range(depth)],
    }


def random_weights(rng: np.random.Generator, shape: tuple[int, int], kind: WeightBits) -> Weights:
    if kind == 1:
        return rng.choice(np.array([-1, 1], np.int8), shape)
    bits = 2 if kind == "ternary" else int(str(kind).removeprefix("narrow "))
    half = 1 << (bits - 1)
    # Folding negates the rows of neurons that fall as their sums rise.
    negated = rng.choice([-1, 1], (shape[0], 1))
    return np.asarray(rng.integers(isinstance(kind, str) - half, half, shape) * negated)


def _random_thresholds(
    rng: np.random.Generator, weights: Weights, reads: Levels, gives: Levels
) -> Integers:
    centre = weights.sum(axis=1, keepdims=True) * (reads.lowest + reads.highest) / 2
    spread = 1.0 if reads == SIGNS else reads.step * reads.count / 4
    deviation = spread * np.sqrt(np.square(weights, dtype=np.float64).sum(axis=1, keepdims=True))
    drawn = rng.normal(
        centre, deviation / (3 if gives.count == 2 else 1), (len(weights), gives.count - 1)
    )
    return np.sort(np.floor(drawn).astype(np.int64), axis=1)


def random_codes(network: Network, samples: int, seed: int = 0) -> Codes:
    encoder = network.encoder
    lowest, highest = getattr(encoder, "lowest", 0), getattr(encoder, "highest", 1)
    return np.random.default_rng(seed).integers(lowest, highest + 1, (samples, encoder.width))
