"""An SPI target in mode 0. Its shift registers run on SCK, so SCK may be as fast as the clock."""

from amaranth import Cat, ClockDomain, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from xnorforge.hw.link.format import FILLER
from xnorforge.hw.link.logic import next_count
from xnorforge.hw.link.symbols import Symbols
from xnorforge.hw.link.transport import Transport
from xnorforge.hw.pipeline import delay

PINS = {"sck": In(1), "cs": In(1, init=1), "mosi": In(1), "miso": Out(1)}


class Shifter(wiring.Component):
    """At each eighth rising edge of SCK it swaps a byte: `received` for `to_send`. `toggle` flips.

    MISO changes just after the edge at which the controller samples it. That leaves a whole period
    for the way in through the clock's pin and out again, where the falling edge would leave half.
    """

    def __init__(self) -> None:
        super().__init__({**PINS, "received": Out(8), "to_send": In(8), "toggle": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.bus = bus = ClockDomain(reset_less=True, local=True)
        m.domains.selected = selected = ClockDomain(async_reset=True, local=True)
        m.d.comb += bus.clk.eq(self.sck), selected.clk.eq(self.sck), selected.rst.eq(self.cs)

        # Edges for other targets on the bus find the count held, and so end no byte.
        count, on_last = Signal(3), Signal()
        m.d.selected += count.eq(next_count(count)), on_last.eq(count == 6)
        early = Signal(7)
        m.d.bus += early.eq(Cat(self.mosi, early))
        with m.If(on_last):
            m.d.bus += self.received.eq(Cat(self.mosi, early)), self.toggle.eq(~self.toggle)

        # Inverted, so that registers which start as 0 send the filler.
        leaving = Signal(8)
        with m.If(~self.cs):
            m.d.bus += leaving.eq(Mux(on_last, ~self.to_send, leaving << 1))
        m.d.comb += self.miso.eq(~leaving[-1])
        return m


class Spi(Transport):
    """A reply's byte leaves two bytes after the one in whose time the protocol offers it.

    Each byte that crosses between the clocks stands still for the next eight periods of SCK. The
    toggle's way takes up to five clocks of those.
    """

    def __init__(self) -> None:
        super().__init__(Symbols.BYTES, PINS, settings={})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.shifter = shifter = Shifter()
        requests, replies = self.line.requests, self.line.replies
        toggle = Signal()
        m.submodules.synchronizer = FFSynchronizer(shifter.toggle, toggle)
        swapped = delay(m, toggle ^ delay(m, toggle), name="swapped")

        inverted = Signal(8, reset_less=True)
        with m.If(swapped):
            m.d.sync += inverted.eq(~Mux(replies.valid, replies.payload, FILLER))
        m.d.comb += [
            shifter.sck.eq(self.sck),
            shifter.cs.eq(self.cs),
            shifter.mosi.eq(self.mosi),
            self.miso.eq(shifter.miso),
            shifter.to_send.eq(~inverted),
            replies.ready.eq(swapped),
            requests.payload.eq(shifter.received),
            requests.valid.eq(swapped),
            self.line.lost.eq(swapped & ~requests.ready),
        ]
        return m
