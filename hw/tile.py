"""`Tile`: the part of a memory that a fabric makes with one block RAM."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np
from amaranth import Cat, ClockSignal, Const, Value
from numpy.typing import NDArray

# Yosys's words for where a memory goes.
BLOCK, SPRAM, LOGIC, LUT_RAM = "block", "huge", "logic", "distributed"


class Write(NamedTuple):
    """A write port, with one enable for each column of tiles."""

    address: Value
    data: Value
    enables: Value


@dataclass(frozen=True)
class Tile:
    """Words of `width` bits, in a block of `shape` rows and bits.

    A ROM has `rows`, and a RAM has `write` and may start with anything. A word comes a clock after
    its `address`, or two if it is `registered`. A bit that is the same in all of a ROM's rows may
    read as anything.
    """

    style: str
    shape: tuple[int, int]
    width: int
    address: Value
    registered: bool
    rows: Sequence[int] = ()
    write: Write | None = None

    @property
    def write_port(self) -> Write:
        """For a ROM, one that never writes."""
        return self.write or Write(Cat(), Cat(), Const(0, 1))

    @property
    def write_clock(self) -> Value:
        return Const(0, 1) if self.write is None else ClockSignal()

    def bits(self) -> NDArray[np.uint8]:
        """The whole block's contents, in its `shape`."""
        depth, width = self.shape
        rows = np.zeros((depth, 1), np.int64)
        rows[: len(self.rows), 0] = self.rows
        return (rows >> np.arange(width) & 1).astype(np.uint8)


def varying_bits(rows: Sequence[int]) -> int:
    """A mask of the bits that differ among the rows."""
    return reduce(or_, (row ^ rows[0] for row in rows), 0)


def constants(bits: NDArray[np.uint8]) -> list[Const]:
    """One for each row of bits, the lowest first."""
    packed = np.packbits(bits, axis=1, bitorder="little")
    return [Const(int.from_bytes(row.tobytes(), "little"), bits.shape[1]) for row in packed]


def resized(value: Value, width: int) -> Value:
    return Cat(value, Const(0, width))[:width]
