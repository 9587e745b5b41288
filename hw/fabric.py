"""The few operations that a chip family does better by hand, in their portable form."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory

from xnorforge.hw.pipeline import delay, named
from xnorforge.hw.tile import BLOCK, LOGIC, Tile, varying_bits

# Written with & | ^ ~ alone, so that it works on integers and on Amaranth values.
Bitwise = Callable[..., Any]
# The bits in a row of the block RAMs that Yosys fills wrongly.
ROW_BITS = 16


class Addition(NamedTuple):
    """`a + b + carry`, cut to `width` bits."""

    a: Value
    b: Value
    carry: Value | None
    width: int


class Fabric:
    """Plain Verilog operators and arrays. All methods but `read_tile` are combinational."""

    #: Whether `accumulate` can start from a value other than zero at no cost.
    preloads = False
    #: Adders share a carry chain of up to this many cells.
    longest_chain = 0
    #: The places for a memory that synthesis is sure to find. Asking for another one can fail.
    ram_styles: tuple[str, ...] = (BLOCK, LOGIC)

    def ram_style(self, style: str) -> str:
        return style if style in self.ram_styles else "auto"

    def bitwise(self, m: Module, function: Bitwise, *operands: Value) -> Value:
        """`function` of up to four equally wide values: one LUT a bit."""
        return named(m, function(*operands), "bitwise")

    def function(self, m: Module, table: int, inputs: Sequence[Value]) -> Value:
        """The bit of `table` whose number is on the `inputs`, up to four: one LUT."""
        return named(m, Const(table, 1 << len(inputs)) >> Cat(inputs), "lut")[0]

    def look_up(self, m: Module, rows: Sequence[int], width: int, address: Value) -> Value:
        """One of up to 16 constant rows: one LUT a bit. Beyond the last row, it gives anything."""
        row = Signal(width, name="row")
        with m.Switch(address):
            for number, constant in enumerate(rows[:-1]):
                with m.Case(number):
                    m.d.comb += row.eq(constant)
            with m.Default():
                m.d.comb += row.eq(rows[-1])
        return row

    def add(self, m: Module, additions: Sequence[Addition]) -> list[Value]:
        sums = []
        for a, b, carry, width in additions:
            sums.append(Signal(width, name="sum"))
            m.d.comb += sums[-1].eq(a + b if carry is None else a + b + carry)
        return sums

    def accumulate(
        self, m: Module, total: Value, addend: Value, restart: Value, start: Value | None
    ) -> Value:
        """`addend` plus `total`, or plus `start` on `restart`, as wide as `total`."""
        return Mux(restart, 0 if start is None else start, total) + addend

    def read_tile(self, m: Module, tile: Tile) -> Value:
        """Yosys 0.71 corrupts the words in one family's block RAM unless they fill its rows.

        So the array has whole rows, and no constant bit, which Yosys would take out of them.
        """
        width, depth = tile.width + -tile.width % ROW_BITS, 1 << len(tile.address)
        rows = [*tile.rows, *[0] * (depth - len(tile.rows))]
        rows[0] ^= ~varying_bits(rows) % (1 << width)
        attrs = {"no_rw_check": 1, "ram_style": BLOCK}
        m.submodules += (memory := Memory(shape=width, depth=depth, init=rows, attrs=attrs))
        reader = memory.read_port()
        m.d.comb += reader.addr.eq(tile.address)
        if tile.write is not None:
            writer = memory.write_port()
            m.d.comb += [
                writer.addr.eq(tile.write.address),
                writer.data.eq(tile.write.data),
                writer.en.eq(tile.write.enables),
            ]
        return delay(m, reader.data[: tile.width], tile.registered, "word")
