"""`Products`: a layer's weights as integers, for hardware that builds in only those not zero."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xnorforge.model.network import Integers, Levels, Weights

# Beyond every sum, with room left to subtract one.
FAR = 1 << 60


@dataclass(frozen=True, eq=False)
class Products:
    """A neuron's score is `weights @ x + offsets`, where x is among the levels that it `reads`.

    A hidden neuron's level is the number of its `thresholds` that the score is above.
    """

    weights: Weights
    reads: Levels
    offsets: Integers
    thresholds: Integers | None = None

    def row(self, neuron: int) -> dict[int, int]:
        """What each of its inputs adds for each level that it rises."""
        (inputs,) = self.weights[neuron].nonzero()
        weights = self.weights[neuron, inputs].tolist()
        return {n: w * self.reads.step for n, w in zip(inputs.tolist(), weights, strict=True)}

    @cached_property
    def biases(self) -> list[int]:
        """The scores when every input is at its lowest."""
        totals = self.weights.sum(axis=1, dtype=np.int64)
        return list(map(int, self.offsets + self.reads.lowest * totals))

    def rises(self, neuron: int) -> list[int]:
        """By how much its score must exceed its bias, to be at each of its thresholds."""
        assert self.thresholds is not None
        return [threshold - self.biases[neuron] for threshold in self.thresholds[neuron].tolist()]

    @cached_property
    def addends(self) -> Integers:
        """For each different row, the signed binary digits of its weights, less a common factor."""
        rows = np.array([*{row.tobytes(): row for row in self.weights}.values()], np.int64)
        rows //= np.gcd.reduce(rows, axis=1, keepdims=True).clip(min=1)
        return np.asarray(np.bitwise_count(abs(rows) ^ 3 * abs(rows)).sum(axis=1, dtype=np.int64))
