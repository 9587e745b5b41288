"""Inputs for when the user gives none: random ones, and ones that sit on the thresholds."""

import numpy as np

from xnorforge.compiler.lowering import FARTHEST_THRESHOLD
from xnorforge.compiler.ports import input_planes, lowest_code
from xnorforge.model.golden import Codes
from xnorforge.model.network import CutEncoder, Network

RANDOM_SAMPLES = 2048
# Enough that a neuron which is off by one changes some answer, even behind an argmax.
EDGE_SAMPLES = 4096
MOST_PER_NEURON = 64


def make_codes(network: Network, seed: int = 0) -> Codes:
    """The extremes, random codes, and codes on both sides of each first-layer threshold.

    Those leave the later layers' sums spread over their thresholds too.
    """
    random = np.random.default_rng(seed)
    lowest = lowest_code(network)
    highest = lowest + (1 << input_planes(network)) - 1

    def uniform(count: int) -> Codes:
        return random.integers(lowest, highest + 1, (count, network.widths[0]), np.int32)

    extremes = np.full((2, network.widths[0]), [[lowest], [highest]], np.int32)
    if not network.layers:
        return np.concatenate([extremes, uniform(RANDOM_SAMPLES)])

    layer = network.layers[0]
    count = max(2, min(MOST_PER_NEURON, EDGE_SAMPLES // len(layer.weights))) * len(layer.weights)
    fires, neuron = np.divmod(np.arange(count), len(layer.weights))
    # Each row has its own order of features, in which they move to their limits.
    order = random.permuted(np.tile(np.arange(network.widths[0]), (count, 1)), axis=1)
    weights = np.take_along_axis(layer.weights[neuron], order, axis=1).astype(np.int64)
    edge = layer.thresholds[neuron, 0].clip(-FARTHEST_THRESHOLD, FARTHEST_THRESHOLD)
    if isinstance(network.encoder, CutEncoder):
        edge = (edge + weights.sum(axis=1)) // 2
    codes = uniform(count)
    short = (edge + fires % 2 - (weights * codes).sum(axis=1))[:, None]
    direction = np.sign(short) * weights
    room = np.where(direction > 0, highest - codes, codes - lowest)
    moved = codes + direction * (np.abs(short) - (room.cumsum(axis=1) - room)).clip(0, room)
    np.put_along_axis(codes, order, moved, axis=1)
    return np.concatenate([extremes, uniform(RANDOM_SAMPLES), codes])
