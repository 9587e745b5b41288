"""The fabric of the ECP5: its LUTs, carry cells and block RAM."""

from collections.abc import Sequence

import numpy as np
from amaranth import Cat, ClockSignal, Const, Instance, Module, Signal, Value

from xnorforge.hw.carry import CarryFabric, Cell, bit, truth_table
from xnorforge.hw.tile import BLOCK, LOGIC, LUT_RAM, Tile, constants, resized

# Rows and bits of a block RAM, in each of its modes.
BLOCK_SHAPES = ((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1))
ADDRESS_PINS, DATA_PINS = 14, 18  # of each port


class Ecp5(CarryFabric):
    """Half a CCU2C passes the carry on when its LUT gives 1, and else makes one from A and B.

    That second function is the LUT's own with C and D low. Unused inputs are tied high.
    """

    longest_chain = 16
    preloads = True
    ram_styles = (BLOCK, LOGIC, LUT_RAM)

    def lut(self, table: int, inputs: Sequence[Value], output: Value) -> Instance:
        pins = [("i", name, x) for name, x in zip("ABCD", [*inputs, 0, 0, 0], strict=False)]
        return Instance("LUT4", *pins, p_INIT=Const(table, 16), o_Z=output)

    def chain(self, m: Module, cells: Sequence[Cell]) -> Value:
        return self.ccu2c(m, [self.half(cell) for cell in cells])

    @staticmethod
    def half(cell: Cell) -> tuple[int, list[Value | None]]:
        has_a, has_b = (-int(x is not None) for x in (cell.a, cell.b))
        adds = -int(not cell.joint)
        table = truth_table(
            lambda a, b, _, d: (d & adds & ((a & has_a) ^ (b & has_b))) | (~d & a & has_a)
        )
        return table, [cell.a, cell.b, None, None]

    def accumulate(
        self, m: Module, total: Value, addend: Value, restart: Value, start: Value | None
    ) -> Value:
        has_start = -int(start is not None)
        halves = [self.half(Cell(None, joint=True))]
        for index, carried in enumerate(total):
            has_addend = -int(index < len(addend))
            table = truth_table(
                lambda a, restart, carried, start, has_addend=has_addend: (
                    (a & has_addend) ^ ((restart & start & has_start) | (~restart & carried))
                )
            )
            first = None if start is None else start[index]
            halves.append((table, [bit(addend, index), restart, carried, first]))
        return self.ccu2c(m, halves)[1:]

    def ccu2c(self, m: Module, halves: list[tuple[int, list[Value | None]]]) -> Value:
        sums = Signal(len(halves) + len(halves) % 2, name="sums")
        padded = [*halves, self.half(Cell(None, joint=True))]
        # Each end of a chain that is wired, even to nothing of use, costs one CCU2C more.
        carry_in: list[tuple[str, str, Value]] = []
        for index in range(0, len(sums), 2):
            pins = []
            for side, (table, inputs) in enumerate(padded[index : index + 2]):
                pins += [("p", f"INIT{side}", Const(table, 16)), ("p", f"INJECT1_{side}", "NO")]
                for name, wire in zip("ABCD", inputs, strict=True):
                    pins.append(("i", f"{name}{side}", Const(1) if wire is None else wire))
                pins.append(("o", f"S{side}", sums[index + side]))
            carry = Signal(name="carry")
            carry_out = [("o", "COUT", carry)] if index + 2 < len(sums) else []
            m.submodules += Instance("CCU2C", *pins, *carry_in, *carry_out)
            carry_in = [("i", "CIN", carry)]
        return sums[: len(halves)]

    def read_tile(self, m: Module, tile: Tile) -> Value:
        return _block_ram(m, tile) if tile.shape in BLOCK_SHAPES else super().read_tile(m, tile)


def _block_ram(m: Module, tile: Tile) -> Value:
    """Port A writes and port B reads. With 36 bits, each does so through the data pins of both.

    Left to synthesis, a block would lack its output register, which gives words 5 ns sooner, and
    would read before it writes, which lowers its highest clock by a quarter.
    """
    (depth, width), write = tile.shape, tile.write_port
    # An address counts bits. In a word of several bytes, its low pins enable each for writing.
    low_pins = ADDRESS_PINS - (depth - 1).bit_length()
    byte_enables = Const((1 << width // 9) - 1 if width > 9 else 0, low_pins)
    data_in, data_out = resized(write.data, 2 * DATA_PINS), Signal(2 * DATA_PINS, name="data")
    buses = {
        ("i", "ADA"): resized(Cat(byte_enables, write.address), ADDRESS_PINS),
        ("i", "ADB"): resized(Cat(Const(0, low_pins), tile.address), ADDRESS_PINS),
        ("i", "DIA"): data_in[:DATA_PINS],
        ("i", "DIB"): data_in[DATA_PINS:],
        ("o", "DOA"): data_out[:DATA_PINS],
        ("o", "DOB"): data_out[DATA_PINS:],
        ("i", "CSA"): Const(0, 3),
        ("i", "CSB"): Const(0, 3),
    }
    modes = {
        "DATA_WIDTH": width,
        "WRITEMODE": "NORMAL",
        "REGMODE": "OUTREG" if tile.registered else "NOREG",
    }
    m.submodules += Instance(
        "DP16KD",
        *(("p", f"INITVAL_{n:02X}", part) for n, part in enumerate(_initial_values(tile))),
        *(("p", f"{name}_{port}", value) for name, value in modes.items() for port in "AB"),
        *(
            (way, f"{name}{n}", pin)
            for (way, name), bus in buses.items()
            for n, pin in enumerate(bus)
        ),
        p_GSR="AUTO",
        i_CLKA=tile.write_clock,
        i_CEA=write.enables,
        i_WEA=1,
        i_OCEA=1,
        i_RSTA=0,
        i_CLKB=ClockSignal(),
        i_CEB=1,
        i_WEB=0,
        i_OCEB=1,
        i_RSTB=0,
    )
    return data_out[0 if width > DATA_PINS else DATA_PINS :][: tile.width]


def _initial_values(tile: Tile) -> list[Const]:
    """Two bytes of nine bits lie in every 20. Words narrower than a byte skip its ninth bit."""
    bits = tile.bits().reshape(2048, -1)
    pairs = np.pad(bits, ((0, 0), (0, 9 - bits.shape[1]))).reshape(1024, 18)
    return constants(np.pad(pairs, ((0, 0), (0, 2))).reshape(64, -1))
