"""The golden model's layers. Each takes rows of codes and gives the number of each level."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from xnorforge.model.blocks import pieces
from xnorforge.model.network import Layer, Levels, Table, Weights, largest_sums
from xnorforge.model.windows import Image, Pool

Step = Callable[[NDArray[Any]], NDArray[Any]]
# Below this, a float32 holds every integer.
EXACT_FLOAT32 = 1 << 24
# With fewer inputs than this, parting two neurons' sums costs more than sharing a product saves.
FEWEST_PAIRED_INPUTS = 128


class DotProducts:
    """`weights @ x` for rows of codes, in the narrowest float type that holds every sum exactly.

    A code k stands for `lowest + step * k`.
    """

    def __init__(self, weights: Weights, inputs: Levels, codes_are_levels: bool = False) -> None:
        lowest, step = (0, 1) if codes_are_levels else (inputs.lowest, inputs.step)
        reach = largest_sums(weights, inputs).max() * (2 if lowest else 1)
        self.dtype = np.float32 if reach < EXACT_FLOAT32 else np.float64
        self.matrix: NDArray[Any] = weights.T.astype(self.dtype) * step
        self.shift = (weights.sum(axis=1, dtype=np.int64) * lowest).astype(self.dtype)

    def __call__(self, codes: NDArray[Any]) -> NDArray[Any]:
        dots: NDArray[Any] = codes.astype(self.dtype) @ self.matrix
        dots += self.shift
        return dots


class Staircase:
    """Counts the thresholds below each dot product by bisection, in a pass for each bit."""

    def __init__(self, layer: Layer, dtype: DTypeLike = np.float64) -> None:
        self.bits, neurons = layer.levels.bits, len(layer.weights)
        # A threshold too large for the float type rounds to one that no sum reaches either.
        self.table = np.full((neurons, 1 << self.bits), np.inf, dtype)
        self.table[:, : layer.levels.count - 1] = layer.thresholds
        self.middle = self.table[:, (1 << (self.bits - 1)) - 1].copy()
        self.starts = np.arange(neurons) << self.bits

    def __call__(self, dots: NDArray[Any]) -> NDArray[np.uint8]:
        counts: NDArray[np.uint8] = (dots > self.middle).view(np.uint8)
        if self.bits > 1:
            counts <<= self.bits - 1
        for bit in reversed(range(self.bits - 1)):
            tried = self.table.take(counts + (self.starts + (1 << bit) - 1))
            counts |= (dots > tried).view(np.uint8) << bit
        return counts


class PatchProducts:
    """`weights @ x` for rows of integers that are no larger than `largest`, as floats.

    Where the sums are small, two neurons share a float as its two digits in a large radix. That
    halves the matrix product, which is most of a convolution's time.
    """

    def __init__(self, weights: Weights, largest: int) -> None:
        reach = int(abs(weights).sum(axis=1, dtype=np.int64).max()) * largest
        self.dtype = np.float32 if reach < EXACT_FLOAT32 else np.float64
        self.matrix: NDArray[Any] = weights.T.astype(self.dtype)
        self.radix = 2 << reach.bit_length()
        neurons, inputs = weights.shape
        fits = reach * (self.radix + 1) < EXACT_FLOAT32
        self.paired = fits and neurons % 2 == 0 and inputs >= FEWEST_PAIRED_INPUTS
        if self.paired:
            low, high = np.hsplit(self.matrix, 2)
            self.matrix = low + high * self.radix

    def __call__(self, values: NDArray[Any]) -> NDArray[Any]:
        dots: NDArray[Any] = values @ self.matrix
        if not self.paired:
            return dots
        high = np.rint(dots / self.radix)
        dots -= high * self.radix
        return np.hstack([dots, high])


class Dense:
    def __init__(self, layer: Layer, inputs: Levels, codes_are_levels: bool) -> None:
        self.products = DotProducts(layer.weights, inputs, codes_are_levels)
        self.staircase = Staircase(layer, self.products.dtype)

    def __call__(self, codes: NDArray[Any]) -> NDArray[Any]:
        return self.staircase(self.products(codes))


class LookUp:
    """A layer of tables. Each is held as one integer, which its address shifts."""

    def __init__(self, table: Table, inputs: Levels, codes_are_levels: bool) -> None:
        self.inputs, self.lower = table.inputs, inputs.lowest if codes_are_levels else 0
        packed = np.packbits(table.entries, axis=1, bitorder="little")
        self.words = np.ascontiguousarray(packed).view(f"<u{packed.shape[1]}")

    def __call__(self, codes: NDArray[Any]) -> NDArray[np.uint8]:
        # With a row for each input, reading one for all the samples is a plain copy.
        bits = np.ascontiguousarray((codes != self.lower).T).view(np.uint8)
        addresses = np.zeros((len(self.inputs), len(codes)), np.uint8)
        for places in self.inputs.T[::-1]:
            addresses += addresses
            addresses |= bits[places]
        return np.asarray(self.words >> addresses & 1, np.uint8).T


class Convolution:
    """A layer with a window, and its pools. It works on so few patches that they stay in cache."""

    def __init__(self, layer: Layer, inputs: Levels, codes_are_levels: bool, image: Image) -> None:
        assert layer.window
        self.layer, self.window, self.image = layer, layer.window, image
        self.made = layer.images(image)
        self.lowest, self.step = (0, 1) if codes_are_levels else (inputs.lowest, inputs.step)
        self.multiply = PatchProducts(layer.weights, max(inputs.largest, abs(layer.fill)))
        self.staircase = Staircase(layer, self.multiply.dtype)
        self.dtype = np.min_scalar_type(layer.pooled_levels.count - 1)

    def __call__(self, codes: NDArray[Any]) -> NDArray[Any]:
        outputs = np.empty((len(codes), self.made[-1].size), self.dtype)
        patch_values = self.made[0].pixels * max(self.layer.weights.shape)
        for samples in pieces(len(codes), max(self.image.size, patch_values)):
            maps = self.pooled(self._slide(codes[samples], self.staircase, np.uint8))
            outputs[samples] = maps.reshape(len(maps), -1)
        return outputs

    def products(self, codes: NDArray[Any]) -> NDArray[Any]:
        """The dot products, by sample, row, column and neuron."""
        return self._slide(codes, np.asarray, self.multiply.dtype)

    def pooled(self, maps: NDArray[Any]) -> NDArray[Any]:
        for pool in self.layer.pools:
            maps = _pooled(pool, maps, self.dtype)
        return maps

    def _slide(self, codes: NDArray[Any], finish: Step, dtype: DTypeLike) -> NDArray[Any]:
        values = (codes * np.float64(self.step) + self.lowest).astype(self.multiply.dtype)
        patches = self.window.patches(values.reshape(-1, *self.image), self.layer.fill)
        made, shape = self.made[0], self.layer.weights.shape
        maps = np.empty((len(codes), *made), dtype)
        for rows in pieces(made.height, made.width * max(shape)):
            for columns in pieces(made.width, max(shape)):
                part = maps[:, rows, columns]
                dots = self.multiply(patches[:, rows, columns].reshape(-1, shape[1]))
                part[:] = finish(dots).reshape(part.shape)
        return maps


def _pooled(pool: Pool, maps: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Padding with 0 changes no maximum, and inverting every bit turns a minimum into one."""
    if pool.kind == "sum":
        return np.asarray(pool.window.patches(maps, 0).sum(axis=(3, 4), dtype=dtype))
    if pool.minima is None:
        return np.asarray(pool.window.patches(maps, 0).max(axis=(3, 4)))
    inverted = (pool.minima * np.iinfo(maps.dtype).max).astype(maps.dtype)
    return np.asarray(pool.window.patches(maps ^ inverted, 0).max(axis=(3, 4)) ^ inverted)
