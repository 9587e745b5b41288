"""The register in front of the core: the self-test's generator, which the line fills too."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.fabric import Fabric
from xnorforge.hw.link.beats import surplus_bits
from xnorforge.hw.link.format import GENERATOR_TAPS, Layout
from xnorforge.hw.link.symbols import Symbols
from xnorforge.hw.pipeline import delay, delay_flag, named, replica, spread

#: From this many bits, a plane comes slowly enough for a `WideGenerator`, and gains by one.
WIDE = 256
# The bits that share a register for each control, and the clocks that a control takes to get there.
SEGMENT, SPREADING = 32, 3


def feed_signature(symbols: Symbols) -> wiring.Signature:
    """Each `strobe` shifts a `symbol` in, which needs `room`. See `BeatCounter` for the rest."""
    return wiring.Signature(
        {
            "strobe": Out(1),
            "symbol": Out(symbols.width),
            "ends_beat": Out(1),
            "surplus": Out(range(symbols.width)),
            "room": In(1),
        }
    )


def hold_or_shift(held: Any, shifted: Any, ready: Any, generating: Any) -> Any:
    holds = generating & ~ready
    return (held & holds) | (shifted & ~holds)


def _stepped(bits: Value) -> Value:
    near, far = (bits[tap - 1] for tap in GENERATOR_TAPS)
    return Cat(near ^ far, bits)


class Generator(wiring.Component):
    """The line's bits enter at bit 0, so a short beat needs no padding.

    Those that end no beat are a seed. While `testing`, a beat is on offer every clock, and the
    register shifts by one bit for each beat that is taken.
    """

    def __init__(self, layout: Layout, symbols: Symbols, fabric: Fabric) -> None:
        self.layout, self.symbols, self.fabric = layout, symbols, fabric
        inputs = {"feed": In(feed_signature(symbols)), "testing": In(1)}
        super().__init__({**inputs, "o": Out(stream.Signature(layout.input_width))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout, symbols, feed, o = self.layout, self.symbols, self.feed, self.o
        surpluses = sorted(set(surplus_bits(layout, symbols)))
        size = max(layout.generator_bits, layout.input_width + surpluses[-1])
        bits = Signal(size, reset_less=True)
        generating = delay(m, self.testing, name="generating")
        fed = Cat(symbols.settled(m, feed.symbol)[::-1], bits)
        shifted = Mux(generating, _stepped(bits), fed)[:size]
        # `ready` comes late, so it gets one LUT. Synthesis would make it into a clock enable.
        controls = (control.replicate(size) for control in (o.ready, generating))
        following = self.fabric.bitwise(m, hold_or_shift, bits, shifted, *controls)
        with m.If(symbols.settled(m, feed.strobe | symbols.kept(m, self.testing), "enable")):
            m.d.sync += bits.eq(following)

        whole = symbols.settled(m, feed.ends_beat, "whole")
        m.d.sync += o.valid.eq(self.testing | whole | (o.valid & ~o.ready))
        m.d.comb += o.payload.eq(bits)
        for surplus in surpluses[1:]:
            with m.If(feed.surplus == surplus):
                m.d.comb += o.payload.eq(bits[surplus:])
        # Bytes that waited for a test to end would keep out the command that ends it.
        m.d.comb += feed.room.eq(~o.valid if symbols.are_bits else ~o.valid | o.ready | generating)
        return m


class WideGenerator(Generator):
    """For a core that `takes_planes`, whose inputs lie all over the chip.

    No signal can reach them all in one clock, so nothing here waits for `ready`. The line does:
    a core that is ready for a plane's last symbol has had no plane for so long that it stays ready.
    """

    def elaborate(self, platform: object) -> Module:
        m, feed, o = Module(), self.feed, self.o
        bits, testing = Signal(len(o.payload), reset_less=True), delay_flag(m, self.testing)
        segments = [slice(start, start + SEGMENT) for start in range(0, len(bits), SEGMENT)]

        def everywhere(control: Value) -> list[Value]:
            return [replica(m, near) for near in spread(m, control, len(segments), SPREADING - 1)]

        stepped = named(m, _stepped(bits), "stepped")
        fed = named(m, Cat(delay(m, feed.symbol, SPREADING)[::-1], bits), "fed")
        generating = delay_flag(m, testing, SPREADING)
        # One bit from the line moves the others just as a step of the test does.
        choices = [generating] * len(segments) if self.symbols.are_bits else everywhere(testing)
        enables = everywhere(feed.strobe | testing)
        for segment, enable, choice in zip(segments, enables, choices, strict=True):
            with m.If(enable):
                m.d.sync += bits[segment].eq(Mux(choice, stepped[segment], fed[segment]))
        m.d.sync += o.valid.eq(
            delay_flag(m, feed.ends_beat, SPREADING) | delay_flag(m, testing, SPREADING - 1)
        )
        # A core in reset is not ready, but must not hold up the bytes that end the reset.
        m.d.comb += o.payload.eq(bits), feed.room.eq(~delay_flag(m, ~o.ready) | testing)
        return m


def generator_for(layout: Layout, symbols: Symbols, fabric: Fabric) -> Generator:
    is_wide = layout.takes_planes and layout.input_width >= WIDE
    return (WideGenerator if is_wide else Generator)(layout, symbols, fabric)
