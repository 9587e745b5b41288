"""`Stage`: one layer of a float network, as any importer reads it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from xnorforge.model.reading import Array
from xnorforge.model.windows import Image, Window

# Maps rows of channels to rows of channels, each element by itself, in the source's own arithmetic.
Chain = Callable[[Array], Array]


def in_turn(steps: Sequence[Chain]) -> Chain:
    def chain(values: Array) -> Array:
        for step in steps:
            values = step(values)
        return values

    return chain


@dataclass(frozen=True, eq=False)
class Pooling:
    """A max pool within a chain. It compares what the part `before` it makes of the sums.

    It ignores its padding, unless that was given a value for each channel.
    """

    name: str
    window: Window
    before: Chain
    padding: Array | None = None


@dataclass(frozen=True, eq=False)
class Stage:
    """`chain(weights @ x)`, where the chain is all that follows: bias, batch norm, activation.

    The sums reach the chain in the type of `weights`. Runtimes do not agree on the last bit of a
    batch norm, so a chain that has one is not `reproducible` to that bit.

    A stage that reads an `image` takes it in raster order. With a `window`, x is one patch of that,
    and `padding` is each channel's value outside it, if any is read. With a `total`, x is what that
    straight line makes of each channel's sum over all pixels.
    """

    name: str
    weights: Array
    chain: Chain
    reproducible: bool = True
    image: Image | None = None
    window: Window | None = None
    padding: Array | None = None
    pools: tuple[Pooling, ...] = ()
    total: Chain | None = None

    @property
    def channels(self) -> int:
        """Those that it reads. The columns of its weights run through them again and again."""
        return self.image.channels if self.image else int(self.weights.shape[1])

    @property
    def positions(self) -> int:
        """How often a sample uses each neuron."""
        return self.window.over(self.image, 1).pixels if self.window and self.image else 1

    def activate(self, sums: Array, chain: Chain | None = None) -> Array:
        """The outputs of its own chain, or of another `chain` in its type."""
        # A cast alone would take a sum that is a hair short of a whole number to the one below.
        sums = sums if self.weights.dtype.kind == "f" else np.rint(sums)
        with np.errstate(all="ignore"):
            return np.asarray((chain or self.chain)(sums.astype(self.weights.dtype)), np.float64)

    def outputs(self, inputs: Array) -> Array:
        """From a flat row for each sample, to the same."""
        x = inputs.astype(self.weights.dtype)
        if self.total:
            x = self.total(x.reshape(len(x), -1, self.channels).sum(axis=1))
        if not (self.window and self.image):
            return self.activate(x @ self.weights.T)
        sums = convolved(x.reshape(-1, *self.image), self.window, self.weights, self.padding)
        for pool in self.pools:
            compared = _taps(pool.window, self.activate(sums, pool.before), -np.inf)
            winners = compared.argmax(axis=3, keepdims=True)
            sums = np.take_along_axis(_taps(pool.window, sums, 0), winners, 3)[:, :, :, 0]
        return self.activate(sums).reshape(len(x), -1)


def convolved(maps: Array, window: Window, weights: Array, padding: Array | None) -> Array:
    """Maps are by sample, row, column and channel."""
    patches = window.patches(maps, 0)
    if padding is not None and padding.any():
        inside = window.patches(np.ones_like(maps[:1], bool), 0)
        patches = np.where(inside, patches, padding.astype(maps.dtype))
    sums = patches.reshape(-1, weights.shape[1]) @ weights.T
    return np.asarray(sums.reshape(*patches.shape[:3], -1))


def max_pooled(maps: Array, window: Window) -> Array:
    return np.asarray(window.patches(maps, maps.min()).max(axis=(3, 4)))


def _taps(window: Window, maps: Array, fill: float) -> Array:
    patches = window.patches(maps, fill)
    return patches.reshape(*patches.shape[:3], window.taps, -1)
