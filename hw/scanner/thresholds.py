"""A convolver's tables of biases and gaps, and the levels that they make of its totals."""

from collections.abc import Mapping, Sequence

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data

from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.pipeline import address_width, delay, replica
from xnorforge.hw.scanner.loops import Nest, look_up
from xnorforge.hw.scanner.shapes import ConvolverShape
from xnorforge.hw.staircase import climb_gaps

# Clocks to look up where a pixel's entries start, to add the two parts, and to add the pass.
BORDER_LATENCY = 3


def table_latency(shape: ConvolverShape) -> int:
    return max(2, shape.pipelining.read_latency)


class Thresholds:
    """Table n of the shape's borders is the memory "biases<n>", with an entry for each pass.

    With several thresholds, "gaps<n>" has a power of two of rows for each of those entries.
    """

    def __init__(
        self,
        m: Module,
        shape: ConvolverShape,
        nest: Nest,
        memories: Mapping[str, TiledMemory],
        fabric: Fabric,
    ) -> None:
        self.m, self.shape, self.nest = m, shape, nest
        self.memories, self.fabric = memories, fabric
        self.lead = table_latency(shape) + shape.pipelining.wire_registers
        wanted = shape.operand_time + shape.array.bias_latency(fabric)
        addresses = self._addresses(wanted - self.lead)
        layout = data.StructLayout(shape.bias_fields)
        entries = [
            data.View(layout, self._read(f"biases{n}", address))
            for n, address in enumerate(addresses)
        ]
        self.biases = Cat(entry.biases for entry in entries)
        self.odd_biases = delay(m, entries[0].odd_biases, shape.total_time - wanted)
        self.gaps = self._gaps(addresses, wanted - self.lead) if shape.thresholds > 1 else []

    def _read(self, name: str, address: Value) -> Value:
        self.m.submodules[name] = rom = Module()
        entry = self.memories[name].read(rom, self.fabric, table_latency(self.shape), address)
        return delay(rom, entry, self.shape.pipelining.wire_registers, "entry")

    def _addresses(self, time: int) -> list[Value]:
        """Each table's entry for a step, at `time`."""
        m, shape, nest, borders = self.m, self.shape, self.nest, self.shape.borders
        strides, width = {"pass": 1, "burst": shape.count("pass")}, address_width(shape.passes)
        if max(borders.depths) == shape.passes:
            return [nest.track(strides, width, time)] * len(borders.depths)
        early, groups = time - BORDER_LATENCY, len(borders.columns[0])
        # The strips either are the rows, or cut the only row into parts.
        down, across = int(len(borders.rows) > 1), shape.count("group") * (len(borders.rows) == 1)
        row = nest.track({"strip": down}, address_width(len(borders.rows)), early)
        group = nest.track({"group": 1, "strip": across}, address_width(groups), early)
        of_row, of_pass = look_up(m, row, borders.rows), nest.track(strides, width, time - 1)
        of_pixels = (delay(m, of_row + look_up(m, group, starts)) for starts in borders.columns)
        return [
            delay(m, (of_pixel + of_pass)[: address_width(depth)], name="entry")
            for of_pixel, depth in zip(of_pixels, borders.depths, strict=True)
        ]

    def _gaps(self, addresses: Sequence[Value], time: int) -> list[Value]:
        """Each table's gaps for a pass, one row a clock from the time of its totals."""
        m, shape, gaps = self.m, self.shape, []
        before = shape.total_time - self.lead - 1
        ends = self.nest.ends["again"][before]
        threshold = Signal(address_width(shape.thresholds), reset_less=True)
        m.d.sync += threshold.eq(Mux(ends, 0, threshold + 1))
        for number, address in enumerate(addresses):
            held = Signal(len(address), reset_less=True)
            with m.If(ends):
                m.d.sync += held.eq(delay(m, address, before - time))
            gaps.append(self._read(f"gaps{number}", Cat(threshold, held)))
        return gaps

    def levels(self, m: Module, lane: int, totals: Sequence[Value]) -> list[Value]:
        """A lane's levels at the level time, as planes from the most significant."""
        shape = self.shape
        if not self.gaps:
            return [Cat(total[-1] for total in totals)]
        ends, bits = self.nest.ends["again"][shape.total_time - 1], shape.output.planes
        gaps, levels = self.gaps[shape.borders.tables[lane]], []
        for column, total in enumerate(totals):
            gap = gaps.word_select(column, shape.gap_width)
            levels.append(climb_gaps(m, self.fabric, total, gap, replica(m, ends), bits))
        return [Cat(level[bit] for level in levels) for bit in reversed(range(bits))]
