"""The fabric of the iCE40: its LUTs, carry cells, block RAM and SPRAM."""

from collections.abc import Sequence

import numpy as np
from amaranth import Cat, ClockSignal, Const, Instance, Module, Mux, Signal, Value

from xnorforge.hw.carry import CarryFabric, Cell, bit, truth_table
from xnorforge.hw.pipeline import delay
from xnorforge.hw.tile import SPRAM, Tile, constants, resized

# Rows and bits of a block RAM, in its modes 0 to 3, and of an SPRAM.
BLOCK_SHAPES = ((256, 16), (512, 8), (1024, 4), (2048, 2))
SPRAM_SHAPE = (16384, 16)
# In each mode, the pins of the data buses that carry a word.
DATA_PINS = (range(16), range(0, 16, 2), range(1, 16, 4), range(3, 16, 8))


class Ice40(CarryFabric):
    """A logic cell's carry is the majority of I1, I2 and the carry in, which its LUT sees on I3."""

    # A joint would have one net on both I1 and I2, which nextpnr's router cannot finish.
    longest_chain = 0

    def lut(self, table: int, inputs: Sequence[Value | None], output: Value) -> Instance:
        pins = [("i", f"I{n}", 0 if x is None else x) for n, x in enumerate(inputs)]
        pins += [("i", f"I{n}", 0) for n in range(len(inputs), 4)]
        return Instance("SB_LUT4", *pins, p_LUT_INIT=Const(table, 16), o_O=output)

    def carry(self, m: Module, a: Value | None, b: Value | None, carry: Value) -> Value:
        out = Signal(name="carry")
        a, b = (0 if x is None else x for x in (a, b))
        m.submodules += Instance("SB_CARRY", i_I0=a, i_I1=b, i_CI=carry, o_CO=out)
        return out

    def chain(self, m: Module, cells: Sequence[Cell]) -> Value:
        sums = Signal(len(cells), name="sums")
        table = truth_table(lambda _, a, b, carry: a ^ b ^ carry)
        carry = Const(0) if cells[0].a is None else cells[0].a
        for index, cell in enumerate(cells[1:], 1):
            m.submodules += self.lut(table, [None, cell.a, cell.b, carry], sums[index])
            if index < len(cells) - 1:
                carry = self.carry(m, cell.a, cell.b, carry)
        return sums

    def accumulate(
        self, m: Module, total: Value, addend: Value, restart: Value, start: Value | None
    ) -> Value:
        if start is not None:
            return super().accumulate(m, total, addend, restart, start)
        table = truth_table(lambda restart, a, b, carry: b ^ (~restart & (a ^ carry)))
        sums = Signal(len(total), name="sums")
        carry = Const(0)
        for index, a in enumerate(total):
            b = bit(addend, index)
            m.submodules += self.lut(table, [restart, a, b, carry], sums[index])
            if index < len(total) - 1:
                carry = self.carry(m, a, b, carry)
        return sums

    def read_tile(self, m: Module, tile: Tile) -> Value:
        if tile.style == SPRAM:
            return delay(m, _spram(m, tile), tile.registered, "word")
        if tile.shape in BLOCK_SHAPES:
            return delay(m, _block_ram(m, tile), tile.registered, "word")
        return super().read_tile(m, tile)


def _block_ram(m: Module, tile: Tile) -> Value:
    """A block is always 256 rows of 16 bits. Higher address bits choose among neighbouring bits."""
    mode = BLOCK_SHAPES.index(tile.shape)
    pins, write = DATA_PINS[mode], tile.write_port
    rows = np.moveaxis(tile.bits().reshape(1 << mode, 256, -1), 0, -1)
    written = dict(zip(pins, write.data, strict=False))
    data = Signal(16, name="data")
    m.submodules += Instance(
        "SB_RAM40_4K",
        *(("p", f"INIT_{n:X}", part) for n, part in enumerate(constants(rows.reshape(16, -1)))),
        p_READ_MODE=mode,
        p_WRITE_MODE=mode,
        i_RCLK=ClockSignal(),
        i_RCLKE=1,
        i_RE=1,
        i_RADDR=resized(tile.address, 11),
        o_RDATA=data,
        i_WCLK=tile.write_clock,
        i_WCLKE=write.enables,
        i_WE=1,
        i_WADDR=resized(write.address, 11),
        i_WDATA=Cat(written.get(pin, Const(0, 1)) for pin in range(16)),
        i_MASK=Const(0, 16),
    )
    return Cat(data[pin] for pin in pins[: tile.width])


def _spram(m: Module, tile: Tile) -> Value:
    """Its one port serves both reads and writes."""
    write, data = tile.write_port, Signal(16, name="data")
    m.submodules += Instance(
        "SB_SPRAM256KA",
        i_CLOCK=ClockSignal(),
        i_ADDRESS=resized(Mux(write.enables, write.address, tile.address), 14),
        i_DATAIN=resized(write.data, 16),
        i_WREN=write.enables,
        i_MASKWREN=Const(0b1111, 4),
        i_CHIPSELECT=1,
        i_STANDBY=0,
        i_SLEEP=0,
        i_POWEROFF=1,
        o_DATAOUT=data,
    )
    return data[: tile.width]
