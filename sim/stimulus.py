"""Inputs for when the user gives none: random ones, and ones that sit on the thresholds."""

import numpy as np

from xnorforge.compiler.export.budget import Budget
from xnorforge.compiler.ports import input_planes, lowest_code
from xnorforge.model.golden import Codes
from xnorforge.model.network import CutEncoder, Integers, Network, Table
from xnorforge.model.pictures import CANDIDATES, most_telling, telling_images

RANDOM_SAMPLES = 2048
# Enough that a neuron which is off by one changes some answer, even behind an argmax.
EDGE_SAMPLES = 4096
MOST_PER_NEURON = 64
MOST_BITS = 1 << 25
# Some tens of seconds in Verilator.
IMAGES = Budget(fewest=8, most=1024, products=1 << 32, clocks=1 << 22)
# Beyond any dot product, and far from overflow.
FARTHEST_THRESHOLD = 1 << 50


def make_codes(network: Network, seed: int = 0, images: int = IMAGES.fewest) -> Codes:
    """The extremes, random codes, and codes on both sides of each first-layer threshold.

    Those leave the later layers' sums spread over their thresholds too. An image meets each
    threshold at many pixels, so a network of images gets that many made-up `images` instead.
    """
    random = np.random.default_rng(seed)
    lowest = lowest_code(network)
    highest = lowest + (1 << input_planes(network)) - 1

    def uniform(count: int) -> Codes:
        return random.integers(lowest, highest + 1, (count, network.widths[0]), np.int32)

    extremes = np.full((2, network.widths[0]), [[lowest], [highest]], np.int32)
    if network.image:
        return np.concatenate([extremes, telling_images(network, images, seed)])
    layer = next(iter(network.layers), None)
    if layer is None:
        return np.concatenate([extremes, uniform(RANDOM_SAMPLES)])
    if isinstance(layer, Table):
        return np.concatenate([extremes, _for_tables(network, random)])

    count = max(2, min(MOST_PER_NEURON, EDGE_SAMPLES // len(layer.weights))) * len(layer.weights)
    fires, neuron = np.divmod(np.arange(count), len(layer.weights))
    # Each row has its own order of features, in which they move to their limits.
    order = random.permuted(np.tile(np.arange(network.widths[0]), (count, 1)), axis=1)
    weights = np.take_along_axis(layer.weights[neuron], order, axis=1).astype(np.int64)
    chosen = random.integers(layer.thresholds.shape[1], size=count)
    edge = layer.thresholds[neuron, chosen].clip(-FARTHEST_THRESHOLD, FARTHEST_THRESHOLD)
    if isinstance(network.encoder, CutEncoder):
        edge = (edge + weights.sum(axis=1)) // 2
    moved = _moved_toward(edge + fires % 2, uniform(count), weights, lowest, highest)
    codes = np.empty(moved.shape, np.int32)
    np.put_along_axis(codes, order, moved, axis=1)
    return np.concatenate([extremes, uniform(RANDOM_SAMPLES), codes])


def _for_tables(network: Network, random: np.random.Generator) -> Codes:
    """Bits, from few ones to many. A wrong entry moves a count by one, so keep close calls."""
    count = max(EDGE_SAMPLES, min(CANDIDATES * EDGE_SAMPLES, MOST_BITS // network.widths[0]))
    chances = random.integers(256, size=(count, 1), dtype=np.uint8)
    bits = random.integers(256, size=(count, network.widths[0]), dtype=np.uint8) < chances
    lowest = lowest_code(network)
    return most_telling(network, bits.astype(np.int8) + lowest, EDGE_SAMPLES)


def _moved_toward(
    goals: Integers, codes: Codes, weights: Integers, lowest: int, highest: int
) -> Codes:
    """Codes whose dot products come near the goals. Smaller weights make up what is left."""
    sizes = np.abs(weights)
    for _ in range(int(sizes.max()).bit_length()):
        short = (goals - (weights * codes).sum(axis=1))[:, None]
        direction = np.sign(short) * np.sign(weights) * (sizes <= np.abs(short))
        room = np.where(direction > 0, highest - codes, codes - lowest) * np.abs(direction)
        left = np.abs(short) - ((room * sizes).cumsum(axis=1) - room * sizes)
        codes = codes + direction * (left // sizes.clip(min=1)).clip(0, room)
    return codes
