"""A line buffer: it stores an image's words, starts each strip in time, and reads its windows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.fabric import Addition, Fabric
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.pipeline import (
    address_width,
    delay,
    delay_flag,
    named,
    wrapping_counter,
)
from xnorforge.hw.scanner.loops import Nest, flags_by_value
from xnorforge.hw.scanner.shapes import StationShape
from xnorforge.hw.scanner.sweep import READ_TIME, Raster
from xnorforge.hw.staircase import below
from xnorforge.hw.tile import Write
from xnorforge.hw.timers import select


def feed(bits: int) -> wiring.Signature:
    """A `Raster` on its way. `reserves` takes `room`, and `burst` comes its lead before `data`."""
    return wiring.Signature({"reserves": Out(1), "room": In(1), "burst": Out(1), "data": Out(bits)})


def filled(source: Raster, code: int, channels: int) -> Value:
    """Planes of so many channels, all with this code."""
    bits = (code >> place & 1 for place in reversed(range(source.planes)))
    return Cat(Const(-bit, channels) for bit in bits)


class Read(NamedTuple):
    """A port's word, and whether it lies in the padding and so means nothing."""

    word: Value
    is_padding: Value


class LineBuffer:
    """Takes the feed `i`, and reserves room in the feed `o`. Its `nest` runs the sweep's loops."""

    def __init__(self, m: Module, shape: StationShape, fabric: Fabric, i: Any, o: Any) -> None:
        self.m, self.sweep, self.pipelining, self.fabric = m, shape.sweep, shape.pipelining, fabric
        # A register that starts at 1 can cost a LUT on each side. So the counts start at 0, which
        # says "wait", and this flag adds their first values.
        self.just_reset, running, sweep = Signal(init=1), Signal(), shape.sweep
        m.d.sync += self.just_reset.eq(0)
        self.nest = Nest(
            m, {name: loop.turns for name, loop in sweep.loops.items()}, running, fabric
        )
        self.write, completes = self._store(i)
        go, resting = Signal(), Signal()
        ends = self.nest.ends["group"][0]
        start = named(m, go & (~running | ends), "start")
        _, rested = wrapping_counter(m, sweep.spacing - 2, resting, "rest")
        may_go = self._has_inputs(o.reserves, completes) & o.room & ~resting
        m.d.sync += [
            o.reserves.eq(start),
            running.eq(go | (running & ~ends)),
            resting.eq(start | (resting & ~rested)),
            go.eq(Mux(go, running & ~ends, may_go)),
        ]
        m.d.comb += i.room.eq(self._has_room(i.reserves, ends))

    def _store(self, i: Any) -> tuple[Write, Value]:
        """The write port, and a flag for each pixel's last word."""
        m, source, time = self.m, self.sweep.source, self.sweep.source.lead - 1
        counts = {"word": source.burst, "lane": source.lanes, "burst": source.words // source.burst}
        writing = Signal()
        nest = Nest(m, counts, writing, self.fabric)
        m.d.sync += writing.eq(i.burst | (writing & ~nest.ends["lane"][0]))
        last_word = nest.ends["word"][0] & nest.lasts["burst"]

        pixel = nest.track({"lane": 1, "wrap": source.lanes}, self.sweep.ring_width, time)
        if source.is_in_order:
            word, _ = wrapping_counter(m, source.words, writing, "written_word")
        else:
            word = nest.track({"word": 1, "burst": source.burst}, address_width(source.words), time)
        data, real = i.data, source.channels - (source.words - 1) * source.word
        if real < source.word:
            is_last = delay(m, last_word, time)
            fill = filled(source, self.sweep.fill, source.word)
            data = Cat(
                Mux(is_last, fill[n], bit) if n % source.word >= real else bit
                for n, bit in enumerate(data)
            )
        clocks = max(self.pipelining.wire_registers, real < source.word)
        port = Cat(pixel, word), data, nest.turns["word"][time]
        return Write(*(delay(m, each, clocks, "write") for each in port)), last_word

    def _changes(self, event: Value, totals: Sequence[int]) -> tuple[list[Value], list[int]]:
        """A flag for each amount by which the totals rise. An `event` sets that of its strip."""
        rises = [after - before for before, after in pairwise(totals)]
        flags = flags_by_value(self.nest.indices["strip"], rises)
        flags.pop(0, None)
        return [delay_flag(self.m, event & flag) for flag in flags.values()], list(flags)

    def _has_inputs(self, started: Value, completes: Value) -> Value:
        """`lacking` counts the pixels that the next strip still needs, less one."""
        m, needs = self.m, self.sweep.needs
        flags, rises = self._changes(started, [*needs, self.sweep.source.pixels + needs[0]])
        width = max(1 << self.sweep.ring_width, *rises).bit_length() + 1
        lacking, change = Signal(width), Signal(width)
        # The change is one too low, and a carry makes that up unless a pixel has arrived.
        marks = [~(rise - 1) for rise in (*rises, needs[0] - 1)]
        m.d.sync += change.eq(~select([*flags, self.just_reset], marks, width))
        addition = Addition(lacking, change, delay_flag(m, ~completes), width)
        m.d.sync += lacking.eq(*self.fabric.add(m, [addition]))
        return lacking[-1]

    def _has_room(self, reserves: Value, ends: Value) -> Value:
        """`excess` counts the pixels by which one more reservation would overfill, less one."""
        m, sweep, source = self.m, self.sweep, self.sweep.source
        flags, rises = self._changes(ends, [0, *sweep.frees])
        flags.append(self.just_reset)
        rises.append((1 << sweep.ring_width) - source.margin + 1)
        width, taken = sweep.ring_width + 1, source.reserved
        freed = select(flags, [-rise for rise in rises], width)
        both = select(flags, [(taken - rise) ^ taken for rise in rises], width) ^ taken
        excess, change = Signal(width), Signal(width)
        m.d.sync += change.eq(Mux(delay_flag(m, reserves), both, freed)), excess.eq(excess + change)
        return excess[-1]

    def read(self, memory: TiledMemory) -> list[Read]:
        """What each port gives, a memory's latency after the `READ_TIME`."""
        m, sweep, pitch = self.m, self.sweep, self.sweep.source.pitch
        latency, width = self.pipelining.read_latency, sweep.ring_width
        first = sweep.before.row * pitch + sweep.before.column
        offsets = [(row * pitch + column - first) % (1 << width) for row, column in sweep.ports]
        strides = {name: loop.rows * pitch + loop.columns for name, loop in sweep.loops.items()}
        adding = int(any(offsets))
        corner = self.nest.track(strides | {"wrap": sweep.source.pixels}, width, READ_TIME - adding)
        word = self.nest.track({"word": 1}, address_width(sweep.source.words), READ_TIME)
        write = self.write._replace(enables=self.write.enables.replicate(memory.tiling.columns))
        reads: list[Read] = []
        for offset, is_padding in zip(offsets, self._padding(), strict=True):
            m.submodules[f"port{len(reads)}"] = port = Module()
            pixel = delay(port, (corner + offset)[:width], adding, "pixel")
            data = replace(memory, write=write).read(port, self.fabric, latency, Cat(pixel, word))
            reads.append(Read(data, delay(port, is_padding, latency * sweep.is_padded)))
        return reads

    def _padding(self) -> list[Value]:
        """For each port, at the `READ_TIME`."""
        sweep, source, loops = self.sweep, self.sweep.source, self.sweep.loops.items()
        ys = [port.row - sweep.before.row for port in sweep.ports]
        xs = [port.column - sweep.before.column for port in sweep.ports]
        downs, acrosses = (
            {n: loop.rows for n, loop in loops},
            {n: loop.columns for n, loop in loops},
        )
        rows = self._outside(downs, ys, source.height) if sweep.pads_rows else {}
        columns = self._outside(acrosses, xs, source.width) if sweep.pads_columns else {}
        return [
            rows.get(y, Const(0)) | columns.get(x, Const(0)) for y, x in zip(ys, xs, strict=True)
        ]

    def _outside(
        self, strides: dict[str, int], offsets: Sequence[int], size: int
    ) -> dict[int, Value]:
        """For each offset that can lie outside the image along one axis, a flag."""
        furthest = sum((self.sweep.loops[name].turns - 1) * each for name, each in strides.items())
        offsets = sorted({each for each in offsets if each < 0 or furthest + each >= size})
        if not offsets:
            return {}
        place = self.nest.track(strides, furthest.bit_length(), READ_TIME - 1)
        return {
            offset: delay(self.m, below(place, -offset) | ~below(place, size - offset))
            for offset in offsets
        }
