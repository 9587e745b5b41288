"""Frames, CRCs and reports: all that lies between a transport's bytes and a core."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.link.beats import BeatCounter
from xnorforge.hw.link.decoder import Decoder
from xnorforge.hw.link.format import Layout, Mode
from xnorforge.hw.link.logic import flag, reset_by
from xnorforge.hw.link.replier import Replier
from xnorforge.hw.link.selftest import core_signature
from xnorforge.hw.link.signature import SignatureRegister
from xnorforge.hw.link.symbols import Symbols
from xnorforge.hw.link.transport import line_signature
from xnorforge.hw.link.weights import Weights
from xnorforge.hw.pipeline import delay


class Protocol(wiring.Component):
    """Symbols go to the core as they come, as there is no memory to hold a frame.

    So the board judges nothing. It reports the CRC of what it received, and the host believes only
    answers that a good report vouches for. After a reset of `sync`, `core_reset` stays set until
    the next command.
    """

    def __init__(self, layout: Layout, symbols: Symbols) -> None:
        self.layout, self.symbols = layout, symbols
        sides = {"line": In(line_signature(symbols)), "core": Out(core_signature(layout, symbols))}
        super().__init__({**sides, "core_reset": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout, symbols, line, core = self.layout, self.symbols, self.line, self.core
        with_core = reset_by(m, self.core_reset, "session")
        m.submodules.decoder = decoder = Decoder(symbols)
        m.submodules.request_crc = crc = SignatureRegister.crc(symbols)
        m.submodules.beats = beats = with_core(BeatCounter(layout, symbols))
        m.submodules.replier = replier = with_core(Replier(layout, symbols))
        wiring.connect(m, wiring.flipped(line.requests), decoder.i)
        wiring.connect(m, wiring.flipped(core.answers), replier.i)
        wiring.connect(m, replier.o, wiring.flipped(line.replies))

        resetting = flag(decoder.mode, Mode.RESET)
        command, data = decoder.fresh & ~decoder.is_data, decoder.strobe & decoder.is_data
        stall = ~core.feed.room | beats.behind
        if layout.loads_weights:
            m.submodules.weights = weights = with_core(Weights(symbols))
            wiring.connect(m, weights.load, wiring.flipped(core.load))
            stall |= weights.stall
            m.d.comb += [
                weights.loading.eq(flag(decoder.mode, Mode.WEIGHTS)),
                weights.strobe.eq(data),
                weights.symbol.eq(decoder.symbol),
                weights.fresh.eq(decoder.fresh & decoder.is_data),
                weights.byte.eq(decoder.byte),
                weights.shift.eq(replier.shift_weights),
                replier.weights.eq(weights.crc),
            ]
        m.d.comb += [
            self.core_reset.eq(delay(m, resetting, name="core_reset")),
            decoder.stall.eq(stall),
            decoder.reporting.eq(replier.busy),
            crc.absorb.eq(symbols.kept(m, decoder.strobe)),
            crc.data.eq(symbols.kept(m, decoder.symbol)),
            # One more bit keeps a command that lost its escape from passing for data.
            crc.mark.eq(symbols.kept(m, command)),
            crc.shift.eq(replier.shift_results),
            crc.clear.eq(resetting),
            crc.fill.eq(core.figures),
            beats.strobe.eq(data & flag(decoder.mode, Mode.SAMPLES)),
            beats.room.eq(core.feed.room),
            core.feed.strobe.eq(data),
            core.feed.symbol.eq(decoder.symbol),
            core.feed.ends_beat.eq(beats.ends_beat),
            core.feed.surplus.eq(beats.surplus),
            core.testing.eq(flag(decoder.mode, Mode.SELF_TEST)),
            core.last_answer.eq(replier.answer),
            core.shift.eq(replier.shift_results),
            core.clear.eq(resetting),
            replier.clear.eq(resetting),
            replier.report.eq(command & flag(decoder.mode, Mode.REPORT)),
            replier.overrun.eq(decoder.overrun | line.lost),
            replier.test_finished.eq(core.finished),
            replier.results.eq(crc.out),
            line.ends_byte.eq(replier.ends_byte),
        ]
        if not symbols.are_bits:
            m.d.comb += line.ends_report.eq(replier.ends_report), line.resetting.eq(self.core_reset)
        return m
