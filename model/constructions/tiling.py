"""Cutting a box into cells along ±1 directions, the only cuts that a first layer can make."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from xnorforge.model.network import IntegerEncoder, Integers, Layer, Reals

BLOCK = 1 << 16


def directions(dimensions: int) -> Integers:
    """Linearly independent ±1 rows, orthogonal when their number is a power of two."""
    if dimensions % 2 == 0:
        return np.kron([[1, 1], [1, -1]], directions(dimensions // 2)).astype(np.int64)
    return 2 * np.eye(dimensions, dtype=np.int64) - 1


def cell_radius(dimensions: int) -> float:
    """From the centre of a cell to its farthest corner, when the cuts are 1 apart."""
    corners = np.array(list(itertools.product((-0.5, 0.5), repeat=dimensions)))
    return float(np.linalg.norm(corners @ np.linalg.inv(directions(dimensions)).T, axis=1).max())


@dataclass(frozen=True, eq=False)
class Tiling:
    """Inputs become `bits`-bit codes on a square grid, and each direction's sum of those codes is
    cut into slabs of `thickness` whole numbers. A cell is one slab number for each direction.
    """

    low: Reals
    high: Reals
    bits: int
    thickness: int

    @property
    def step(self) -> float:
        return float((self.high - self.low).max()) / ((1 << self.bits) - 1)

    @property
    def directions(self) -> Integers:
        return directions(len(self.low))

    @property
    def top_codes(self) -> Integers:
        return np.rint((self.high - self.low) / self.step).astype(np.int64)

    @property
    def lowest_sums(self) -> Integers:
        return np.minimum(self.directions, 0) @ self.top_codes

    @property
    def slabs(self) -> int:
        """In each direction. They all span the same range of sums."""
        return int(self.top_codes.sum()) // self.thickness + 1

    @property
    def radius(self) -> float:
        """No point of the box is farther than this from the centre of the cell that it gets."""
        dimensions = len(self.low)
        rounding = math.sqrt(dimensions) / 2
        return self.step * (rounding + (self.thickness - 1) * cell_radius(dimensions))

    @property
    def cuts(self) -> int:
        """In each direction. A lone slab keeps one cut, above it, so that the layer exists."""
        return max(1, self.slabs - 1)

    def encoder(self) -> IntegerEncoder:
        return IntegerEncoder(self.bits, False, self.low, np.full(len(self.low), self.step))

    def cutting_layer(self) -> Layer:
        tops = self.lowest_sums[:, None] + self.thickness * np.arange(1, self.cuts + 1) - 1
        return Layer(self.directions.repeat(self.cuts, axis=0).astype(np.int8), tops.reshape(-1, 1))

    def patterns(self, cells: Integers) -> NDArray[np.bool_]:
        """The cutting layer's outputs within each cell."""
        return (cells[:, :, None] > np.arange(self.cuts)).reshape(len(cells), -1)

    def cells(self) -> Integers:
        """Every cell whose bounding box meets the box, in counting order."""
        shape = (self.slabs,) * len(self.low)
        # Half a code of slack keeps rounding errors from dropping a cell that just touches.
        reach = abs(np.linalg.inv(self.directions)).sum(axis=1) * (self.thickness - 1) / 2 + 0.5
        found = []
        for start in range(0, math.prod(shape), BLOCK):
            numbers = np.arange(start, min(start + BLOCK, math.prod(shape)))
            cells = np.stack(np.unravel_index(numbers, shape), axis=1)
            centres = self._centre_codes(cells)
            meets = (centres >= -reach) & (centres <= self.top_codes + reach)
            found.append(cells[meets.all(axis=1)])
        return np.concatenate(found)

    def centres(self, cells: Integers) -> Reals:
        """Moved into the box where they lie outside, which brings them nearer to all of it."""
        return np.clip(self.low + self._centre_codes(cells) * self.step, self.low, self.high)

    def _centre_codes(self, cells: Integers) -> Reals:
        sums = self.lowest_sums + cells * self.thickness + (self.thickness - 1) / 2
        return np.asarray(sums @ np.linalg.inv(self.directions).T, np.float64)
