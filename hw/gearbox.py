"""Changing the width of a stream."""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise
from math import gcd
from operator import or_

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.pipeline import named, wrapping_counter


@dataclass(frozen=True)
class Gears:
    """Records of `bits` bits come in words of `source` bits and leave in words of `sink` bits.

    On both sides a record starts in bit 0 of a fresh word.
    """

    bits: int
    source: int
    sink: int

    @property
    def shifts(self) -> bool:
        """If not, each word passes straight through."""
        return self.source != self.sink and self.bits > min(self.source, self.sink)

    @cached_property
    def arrivals(self) -> list[int]:
        """For each word out, how many of its record's words must have come in."""
        ends = range(self.sink, self.bits + self.sink, self.sink)
        return [-(-min(end, self.bits) // self.source) for end in ends]

    @cached_property
    def gaps(self) -> list[int]:
        """The clocks that each word out takes, at full rate."""
        return [max(1, now - before) for before, now in pairwise([0, *self.arrivals])]

    @cached_property
    def clocks(self) -> int:
        """From one record to the next."""
        return sum(self.gaps)

    @cached_property
    def backlogs(self) -> list[int]:
        """For each word out, the bits that have come in and not yet left."""
        return [count * self.source - word * self.sink for word, count in enumerate(self.arrivals)]

    @property
    def latency(self) -> int:
        """Clocks from a record's first word in to its last word out."""
        return self.clocks - 1 + self.shifts


class Gearbox(wiring.Component):
    """Words shift in at the top of a buffer, and `backlog` counts the bits not yet sent."""

    def __init__(self, gears: Gears) -> None:
        self.gears = gears
        super().__init__(
            {"i": In(stream.Signature(gears.source)), "o": Out(stream.Signature(gears.sink))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        gears, i, o = self.gears, self.i, self.o
        if not gears.shifts:
            m.d.comb += o.payload.eq(i.payload), o.valid.eq(i.valid), i.ready.eq(o.ready)
            return m

        unit = gcd(gears.source, gears.sink)
        source, sink = gears.source // unit, gears.sink // unit
        backlogs = [bits // unit for bits in gears.backlogs]
        backlog = Signal(range(max(backlogs) + 1))
        buffer = Signal(max(backlogs) * unit, reset_less=True)
        pushed = named(m, i.valid & i.ready, "pushed")
        popped = named(m, o.valid & o.ready, "popped")
        word, last = wrapping_counter(m, len(backlogs), popped, "word")

        offers = (
            Mux(backlog == n, buffer[-n * unit :][: gears.sink], 0) for n in sorted({*backlogs})
        )
        m.d.comb += [
            o.payload.eq(reduce(or_, offers)),
            o.valid.eq(Mux(last, backlog == backlogs[-1], _reaches(backlog, sink))),
        ]
        # A record's last word may be short, and so be here already.
        last_is_here = len(backlogs) > 1 and gears.arrivals[-1] == gears.arrivals[-2]
        next_is_here = Mux(word == len(backlogs) - 2, last_is_here, _reaches(backlog, 2 * sink))
        m.d.comb += i.ready.eq(~o.valid | (o.ready & (last | ~next_is_here)))

        with m.If(pushed):
            m.d.sync += buffer.eq(Cat(buffer[gears.source :], i.payload))
        left = Mux(popped, Mux(last, 0, backlog - sink), backlog)[: len(backlog)]
        m.d.sync += backlog.eq(left + Mux(pushed, source, 0))
        return m


def _reaches(backlog: Signal, least: int) -> object:
    """Linters object to a comparison that cannot hold."""
    return backlog >= least if least < 1 << len(backlog) else 0
