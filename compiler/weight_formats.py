"""Writing integer weights as sums of planes of ±1, in as few planes as they have bits."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xnorforge.model.network import Integers

Bits = NDArray[np.bool_]


class WeightFormat(NamedTuple):
    """`weights << gain` is the sum of the planes, each shifted left by its own of `shifts`.

    With `has_sum`, a plane of all -1 joins them. It is the same for every neuron, so it costs
    little: its dot product is just the inputs' sum, negated.
    """

    shifts: tuple[int, ...]
    gain: int
    has_sum: bool = False

    @classmethod
    def odd(cls, bits: int) -> "WeightFormat":
        """Sums of ±1, ±2, ±4... give the odd numbers."""
        return cls(tuple(reversed(range(bits))), 0)

    @classmethod
    def twos_complement(cls, bits: int) -> "WeightFormat":
        """Any number, doubled, is an odd one less 1."""
        return cls(tuple(reversed(range(bits))), 1, has_sum=True)

    def holds(self, weights: Integers) -> Bits:
        """For each row, whether it can be written."""
        reach, total = sum(1 << shift for shift in self.shifts), self._total(weights)
        return np.asarray(((abs(total) <= reach) & ((total + reach) & 1 == 0)).all(axis=1))

    def planes(self, weights: Integers) -> Bits:
        """By plane, neuron and input, with True for +1. That of the sum comes last."""
        planes, left = [], self._total(weights)
        for shift in self.shifts:
            planes.append(left > 0)
            left = left - np.where(planes[-1], 1 << shift, -1 << shift)
        return np.array(planes + [np.zeros_like(planes[0])] * self.has_sum)

    def _total(self, weights: Integers) -> Integers:
        return (weights << self.gain) + self.has_sum


TERNARY = WeightFormat((0, 0), 1)


def formats_for(weights: Integers) -> Iterator[WeightFormat]:
    """Those that may hold them, the cheapest first. The last is sure to."""
    bits = max(1, int(abs(weights).max()).bit_length())
    yield WeightFormat.odd(bits)
    yield WeightFormat.twos_complement(bits)
    if bits == 1:
        yield TERNARY
    yield WeightFormat.twos_complement(bits + 1)
