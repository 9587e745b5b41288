"""The only place where the core waits: a queue of answers, with room reserved at the input."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.pipeline import delay_flag

QUEUE_LATENCY = 2
# Clocks from an answer's leaving, or a sample's last beat, to its effect on the input's `ready`.
CREDIT_LATENCY = 3


class AnswerQueue(wiring.Component):
    """Holds up to `depth` answers, a power of two, and passes one on after `QUEUE_LATENCY` clocks.

    `taken` reserves a place, a clock after a sample's last beat. If `ready` follows `room` a
    clock later, no answer can find the queue full, so nothing before it needs to stall.
    """

    def __init__(self, width: int, depth: int, style: str) -> None:
        self.depth, self.style = depth, style
        super().__init__(
            {
                "i": In(stream.Signature(width, always_ready=True)),
                "o": Out(stream.Signature(width)),
                "taken": In(1),
                "room": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        attrs = {"no_rw_check": 1, "ram_style": self.style}
        m.submodules.answers = answers = memory.Memory(
            shape=len(self.i.payload), depth=self.depth, init=[], attrs=attrs
        )
        writer, reader = answers.write_port(), answers.read_port()
        head, tail = Signal(range(self.depth)), Signal(range(self.depth))
        # Both counts are kept one low, so that each test is a sign bit.
        count = signed(len(head) + 1)
        stored, credits = Signal(count, init=-1), Signal(count, init=self.depth - CREDIT_LATENCY)
        push, free = self.i.valid, ~self.o.valid | self.o.ready
        fetch = ~stored[-1] & free
        m.d.comb += [
            writer.addr.eq(tail),
            writer.data.eq(self.i.payload),
            writer.en.eq(push),
            reader.addr.eq(head),
            reader.en.eq(free),
            self.o.payload.eq(reader.data),
            self.room.eq(~credits[-1]),
        ]
        with m.If(push):
            m.d.sync += tail.eq(tail + 1)
        with m.If(free):
            m.d.sync += self.o.valid.eq(~stored[-1])
        # `ready` comes late, and would take longer still to reach a clock enable.
        change = Cat(push ^ fetch, fetch & ~push).as_signed()
        m.d.sync += head.eq(head + fetch), stored.eq(stored + change)
        returned = delay_flag(m, self.o.valid & self.o.ready)
        with m.If(returned != self.taken):
            m.d.sync += credits.eq(credits + Mux(returned, 1, -1))
        return m
