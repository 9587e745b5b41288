"""A pooler: it reads each window's words in turn, and keeps each channel's best or its sum."""

from collections.abc import Mapping
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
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


class _Offer(NamedTuple):
    codes: list[Value]
    is_padding: Value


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
        source, planes = shape.sweep.source, shape.output.planes
        lines = LineBuffer(m, shape, self.fabric, self.i, self.o)
        nest, minima = lines.nest, self.minima(m, lines.nest)
        offers = []
        for read in lines.read(self.memories["lines"]):
            word, is_padding = (delay(m, each, planes > 1) for each in read)
            codes = [word[channel :: source.word][::-1] for channel in range(source.word)]
            offers.append(_Offer(codes, is_padding))
        while len(offers) > 1:
            pairs = (offers[k : k + 2] for k in range(0, len(offers), 2))
            offers = [self.join(m, pair[0], pair[-1], minima) for pair in pairs]
            minima = delay(m, minima)

        (offer,), is_empty = offers, nest.opens("down", shape.offer_time)
        if shape.sweep.is_padded:
            opens, is_empty = nest.opens("down", shape.offer_time - 1), Signal(reset_less=True)
            m.d.sync += is_empty.eq(opens | (is_empty & offer.is_padding))
        kept = [Signal(planes, name="kept", reset_less=True) for _ in range(source.word)]
        for so_far, code, is_minimum in zip(kept, offer.codes, minima, strict=True):
            if shape.sums:
                m.d.sync += so_far.eq(self.fabric.accumulate(m, so_far, code, is_empty, None))
            else:
                with m.If(~offer.is_padding):
                    m.d.sync += so_far.eq(_better(so_far, code, is_minimum, is_empty))
        m.d.comb += [
            self.o.burst.eq(nest.ends["down"][shape.output_time - shape.output.lead]),
            self.o.data.eq(Cat(code[bit] for bit in reversed(range(planes)) for code in kept)),
        ]
        return m

    @staticmethod
    def join(m: Module, a: _Offer, b: _Offer, minima: Value) -> _Offer:
        """The better of two taps, a clock later."""
        codes = (
            Mux(b.is_padding, ours, _better(ours, theirs, is_minimum, a.is_padding))
            for ours, theirs, is_minimum in zip(a.codes, b.codes, minima, strict=True)
        )
        return _Offer([delay(m, code) for code in codes], delay(m, a.is_padding & b.is_padding))

    def minima(self, m: Module, nest: Nest) -> Value:
        """A flag for each channel of a word, at the word time."""
        source = self.shape.sweep.source
        if not self.shape.has_minima:
            return Const(0, source.word)
        time = self.shape.word_time - MINIMA_LATENCY
        word = nest.track({"word": 1}, address_width(source.words), time)
        return self.memories["minima"].read(m, self.fabric, MINIMA_LATENCY, word)


def _better(old: Value, new: Value, is_minimum: Value, is_empty: Value) -> Value:
    """Written with gates, as a choice would become a clock enable for each channel."""
    wins = (is_empty | (_exceeds(new, old) ^ is_minimum)).replicate(len(old))
    return new & wins | old & ~wins


def _exceeds(a: Value, b: Value) -> Value:
    """`a > b` as a few LUTs; synthesis would spend a carry chain on it."""
    exceeds = Const(0)
    for ours, theirs in zip(a, b, strict=True):
        exceeds = ours & ~theirs | exceeds & (ours | ~theirs)
    return exceeds
