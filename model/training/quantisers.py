"""Rounding a real weight or activation to one of a few levels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from xnorforge.model.levels import SIGNS, Levels

Floats = NDArray[np.floating[Any]]


class Quantiser:
    """Cuts -1..1 into one equal part for each level. A value on a cut belongs to the part above.

    Training sees a level times `unit`, which runs from -1 to 1. So two levels are the sign.
    """

    def __init__(self, levels: Levels) -> None:
        self.levels, self.unit = levels, 1 / levels.largest
        self.cuts = [2 * part / levels.count - 1 for part in range(1, levels.count)]

    @classmethod
    def of_weights(cls, bits: int) -> "Quantiser":
        """Beyond one bit they include 0, and so leave one code unused: 2 bits are ternary."""
        return cls(SIGNS if bits == 1 else Levels(1 - 2 ** (bits - 1), 1, 2**bits - 1))

    @classmethod
    def of_activations(cls, bits: int) -> "Quantiser":
        """The odd numbers around 0."""
        return cls(Levels(1 - 2**bits, 2, 2**bits))

    def __call__(self, x: Floats) -> Floats:
        return self._scaled(x, self.unit)

    def integers(self, x: Floats) -> Floats:
        """The levels as the hardware has them, in the type of `x`."""
        return self._scaled(x, 1)

    def _scaled(self, x: Floats, unit: float) -> Floats:
        passed = (x >= self.cuts[0]).view(np.uint8)
        for cut in self.cuts[1:]:
            passed += (x >= cut).view(np.uint8)
        values = passed.astype(x.dtype)
        values *= self.levels.step * unit
        values += self.levels.lowest * unit
        return values
