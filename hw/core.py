"""The accelerator: stages that never stall, with a queue wherever a sample may have to wait."""

from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.gearbox import Gearbox, Gears
from xnorforge.hw.loader import Loader
from xnorforge.hw.pipeline import delay, delay_flag
from xnorforge.hw.queue import AnswerQueue


def leading_ports(input_width: int, output_width: int) -> dict[str, Any]:
    """The ports of a component that takes beats, and so leads a section.

    It pulses `taken` a clock after each sample's last beat, and is not ready in the clock after
    one without `room`.
    """
    return {
        "i": In(stream.Signature(input_width)),
        "o": Out(stream.Signature(output_width, always_ready=True)),
        "room": In(1),
        "taken": Out(1),
    }


class WholeSample(wiring.Component):
    """Leads a section whose stages all take whole samples: a register for the one beat."""

    def __init__(self, width: int) -> None:
        super().__init__(leading_ports(width, width))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.sync += self.i.ready.eq(self.room)
        m.d.comb += [
            self.o.payload.eq(delay(m, self.i.payload, name="sample")),
            self.o.valid.eq(delay_flag(m, self.i.valid & self.i.ready)),
            self.taken.eq(self.o.valid),
        ]
        return m


class Section(NamedTuple):
    """A sample enters the first of the `components` only when the `queue` has room for it."""

    components: Sequence[wiring.Component]
    queue: AnswerQueue


class Core(wiring.Component):
    """Samples in on `i`, answers out on `o`, in order. With a `loader` it has `load` too.

    A gearbox cuts each section's answers into the beats of the next. Every output comes straight
    from a register.
    """

    def __init__(self, sections: Sequence[Section], loader: Loader | None = None) -> None:
        self.sections, self.loader = sections, loader
        ports = {
            "i": In(stream.Signature(len(sections[0].components[0].i.payload))),
            "o": Out(stream.Signature(len(sections[-1].queue.o.payload))),
        }
        super().__init__(ports | ({"load": In(stream.Signature(8))} if loader else {}))

    def elaborate(self, platform: object) -> Module:
        m, source, numbers = Module(), wiring.flipped(self.i), count()
        for section, (components, queue) in enumerate(self.sections):
            leader = components[0]
            if section:
                bits = len(source.payload)
                gearbox = Gearbox(Gears(bits, bits, len(leader.i.payload)))
                m.submodules[f"gearbox{section}"] = gearbox
                wiring.connect(m, source, gearbox.i)
                source = gearbox.o
            for component in components:
                m.submodules[f"stage{next(numbers)}"] = component
                wiring.connect(m, source, component.i)
                source = component.o
            m.submodules[f"queue{section}"] = queue
            wiring.connect(m, source, queue.i)
            m.d.comb += queue.taken.eq(leader.taken), leader.room.eq(queue.room)
            source = queue.o
        wiring.connect(m, source, wiring.flipped(self.o))
        if self.loader:
            m.submodules.loader = self.loader
            wiring.connect(m, wiring.flipped(self.load), self.loader.i)
        return m
