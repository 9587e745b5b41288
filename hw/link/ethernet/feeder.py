"""A stream for a free-running pipeline to end in, whose reader may take long to decide."""

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.gather import skid
from xnorforge.hw.pipeline import delay_flag
from xnorforge.hw.queue import AnswerQueue
from xnorforge.hw.tile import LUT_RAM

#: Enough for a word in every clock, at the latencies that the link has.
DEPTH = 16


class Feeder(wiring.Component):
    """While `go`, the pipeline may strobe `starts`. That word comes `latency` clocks later."""

    def __init__(self, width: int, latency: int) -> None:
        self.latency = latency
        pipeline = {"go": Out(1), "starts": In(1), "word": In(width)}
        super().__init__({**pipeline, "o": Out(stream.Signature(width))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.queue = queue = AnswerQueue(len(self.word), DEPTH, LUT_RAM)
        m.d.comb += [
            self.go.eq(delay_flag(m, queue.room)),
            queue.taken.eq(delay_flag(m, self.starts)),
            queue.i.valid.eq(delay_flag(m, queue.taken, self.latency - 1)),
            queue.i.payload.eq(self.word),
        ]
        wiring.connect(m, skid(m, queue.o), wiring.flipped(self.o))
        return m
