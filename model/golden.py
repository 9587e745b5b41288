"""The golden model: plain integer matrix arithmetic, which the hardware must equal bit for bit."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xnorforge.model.arithmetic import Convolution, Dense, DotProducts, LookUp, Step
from xnorforge.model.blocks import blocks
from xnorforge.model.encoding import Codes as Codes
from xnorforge.model.encoding import as_samples, code_blocks
from xnorforge.model.network import (
    BitsHead,
    ClassHead,
    CutEncoder,
    IntegerEncoder,
    Integers,
    Network,
    Table,
    ValueHead,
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


class Evaluator:
    """The network's layers from `start` to `stop`, ready for any number of blocks of codes.

    `products` and `staircases` hold the two halves of those that have weights.
    """

    def __init__(self, network: Network, start: int = 0, stop: int | None = None) -> None:
        self.head, integers = network.head, isinstance(network.encoder, IntegerEncoder)
        self.steps: list[Dense | Convolution | LookUp] = []
        head_products: list[Step] = []
        for index in range(network.depth)[start:stop]:
            reads = network.input_levels[index], integers and index == 0
            if index == len(network.layers):
                head_products.append(DotProducts(network.matrices[index], *reads))
            elif isinstance(layer := network.layers[index], Table):
                self.steps.append(LookUp(layer, *reads))
            elif layer.window:
                self.steps.append(Convolution(layer, *reads, network.images[index]))
            else:
                self.steps.append(Dense(layer, *reads))
        weighted = [step for step in self.steps if not isinstance(step, LookUp)]
        self.products: list[Step] = [*(step.products for step in weighted), *head_products]
        self.staircases = [step.staircase for step in weighted]

    def layers(self, codes: NDArray[Any]) -> NDArray[Any]:
        """The last layer's outputs, as the number of each one's level."""
        for step in self.steps:
            codes = step(codes)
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
