"""Weights on their way to the core, and the CRC of those that it holds."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.link.signature import SignatureRegister
from xnorforge.hw.link.symbols import Symbols
from xnorforge.hw.loader import LOAD_CLOCKS
from xnorforge.hw.pipeline import delay, stretch


class Weights(wiring.Component):
    """While `loading`, passes on the decoder's data, with `stall` to keep the bytes apart.

    The CRC lasts as long as the weights do, so no reset clears it, and `shift` turns it round. The
    core loads from the beginning again after each reset, and then the CRC starts again too.
    """

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        data = {"strobe": In(1), "symbol": In(symbols.width), "fresh": In(1), "byte": In(8)}
        core = {"load": Out(stream.Signature(8, always_ready=True)), "stall": Out(1)}
        crc = {"shift": In(1), "crc": Out(symbols.width)}
        super().__init__({"loading": In(1), **data, **core, **crc})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        symbols, loads = self.symbols, self.fresh & self.loading
        m.d.comb += self.load.valid.eq(delay(m, loads, name="loads"))
        m.d.comb += self.load.payload.eq(symbols.kept(m, self.byte))
        if not symbols.are_bits:
            m.d.comb += self.stall.eq(stretch(m, loads, LOAD_CLOCKS - 1))

        begun = Signal()
        m.d.sync += begun.eq(begun | loads)
        forgets = delay(m, self.loading & ~begun & ~loads, name="forgets")
        m.submodules.crc = crc = SignatureRegister.crc(symbols)
        m.d.comb += [
            crc.absorb.eq(symbols.kept(m, self.strobe & self.loading)),
            crc.data.eq(symbols.kept(m, self.symbol)),
            crc.shift.eq(self.shift),
            crc.clear.eq(forgets),
            # By the last shift of a clearing, the first ones have come round.
            crc.fill.eq(crc.out | forgets),
            self.crc.eq(crc.out),
        ]
        return m
