"""The measuring end of the self-test."""

from functools import reduce
from operator import xor

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.link.format import CHECKSUM, CYCLE_COUNTER, Layout
from xnorforge.hw.link.logic import reaches, reset_to
from xnorforge.hw.link.signature import SignatureRegister
from xnorforge.hw.link.symbols import Symbols
from xnorforge.hw.pipeline import delay


class Meter(wiring.Component):
    """Sums up a fixed number of answers, as many as one a clock, and times all but the first few.

    `shift` brings out the checksum and then the cycle count, and leaves both ready for a test.
    `clear` does only the latter.
    """

    def __init__(self, layout: Layout, symbols: Symbols) -> None:
        self.layout, self.symbols = layout, symbols
        answers = {"answered": In(1), "answer": In(layout.output_width), "finished": Out(1)}
        super().__init__({**answers, "shift": In(1), "clear": In(1), "out": Out(symbols.width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout = self.layout
        total = layout.warm_up_answers + layout.timed_answers
        # The count starts where the last answer will carry into its top bit.
        width = (total - 1).bit_length()
        count, start = Signal(width + 1, reset_less=True), (1 << width) - total
        counted = self.answered & ~count[-1]
        with m.If(counted):
            m.d.sync += count.eq(count + 1)
        reset_to(m, count, start)

        warm = Signal()
        m.d.sync += warm.eq(warm | reaches(count, start + layout.warm_up_answers))
        m.d.comb += self.finished.eq(delay(m, count[-1], name="finished"))

        word = CHECKSUM.bit_length()
        words = [self.answer[low : low + word] for low in range(0, layout.output_width, word)]
        m.submodules.cycles = cycles = SignatureRegister(self.symbols, CYCLE_COUNTER, data_width=0)
        m.submodules.checksum = checksum = SignatureRegister(self.symbols, CHECKSUM, len(words[0]))
        m.d.comb += [
            cycles.absorb.eq(warm & ~self.finished),
            cycles.shift.eq(self.shift),
            cycles.clear.eq(self.clear),
            checksum.absorb.eq(counted),
            checksum.data.eq(reduce(xor, words)),
            checksum.shift.eq(self.shift),
            checksum.clear.eq(self.clear),
            checksum.fill.eq(cycles.out),
            self.out.eq(checksum.out),
        ]
        return m
