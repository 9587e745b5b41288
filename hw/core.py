"""The accelerator: stages that never stall, with a queue wherever a sample may have to wait."""

from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.encoder import Encoder
from xnorforge.hw.gearbox import Gearbox, Gears
from xnorforge.hw.loader import Loader
from xnorforge.hw.pipeline import delay_flag, wrapping_counter
from xnorforge.hw.queue import AnswerQueue
from xnorforge.hw.tile import resized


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
    """Leads a section whose stages all take whole samples. It takes one plane in each beat.

    The last plane passes straight through, as a register for it would be as wide as the sample.
    """

    def __init__(self, width: int, planes: int) -> None:
        self.planes = planes
        super().__init__(leading_ports(width, width * planes))

    def elaborate(self, platform: object) -> Module:
        m, i = Module(), self.i
        m.d.sync += i.ready.eq(self.room)
        accepted = i.valid & i.ready
        earlier = Signal(len(self.o.payload) - len(i.payload), reset_less=True)
        with m.If(accepted):
            m.d.sync += earlier.eq(self.o.payload[len(i.payload) :])
        _, last = wrapping_counter(m, self.planes, accepted, "plane")
        m.d.comb += [
            self.o.payload.eq(Cat(earlier, i.payload)),
            self.o.valid.eq(accepted & last),
            self.taken.eq(delay_flag(m, self.o.valid)),
        ]
        return m


class Section(NamedTuple):
    """A sample of `planes` planes enters the `components` only when the `queue` has room for it."""

    components: Sequence[wiring.Component]
    planes: int
    queue: AnswerQueue


def joint_gears(bits: int, planes: int, beat: int) -> Gears:
    """For answers of `bits` bits, each of whose planes must start on a fresh beat."""
    padded = bits + planes * (-(bits // planes) % beat)
    return Gears(padded, padded, beat)


class Core(wiring.Component):
    """Samples in on `i`, answers out on `o`, in order. With a `loader` it has `load` too.

    A gearbox cuts each section's answers into the beats of the next. Every output comes straight
    from a register. With an `encoder`, the samples are raw inputs.
    """

    def __init__(
        self,
        sections: Sequence[Section],
        loader: Loader | None = None,
        encoder: Encoder | None = None,
    ) -> None:
        self.sections, self.loader, self.encoder = sections, loader, encoder
        ports = {
            "i": In(stream.Signature(len((encoder or sections[0].components[0]).i.payload))),
            "o": Out(stream.Signature(len(sections[-1].queue.o.payload))),
        }
        super().__init__(ports | ({"load": In(stream.Signature(8))} if loader else {}))

    def elaborate(self, platform: object) -> Module:
        m, source, numbers = Module(), wiring.flipped(self.i), count()
        if self.encoder:
            m.submodules.encoder = self.encoder
            wiring.connect(m, source, self.encoder.i)
            source = self.encoder.o
        for section, (components, planes, queue) in enumerate(self.sections):
            leader = components[0]
            if section:
                m.submodules[f"joint{section}"] = joint = Module()
                source = _join(joint, source, planes, len(leader.i.payload))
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


def _join(m: Module, answers: Any, planes: int, beat: int) -> Any:
    """The stream of `answers`, as beats."""
    gears = joint_gears(len(answers.payload), planes, beat)
    m.submodules.gearbox = gearbox = Gearbox(gears)
    split = (answers.payload.word_select(n, len(answers.payload) // planes) for n in range(planes))
    m.d.comb += [
        gearbox.i.payload.eq(Cat(resized(plane, gears.bits // planes) for plane in split)),
        gearbox.i.valid.eq(answers.valid),
        answers.ready.eq(gearbox.i.ready),
    ]
    return gearbox.o
