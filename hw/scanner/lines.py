"""A line buffer: it stores an image's words, and reads its windows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.pipeline import (
    address_width,
    delay,
    wrapping_counter,
)
from xnorforge.hw.scanner.control import StripControl
from xnorforge.hw.scanner.loops import Nest
from xnorforge.hw.scanner.shapes import StationShape
from xnorforge.hw.scanner.sweep import READ_TIME, Raster
from xnorforge.hw.staircase import below
from xnorforge.hw.tile import Write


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
        self.write, completes = self._store(i)
        self.nest = StripControl(m, shape.sweep, fabric).run(completes, i, o)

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
        downs = {name: loop.rows for name, loop in loops}
        acrosses = {name: loop.columns for name, loop in loops}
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
