"""A pooler: it reads each window one word at a time, and keeps each channel's best or its sum."""

from collections.abc import Mapping

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.pipeline import address_width, delay
from xnorforge.hw.scanner.lines import LineBuffer, feed
from xnorforge.hw.scanner.loops import Nest
from xnorforge.hw.scanner.shapes import PoolerShape

#: Clocks to read the table of minima.
MINIMA_LATENCY = 2


class Pooler(wiring.Component):
    """Its `memories` are "lines" and, if it has any, "minima": a flag for each bit of each word."""

    def __init__(
        self, shape: PoolerShape, memories: Mapping[str, TiledMemory], fabric: Fabric
    ) -> None:
        self.shape, self.memories, self.fabric = shape, memories, fabric
        super().__init__(
            {"i": In(feed(shape.sweep.source.bits)), "o": Out(feed(shape.output.bits))}
        )

    def elaborate(self, platform: object) -> Module:
        m, shape = Module(), self.shape
        source, planes, time = shape.sweep.source, shape.output.planes, shape.word_time
        lines = LineBuffer(m, shape, self.fabric, self.i, self.o)
        (read,), nest = lines.read(self.memories["lines"]), lines.nest
        word, is_padding = (delay(m, each, planes > 1) for each in read)
        is_empty = nest.opens("down", time)
        if shape.sweep.is_padded:
            is_empty = Signal(reset_less=True)
            m.d.sync += is_empty.eq(nest.opens("down", time - 1) | (is_empty & is_padding))

        kept = [Signal(planes, name="kept", reset_less=True) for _ in range(source.word)]
        for channel, (so_far, is_minimum) in enumerate(
            zip(kept, self.minima(m, nest), strict=True)
        ):
            code = word[channel :: source.word][::-1]
            if shape.sums:
                m.d.sync += so_far.eq(self.fabric.accumulate(m, so_far, code, is_empty, None))
            else:
                with m.If(~is_padding):
                    wins = is_empty | (_exceeds(code, so_far) ^ is_minimum)
                    m.d.sync += so_far.eq(
                        code & wins.replicate(planes) | so_far & ~wins.replicate(planes)
                    )
        m.d.comb += [
            self.o.burst.eq(nest.ends["down"][shape.output_time - shape.output.lead]),
            self.o.data.eq(Cat(code[bit] for bit in reversed(range(planes)) for code in kept)),
        ]
        return m

    def minima(self, m: Module, nest: Nest) -> Value:
        """A flag for each channel of a word, at the word time."""
        source = self.shape.sweep.source
        if not self.shape.has_minima:
            return Const(0, source.word)
        time = self.shape.word_time - MINIMA_LATENCY
        word = nest.track({"word": 1}, address_width(source.words), time)
        return self.memories["minima"].read(m, self.fabric, MINIMA_LATENCY, word)


def _exceeds(a: Value, b: Value) -> Value:
    """`a > b` as a few LUTs; synthesis would spend a carry chain on it."""
    exceeds = Const(0)
    for ours, theirs in zip(a, b, strict=True):
        exceeds = ours & ~theirs | exceeds & (ours | ~theirs)
    return exceeds
