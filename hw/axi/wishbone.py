"""A core behind 32-bit Wishbone registers. docs/wishbone.md describes them."""

from enum import IntEnum, IntFlag

from amaranth import Cat, Module, ResetSignal, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.axi.wrapper import AxiWrapper, WithClockPins
from xnorforge.hw.link.logic import flag, reset_by
from xnorforge.hw.pipeline import named, wrapping_counter

WORD_BITS = 32
ACCESS_CLOCKS = 2


class Register(IntEnum):
    """Addresses count words."""

    IDENTITY = 0
    STATUS = 1
    SAMPLE = 2
    ANSWER = 3
    WEIGHTS = 4
    CONTROL = 5


class Status(IntFlag):
    """The last two stay set until `Control.RESTART`."""

    ROOM = 1
    ANSWERED = 2
    REFUSED = 4
    WAS_RESET = 8


class Control(IntFlag):
    RESTART = 1
    INTERRUPT = 2


class WishboneTarget(wiring.Component):
    """Classic cycles of Wishbone B4, for `streams` of 32 bits.

    Each is acknowledged in its second clock. Only a byte of weights may wait, for the one before
    it. An access that cannot be served changes nothing but `Status.REFUSED`, so none hangs the bus.
    """

    def __init__(self, streams: AxiWrapper, identity: int) -> None:
        self.streams, self.identity = streams, identity
        super().__init__(
            {
                "wb_cyc_i": In(1),
                "wb_stb_i": In(1),
                "wb_we_i": In(1),
                "wb_adr_i": In(range(len(Register))),
                "wb_sel_i": In(WORD_BITS // 8),
                "wb_dat_i": In(WORD_BITS),
                "wb_dat_o": Out(WORD_BITS),
                "wb_ack_o": Out(1),
                "irq": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, streams = Module(), self.streams
        restarting, interrupts, refused = Signal(), Signal(), Signal()
        was_reset, acknowledged = Signal(init=1), Signal()
        with_core = reset_by(m, restarting | ResetSignal(), "core")
        m.submodules.axi = with_core(streams)

        selected = self.wb_cyc_i & self.wb_stb_i
        asked = named(m, selected & ~acknowledged, "asked")
        writes = named(m, asked & self.wb_we_i & self.wb_sel_i.all(), "writes")
        to = {register: self.wb_adr_i == register for register in Register}
        m.d.sync += acknowledged.eq(asked & ~self.load_weights(m, writes & to[Register.WEIGHTS]))

        puts, room = writes & to[Register.SAMPLE], ~streams.s_axis_tvalid
        takes, answered = asked & ~self.wb_we_i & to[Register.ANSWER], streams.m_axis_tvalid
        m.submodules.intake = with_core(self.intake(puts & room))
        is_partial = asked & self.wb_we_i & ~writes
        with m.If((puts & ~room) | (takes & ~answered) | is_partial):
            m.d.sync += refused.eq(1)

        controls = writes & to[Register.CONTROL]
        m.d.sync += restarting.eq(controls & flag(self.wb_dat_i, Control.RESTART))
        with m.If(controls):
            m.d.sync += interrupts.eq(flag(self.wb_dat_i, Control.INTERRUPT))
        with m.If(restarting):
            m.d.sync += refused.eq(0), was_reset.eq(0)

        word = Signal(WORD_BITS, reset_less=True)
        m.d.sync += word.eq(0)
        for is_read, contents in (
            (to[Register.IDENTITY], self.identity),
            (to[Register.STATUS], Cat(room, answered, refused, was_reset)),
            (to[Register.ANSWER] & answered, streams.m_axis_tdata),
            (to[Register.CONTROL], Cat(0, interrupts)),
        ):
            with m.If(is_read):
                m.d.sync += word.eq(contents)
        m.d.comb += [
            streams.m_axis_tready.eq(takes),
            self.wb_dat_o.eq(word),
            self.wb_ack_o.eq(acknowledged & selected),  # a master may give up a cycle
            self.irq.eq(interrupts & answered),
        ]
        return m

    def intake(self, written: Value) -> Module:
        """A word waits here, as the core may cease to be ready after a status has said it was."""
        m, streams, word = Module(), self.streams, Signal(WORD_BITS, reset_less=True)
        valid, ready = streams.s_axis_tvalid, streams.s_axis_tready
        with m.If(~valid):
            m.d.sync += word.eq(self.wb_dat_i)
        m.d.sync += valid.eq(written | (valid & ~ready))
        _, last = wrapping_counter(m, streams.shape.beats, valid & ready, "sample_word")
        m.d.comb += [
            streams.s_axis_tdata.eq(word),
            streams.s_axis_tkeep.eq(-1),
            streams.s_axis_tlast.eq(last),
        ]
        return m

    def load_weights(self, m: Module, written: Value) -> Value:
        """Gives the clocks in which the byte must wait."""
        streams = self.streams
        if not hasattr(streams, "s_axis_load_tdata"):
            return Value.cast(False)
        m.d.comb += [
            streams.s_axis_load_tdata.eq(self.wb_dat_i),
            streams.s_axis_load_tvalid.eq(written),
        ]
        return written & ~streams.s_axis_load_tready


class WithWishboneClock(WithClockPins):
    clock, reset, resetting = "wb_clk_i", "wb_rst_i", 1
