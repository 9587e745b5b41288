"""From the bytes of a request to commands and symbols."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.link.format import COMMAND, ESCAPE, LITERAL, Mode
from xnorforge.hw.link.logic import flag
from xnorforge.hw.link.symbols import Symbols
from xnorforge.hw.pipeline import delay

MODE_BITS = max(Mode).bit_length()


class Decoder(wiring.Component):
    """Undoes the escapes, then gives out each data or command byte: a `symbol` for each `strobe`.

    `fresh` strobes once a byte, with the whole of it in `byte`. A reset puts `mode` in RESET.
    `stall` holds data back, but no command, and waits pass meanwhile.

    Bits come three clocks apart or more, and `stall` may rise two clocks after one. A byte that
    comes before the last one is out sets `overrun`. Whole bytes are held back instead, also while
    `reporting`.
    """

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        super().__init__(
            {
                "i": In(stream.Signature(8)),
                "stall": In(1),
                "reporting": In(1),
                "strobe": Out(1),
                "symbol": Out(symbols.width),
                "fresh": Out(1),
                "byte": Out(8),
                "is_data": Out(1),
                "mode": Out(MODE_BITS, init=Mode.RESET),
                "overrun": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        symbols, moves = self.symbols, self.i.ready
        arrived = symbols.registered(m, self.i.valid, moves, "arrived")
        is_escape = symbols.registered(m, self.i.payload == ESCAPE, moves, "is_escape")
        raw, escaped = symbols.kept(m, self.i.payload, moves), Signal(reset_less=True)
        with m.If(arrived & moves):
            m.d.sync += escaped.eq(is_escape)

        plain, is_data = arrived & ~is_escape, ~escaped | flag(raw, LITERAL)
        due = symbols.registered(m, plain & (is_data | flag(raw, COMMAND)), moves, "due")
        command = symbols.registered(m, plain & ~is_data & flag(raw, COMMAND), moves, "command")
        top_bit = symbols.registered(m, raw[7] & ~escaped, moves, "top_bit")
        byte = Cat(symbols.kept(m, raw[:7], moves), top_bit)

        holds_data = Signal(reset_less=True)
        with m.If(command & moves):
            m.d.sync += self.mode.eq(byte)
        with m.If(due & moves):
            m.d.sync += holds_data.eq(~command)
        m.d.comb += self.is_data.eq(holds_data), self.symbol.eq(self.byte)
        give = self.give_bits if symbols.are_bits else self.give_bytes
        give(m, due, byte, self.stall & holds_data)
        return m

    def give_bits(self, m: Module, due: Value, byte: Value, stalled: Value) -> None:
        # The 1 above the byte follows it down, and is alone in bit 0 when the byte is out.
        held, strobe = Signal(9, reset_less=True), Signal(reset_less=True)
        with m.If(due | strobe):
            m.d.sync += held.eq(Mux(due, Cat(byte, 1), held[1:]))
        pending = delay(m, held[1:].any(), name="pending")
        m.d.sync += strobe.eq(pending & ~strobe & ~delay(m, strobe) & ~stalled)
        m.d.comb += [
            self.i.ready.eq(1),
            self.overrun.eq(due & pending),
            self.strobe.eq(strobe),
            self.fresh.eq(delay(m, due, name="fresh")),
            self.byte.eq(held),
        ]

    def give_bytes(self, m: Module, due: Value, byte: Value, stalled: Value) -> None:
        pending = Signal()
        stays = pending & stalled
        with m.If(~stays):
            m.d.sync += pending.eq(due & ~self.reporting), self.byte.eq(byte)
        m.d.comb += [
            self.i.ready.eq(~(due & (stays | self.reporting))),
            self.strobe.eq(pending & ~stalled),
            self.fresh.eq(self.strobe),
        ]
