"""Where the core's beats end, among the symbols of a sample."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.link.format import Layout
from xnorforge.hw.link.logic import next_count, reaches
from xnorforge.hw.link.symbols import Symbols


def surplus_bits(layout: Layout, symbols: Symbols) -> list[int]:
    """For each beat of a plane, the bits that come after it in its last symbol."""
    return [-end % symbols.width for end in accumulate(layout.beat_lengths)]


class BeatCounter(wiring.Component):
    """Counts each `strobe`, and sets `ends_beat` with the one that completes a beat.

    From the next clock on, `surplus` is that beat's `surplus_bits`. If those hold all of another
    beat, `behind` is set: no symbol may come, and that beat ends as soon as there is `room`.
    """

    def __init__(self, layout: Layout, symbols: Symbols) -> None:
        self.layout, self.symbols = layout, symbols
        outputs = {"ends_beat": Out(1), "surplus": Out(range(symbols.width)), "behind": Out(1)}
        super().__init__({"strobe": In(1), "room": In(1), **outputs})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout, symbols = self.layout, self.symbols
        ends = (-(-end // symbols.width) for end in accumulate(layout.beat_lengths, initial=0))
        new_symbols = [end - start for start, end in pairwise(ends)]
        beat, count = Signal(range(len(new_symbols))), Signal(range(max(new_symbols)))
        on_last = symbols.settled(m, reaches(beat, len(new_symbols) - 1), "on_last")

        def of_beat(values: Sequence[int]) -> Value:
            if len(set(values)) == 1:
                return Const(values[0])
            if len(set(values[:-1])) == 1:
                return Mux(on_last, values[-1], values[0])
            return Cat(
                beat.matches(*(n for n, value in enumerate(values) if value >> place & 1))
                for place in range(max(values).bit_length())
            )

        last_count = of_beat([max(0, number - 1) for number in new_symbols])
        at_end = symbols.settled(m, count == last_count, "at_end")
        counts = self.strobe | (self.behind & self.room)
        with m.If(symbols.settled(m, counts, "counted")):
            m.d.sync += count.eq(next_count(count, at_end))
        # The generator has a register for the same signal, and synthesis merges the two.
        with m.If(symbols.settled(m, self.ends_beat, "whole")):
            m.d.sync += [
                beat.eq(next_count(beat, on_last)),
                self.surplus.eq(of_beat(surplus_bits(layout, symbols))),
                self.behind.eq(of_beat([int(not n) for n in [*new_symbols[1:], new_symbols[0]]])),
            ]
        m.d.comb += self.ends_beat.eq(counts & at_end)
        return m
