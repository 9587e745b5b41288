"""Memories cut into tiles of one block RAM each, so that their cost is known before synthesis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

from amaranth import Cat, Const, Module, Value

from xnorforge.hw.fabric import Fabric
from xnorforge.hw.pipeline import delay, named, replica
from xnorforge.hw.tile import Tile, Write, varying_bits

LUT_ROWS = 16
# Bits of a ROM in logic that share one copy of its address.
LOGIC_COLUMN = 48


def pack(widths: Mapping[str, int], fields: Mapping[str, int]) -> int:
    """An entry of a table, with the first field lowest."""
    word = 0
    for name, width in reversed(list(widths.items())):
        word = word << width | int(fields.get(name, 0)) % (1 << width)
    return word


@dataclass(frozen=True)
class Tiling:
    """Where a memory lies: `columns` tiles side by side, and any bits beyond them in logic."""

    width: int
    depth: int
    style: str
    tile_width: int
    tile_depth: int
    columns: int

    @property
    def banks(self) -> int:
        return -(-self.depth // self.tile_depth)

    @property
    def tiles(self) -> int:
        return self.columns * self.banks

    @property
    def logic_width(self) -> int:
        return max(0, self.width - self.columns * self.tile_width)

    @property
    def address_width(self) -> int:
        return max(1, (self.depth - 1).bit_length())

    def untiled(self) -> "Tiling":
        """With its columns of tiles as one."""
        width = self.width - self.logic_width
        return replace(self, tile_width=width, columns=1) if width else self

    def slices(self) -> list[slice]:
        """The bits of each column of tiles."""
        starts = range(0, self.columns * self.tile_width, self.tile_width)
        return [slice(start, min(start + self.tile_width, self.width)) for start in starts]

    def logic_slices(self) -> list[slice]:
        starts = range(self.width - self.logic_width, self.width, LOGIC_COLUMN)
        return [slice(start, min(start + LOGIC_COLUMN, self.width)) for start in starts]


@dataclass(frozen=True)
class TiledMemory:
    """A ROM has `rows`, and a RAM has `write`."""

    tiling: Tiling
    rows: Sequence[int] = ()
    write: Write | None = None

    def read(self, m: Module, fabric: Fabric, latency: int, address: Value) -> Value:
        """Make the memory, and give the word at `address` `latency` clocks later.

        A second clock registers the output, and a third copies the address to each tile. A read
        sees the writes of earlier clocks; one in the very clock of a write gives anything.
        """
        tiling, write = self.tiling, self.write
        after, before = int(latency > 1), int(latency > 2)
        words = []
        for index, bits in enumerate([*tiling.slices(), *tiling.logic_slices()]):
            width = bits.stop - bits.start
            column = [(word >> bits.start) % (1 << width) for word in self.rows]
            here, port = replica(m, address[: tiling.address_width], before), None
            if write is not None:
                port = Write(
                    replica(m, write.address[: tiling.address_width], before),
                    delay(m, write.data[bits], before, "write_data"),
                    replica(m, write.enables[index], before),
                )
            if index < tiling.columns:
                words.append(_read_tiles(m, fabric, tiling, width, here, column, port, after))
            else:
                words.append(_read_logic(m, fabric, width, here, column, after))
        return named(m, Cat(words), "word")


def _read_logic(
    m: Module, fabric: Fabric, width: int, address: Value, rows: Sequence[int], after: int
) -> Value:
    """Each bank is one LUT deep. With a clock to spare, choosing among them has its own."""
    split = (LUT_ROWS - 1).bit_length()
    banks = [
        delay(m, fabric.look_up(m, rows[start : start + LUT_ROWS], width, address[:split]), after)
        for start in range(0, len(rows), LUT_ROWS)
    ]
    return delay(m, _choose(banks, delay(m, address[split:], after, "bank")), name="word")


def _read_tiles(
    m: Module,
    fabric: Fabric,
    tiling: Tiling,
    width: int,
    address: Value,
    contents: Sequence[int],
    write: Write | None,
    after: int,
) -> Value:
    """Address bits from `split` up choose the bank."""
    split = min((tiling.tile_depth - 1).bit_length(), len(address))
    shape, banks = (tiling.tile_depth, tiling.tile_width), []
    for bank, start in enumerate(range(0, tiling.depth, tiling.tile_depth)):
        rows, port = contents[start : start + tiling.tile_depth], None
        if write is not None:
            enable = write.enables & (write.address[split:] == bank)
            port = Write(write.address[:split], write.data, enable)
        tile = Tile(tiling.style, shape, width, address[:split], bool(after), rows, port)
        word = named(m, fabric.read_tile(m, tile), "tile")
        banks.append(_with_constants(m, word, rows) if rows else word)
    return _choose(banks, delay(m, address[split:], 1 + after, "bank"))


def _with_constants(m: Module, word: Value, rows: Sequence[int]) -> Value:
    """The bits that are the same in every row need no wire, and simplify the logic after them."""
    varying = varying_bits(rows)
    return named(m, word & Const(varying, len(word)) | (rows[0] & ~varying), "row")


def _choose(banks: Sequence[Value], chosen: Value) -> Value:
    offers = [bank & (chosen == n).replicate(len(bank)) for n, bank in enumerate(banks)]
    return reduce(or_, offers) if len(banks) > 1 else banks[0]
