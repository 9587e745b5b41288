"""`Layer`: integer weights with thresholds, dense or slid over an image."""

from dataclasses import asdict, dataclass
from operator import index
from typing import Any

import numpy as np

from xnorforge.model import limits
from xnorforge.model.levels import SIGNS, Levels
from xnorforge.model.validity import Integers, Reals, Weights, require, require_matrix
from xnorforge.model.windows import Image, Pool, Window


def narrowed(weights: Weights) -> Weights:
    """The weights in the narrowest type that holds their negatives too."""
    require_matrix(weights, "the weights")
    require(weights.dtype.kind == "i", f"weights must be signed integers, not {weights.dtype}")
    largest = max(int(weights.max()), -int(weights.min()))
    require(largest < 1 << limits.SCORE_BITS, "the weights overflow 48 bits")
    return weights.astype(np.min_scalar_type(-largest - 1), copy=False)


def largest_sums(weights: Weights, inputs: Levels) -> Reals:
    """A bound on the size of each neuron's dot product."""
    return np.asarray(abs(weights).sum(axis=1, dtype=np.float64) * inputs.largest)


@dataclass(frozen=True, eq=False)
class Layer:
    """Neuron n gives level k of `levels` when `weights[n] @ x` is above k of `thresholds[n]`.

    x holds the levels of the layer before. Each row of thresholds ascends, and may repeat.

    With a `window` it is a convolution: x is one patch, in raster order, with `fill` for each value
    of the padding. Its outputs then go through the `pools` in turn.
    """

    weights: Weights
    thresholds: Integers
    levels: Levels = SIGNS
    window: Window | None = None
    fill: int = 0
    pools: tuple[Pool, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", narrowed(self.weights))
        limits.require_within(self.levels.count, limits.LEVELS, "the number of a layer's levels")
        given, shape = self.thresholds, (len(self.weights), self.levels.count - 1)
        require(given.shape == shape, f"thresholds of shape {shape} are needed, not {given.shape}")
        require(given.dtype.kind == "i", f"thresholds cannot be {given.dtype}")
        require((given[:, 1:] >= given[:, :-1]).all(), "each neuron's thresholds must ascend")
        object.__setattr__(self, "thresholds", given.astype(np.int64, copy=False))
        object.__setattr__(self, "fill", index(self.fill))
        require(abs(self.fill) < 1 << limits.SCORE_BITS, "the padding's value overflows 48 bits")
        limits.require_within(len(self.pools), limits.DEPTH, "the number of a layer's pools")
        require(self.window or not self.pools, "only a convolution can be pooled")

    @property
    def neurons(self) -> int:
        return len(self.weights)

    def images(self, read: Image) -> list[Image]:
        """What it makes of the image that it reads, and then what each of its pools makes."""
        images = [(self.window or Window.covering(read)).over(read, len(self.weights))]
        for pool in self.pools:
            images.append(pool.over(images[-1]))
        return images

    @property
    def shape(self) -> str:
        """A convolution and its pools. The usual kernels, 3x3 and 2x2, go without saying."""
        assert self.window
        marks = [(f"c{len(self.weights)}", self.window.kernel, "3x3")]
        marks += [({"max": "p", "sum": "s"}[p.kind], p.window.kernel, "2x2") for p in self.pools]
        return " ".join(mark + f"({kernel})" * (kernel != usual) for mark, kernel, usual in marks)

    @property
    def geometry(self) -> dict[str, Any]:
        """The fields that a convolution has beyond a dense layer's, as plain data."""
        assert self.window
        pools = [pool.to_dict() for pool in self.pools]
        return {"window": asdict(self.window), "fill": self.fill, "pools": pools}

    @property
    def walk(self) -> tuple[object, ...]:
        """What it reads, and when. A pool's minima are left out, as training chooses them."""
        return self.window, self.fill, [(pool.window, pool.kind) for pool in self.pools]

    @property
    def pooled_levels(self) -> Levels:
        levels = self.levels
        for pool in self.pools:
            levels = pool.levels(levels)
        return levels
