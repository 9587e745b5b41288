"""The golden model: plain integer matrix arithmetic, which the hardware must equal bit for bit."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from xnorforge.model.blocks import blocks
from xnorforge.model.encoding import Codes as Codes
from xnorforge.model.encoding import as_samples, code_blocks
from xnorforge.model.network import (
    BitsHead,
    ClassHead,
    CutEncoder,
    IntegerEncoder,
    Integers,
    Layer,
    Levels,
    Network,
    ValueHead,
    Weights,
    largest_sums,
)


def encode(network: Network, data: ArrayLike) -> Codes:
    """Turn data, one sample a row, into the codes that the hardware takes."""
    samples = as_samples(network, data)
    dtype = np.uint8 if isinstance(network.encoder, CutEncoder) else np.int32
    codes = np.empty((len(samples), network.encoder.width), dtype)
    return _fill(codes, code_blocks(network, samples))


def evaluate(network: Network, codes: Codes) -> Integers:
    """The hardware's integers, one row a sample: the bits, the class, or the unscaled values."""
    parts = (block for _, block in blocks(codes, max(network.widths)))
    return _evaluate(network, parts, len(codes))


def decode(network: Network, raw: Integers) -> NDArray[Any]:
    """Turn the hardware's integers into the user's answers."""
    head = network.head
    if isinstance(head, ValueHead):
        return raw * head.scales + head.offsets
    return raw[:, 0] if isinstance(head, ClassHead) else raw.astype(np.uint8)


def predict(network: Network, data: ArrayLike) -> NDArray[Any]:
    """Classes, bits or values, one for each sample. The codes are never all in memory."""
    samples = as_samples(network, data)
    return decode(network, _evaluate(network, code_blocks(network, samples), len(samples)))


class DotProducts:
    """`weights @ x` for rows of codes, in the narrowest float type that holds every sum exactly.

    A code k stands for `lowest + step * k`.
    """

    def __init__(self, weights: Weights, inputs: Levels, codes_are_levels: bool = False) -> None:
        lowest, step = (0, 1) if codes_are_levels else (inputs.lowest, inputs.step)
        reach = largest_sums(weights, inputs).max() * (2 if lowest else 1)
        self.dtype = np.float32 if reach < 1 << 24 else np.float64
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


class Evaluator:
    """The network's matrices from `start` to `stop`, ready for any number of blocks of codes."""

    def __init__(self, network: Network, start: int = 0, stop: int | None = None) -> None:
        self.head, integers = network.head, isinstance(network.encoder, IntegerEncoder)
        self.network, self.start = network, start
        self.products = [
            DotProducts(matrix, network.input_levels[index], integers and index == 0)
            for index, matrix in enumerate(network.matrices[start:stop], start)
        ]
        self.staircases = [
            Staircase(layer, product.dtype)
            for layer, product in zip(network.layers[start:], self.products, strict=False)
        ]

    def layers(self, codes: NDArray[Any]) -> NDArray[Any]:
        """The last layer's outputs, as the number of each one's level."""
        network = self.network
        steps = zip(self.products, self.staircases, strict=False)
        for index, (product, staircase) in enumerate(steps, self.start):
            layer, image, samples = network.layers[index], network.images[index], len(codes)
            if layer.window is None:
                codes = staircase(product(codes))
                continue
            inputs = network.input_levels[index]
            values = codes.astype(np.float64).reshape(samples, *image)
            if index or not isinstance(network.encoder, IntegerEncoder):
                values = inputs.lowest + inputs.step * values
            patches = layer.window.patches(values, layer.fill)
            dots = patches.reshape(-1, layer.weights.shape[1]) @ layer.weights.T.astype(float)
            codes = staircase(dots).reshape(*patches.shape[:3], -1).astype(np.int64)
            for pool in layer.pools:
                if pool.kind == "sum":
                    codes = pool.window.patches(codes, 0).sum(axis=(3, 4))
                else:
                    signs = 1 if pool.minima is None else np.where(pool.minima, -1, 1)
                    codes = pool.window.patches(codes * signs, -1 << 40).max(axis=(3, 4)) * signs
            codes = codes.reshape(samples, -1)
        return codes

    def __call__(self, codes: NDArray[Any]) -> NDArray[Any]:
        head, codes = self.head, self.layers(codes)
        if isinstance(head, BitsHead):
            return codes
        dots = self.products[-1](codes).astype(np.int64)
        if isinstance(head, ClassHead):
            return np.asarray((dots * head.scales + head.offsets).argmax(axis=1))[:, None]
        return dots


def _evaluate(network: Network, parts: Iterable[Codes], samples: int) -> Integers:
    fields = 1 if isinstance(network.head, ClassHead) else network.widths[-1]
    return _fill(np.empty((samples, fields), np.int64), map(Evaluator(network), parts))


def _fill(whole: NDArray[Any], parts: Iterable[NDArray[Any]]) -> NDArray[Any]:
    start = 0
    for part in parts:
        whole[start : start + len(part)] = part
        start += len(part)
    return whole
