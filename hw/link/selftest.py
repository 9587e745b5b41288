"""A core with a generator before it and a meter after it. It knows nothing of frames."""

from typing import Any

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.fabric import Fabric
from xnorforge.hw.link.format import Layout
from xnorforge.hw.link.generator import feed_signature, generator_for
from xnorforge.hw.link.meter import Meter
from xnorforge.hw.link.symbols import Symbols
from xnorforge.hw.pipeline import delay


def core_signature(layout: Layout, symbols: Symbols) -> wiring.Signature:
    """The protocol's side of a core and its self-test.

    While `testing`, no answer is valid, and `last_answer` is what `answers` carried a clock before:
    the protocol has a register for that anyway. `shift` and `clear` act on the meter's `figures`.
    """
    return wiring.Signature(
        {
            "feed": Out(feed_signature(symbols)),
            "answers": In(stream.Signature(layout.output_width)),
            "load": Out(stream.Signature(8, always_ready=True)),
            "testing": Out(1),
            "last_answer": Out(layout.output_width),
            "finished": In(1),
            "figures": In(symbols.width),
            "shift": Out(1),
            "clear": Out(1),
        }
    )


class SelfTest(wiring.Component):
    """Passes samples, answers and weights on, or while `testing` runs the core at its full rate."""

    def __init__(self, core: Any, layout: Layout, symbols: Symbols, fabric: Fabric) -> None:
        self.core, self.layout, self.symbols, self.fabric = core, layout, symbols, fabric
        super().__init__({"port": In(core_signature(layout, symbols))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.generator = generator = generator_for(self.layout, self.symbols, self.fabric)
        m.submodules.core = core = self.core
        m.submodules.meter = meter = Meter(self.layout, self.symbols)
        port = self.port
        wiring.connect(m, wiring.flipped(port.feed), generator.feed)
        wiring.connect(m, generator.o, core.i)
        m.d.comb += [
            generator.testing.eq(port.testing),
            port.answers.valid.eq(core.o.valid & ~port.testing),
            port.answers.payload.eq(core.o.payload),
            core.o.ready.eq(port.answers.ready),
            meter.answered.eq(delay(m, core.o.valid & port.testing, name="answered")),
            meter.answer.eq(port.last_answer),
            meter.shift.eq(port.shift),
            meter.clear.eq(port.clear),
            port.finished.eq(meter.finished),
            port.figures.eq(meter.out),
        ]
        if self.layout.loads_weights:
            m.d.comb += core.load.valid.eq(port.load.valid), core.load.payload.eq(port.load.payload)
        return m
