"""A place in the unit square for every code and neuron, so that wires can be kept short.

Each layer is spread over the whole square along a Hilbert curve. So neurons whose numbers are close
lie close, and the adders that count neighbouring neurons have short wires too.
"""

import math
from typing import NamedTuple

import numpy as np

from xnorforge.model.network import Integers, Reals
from xnorforge.model.reading import Array
from xnorforge.model.training.batches import image_axes

CURVE_LEVELS = 8
CURVE_POINTS = 4**CURVE_LEVELS
# The rows of distances that are in memory at once.
BLOCK = 256


class Plane(NamedTuple):
    """The places of the `codes` that vary, and the points of the curve that neurons share out.

    `crowd` is the share of a layer that lies up to each point of the `curve`.
    """

    codes: Integers
    code_places: Reals
    curve: Reals
    crowd: Reals

    @classmethod
    def of(cls, samples: Array, shape: tuple[int, ...], images: bool) -> "Plane":
        """`samples` are rows of codes, and `shape` is that of one sample's features."""
        ones = samples.mean(axis=0)
        variances = ones * (1 - ones)
        codes = np.flatnonzero(variances >= variances.max() / 100)
        curve, crowd = hilbert_curve(), np.ones(CURVE_POINTS)
        if images:
            axes = image_axes(shape)
            sides = np.array(shape)[axes]
            pixels = np.indices((*shape, len(ones) // math.prod(shape)))[axes].reshape(2, -1)
            places = (pixels.T[codes] + 0.5) / sides
            # Neurons gather where the pictures differ, and leave blank margins alone.
            busy = np.zeros(sides)
            np.add.at(busy, tuple(pixels), variances + np.finfo(np.float32).tiny)
            crowd = busy[tuple((curve * sides).astype(int).T)]
        else:
            # With no picture to follow, the columns lie along the curve in their own order.
            places = curve[(_middles(len(codes)) * CURVE_POINTS).astype(int)]
        return cls(codes, places, curve, np.cumsum(crowd) / crowd.sum())

    def neuron_places(self, neurons: int, groups: int = 1) -> Reals:
        """Each of the equal `groups` of consecutive neurons runs along the whole curve."""
        along = _middles(neurons).reshape(-1, groups).T.ravel()
        return self.curve[np.searchsorted(self.crowd, along)]


def hilbert_curve() -> Reals:
    """Its points in order. Each level is four copies of the last, two of them mirrored."""
    x = y = np.array([0.5])
    for _ in range(CURVE_LEVELS):
        x, y = (
            np.concatenate([y, x, x + 1, 2 - y]) / 2,
            np.concatenate([x, y + 1, y + 1, 1 - x]) / 2,
        )
    return np.stack([x, y], axis=1)


def nearest(readers: Reals, sources: Reals, count: int) -> Integers:
    """For each of the `readers`, the numbers of the `count` nearest `sources`, in no order."""
    found = []
    for start in range(0, len(readers), BLOCK):
        # The squared distance, less the reader's own square, which changes no order.
        distances = np.square(sources).sum(axis=1) - 2 * readers[start : start + BLOCK] @ sources.T
        found.append(np.argpartition(distances, count - 1, axis=1)[:, :count].copy())
    return np.concatenate(found)


def _middles(parts: int) -> Reals:
    return (np.arange(parts) + 0.5) / parts
