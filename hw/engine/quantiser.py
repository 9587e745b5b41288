"""Levels, for neurons with several thresholds.

A total climbs its thresholds, one gap a clock, and its level is the number of clocks in which it
stays below zero. Each bit of the levels fills a word of its own, laid out as in `activations.py`.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_

from amaranth import Cat, Module, Mux, Signal, Value

from xnorforge.hw.engine.activations import in_parts
from xnorforge.hw.engine.draining import Draining
from xnorforge.hw.engine.shape import EngineShape, GapTable
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.pipeline import delay, named, replica, wrapping_counter
from xnorforge.hw.staircase import climb_gaps


class Quantiser:
    """Holds what all lanes share, which is the control and the tables of gaps."""

    def __init__(
        self,
        m: Module,
        shape: EngineShape,
        ends: Value,
        draining: Draining,
        memories: Mapping[str, TiledMemory],
        fabric: Fabric,
    ) -> None:
        self.datapath = datapath = shape.datapath
        self.ends, self.draining, self.fabric = ends, draining, fabric
        self.bits = max(job.thresholds for job in shape.program.jobs).bit_length()
        planes = max((job.input_planes for job in shape.program.jobs[1:]), default=1)
        self.gaps = self._read_gaps(m, shape.gap_tables, memories)

        # Each lane registers these once more.
        time = datapath.level_time - 1
        self.starts_word, self.plane = Signal(init=1), Signal(planes, reset_less=True)
        with m.If(draining.closes[time]):
            m.d.sync += self.starts_word.eq(draining.completes[time] | draining.answers[time])
        m.d.sync += self.plane.eq(Mux(draining.completes[time], 1, self.plane << 1))

    def _read_gaps(
        self, m: Module, tables: Sequence[GapTable], memories: Mapping[str, TiledMemory]
    ) -> list[Value]:
        """The gap for each column of a part, at the part time."""
        datapath, choosing = self.datapath, len(tables) > 1
        latency = max(2, datapath.pipelining.read_latency)
        later = datapath.pipelining.wire_registers + choosing
        offers = []
        for name, layers, gap_width in tables:
            m.submodules[name] = rom = Module()
            comparing, time = self.draining.comparing(layers), datapath.part_time - later
            table = memories[name]
            row, _ = wrapping_counter(m, table.tiling.depth, comparing[time - latency], "row")
            word = table.read(rom, self.fabric, latency, row)
            word = named(m, Mux(comparing[time], word, 0), "offer") if choosing else word
            offers.append([word.word_select(n, gap_width) for n in range(datapath.hidden.width)])
        return [delay(m, reduce(or_, gaps), later, "gap") for gaps in zip(*offers, strict=True)]

    def levels(self, m: Module, totals: Sequence[Value]) -> list[Value]:
        """One lane's part, as a plane for each bit from the lowest, at the level time."""
        datapath, opens = self.datapath, self.draining.opens[self.datapath.part_time - 1]
        width = datapath.sign_width
        part = in_parts(m, datapath, [t[:width] for t in totals], self.ends, replica(m, opens))
        levels = []
        for column, gap in enumerate(self.gaps):
            total = part.word_select(column, width)
            levels.append(climb_gaps(m, self.fabric, total, gap, replica(m, opens), self.bits))
        return [Cat(level[bit] for level in levels) for bit in range(self.bits)]

    def gather(self, m: Module, levels: Sequence[Value]) -> Value:
        """One lane's word, a plane in the clock of each store."""
        datapath = self.datapath
        shift = replica(m, self.draining.closes[datapath.level_time - 1])
        clear, plane = replica(m, self.starts_word), replica(m, self.plane)
        offers = []
        for part, chosen in zip(levels, plane, strict=False):
            word = Signal(len(part) * datapath.parts_per_word, reset_less=True)
            with m.If(shift):
                m.d.sync += word.eq(Cat(part, Mux(clear, 0, word)))
            offers.append(word & chosen.replicate(len(word)))
        return delay(m, reduce(or_, offers), name="plane")

    def answer(self, m: Module, levels: Sequence[Value]) -> Value:
        """One lane's answer, if the last layer has levels. It is whole at the result time."""
        datapath, readout = self.datapath, self.datapath.readout
        drain, planes = datapath.hidden, []
        shift = replica(m, self.draining.answers[datapath.level_time - 1])
        for part in reversed(levels[: readout.field_width]):
            slots = Signal(len(part) * drain.useful_parts(readout.count), reset_less=True)
            with m.If(shift):
                m.d.sync += slots.eq(Cat(slots[len(part) :], part))
            places = (divmod(neuron, drain.columns) for neuron in range(readout.count))
            planes += [slots[n * drain.parts * drain.width + column] for n, column in places]
        return Cat(planes)
