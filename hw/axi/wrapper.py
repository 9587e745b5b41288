"""A core with AXI4-Stream ports: a packet in for each sample, and a packet out for its answer."""

from dataclasses import dataclass
from itertools import accumulate
from operator import sub
from typing import Any

from amaranth import ClockDomain, ClockSignal, Module, ResetSignal, Signal
from amaranth.lib import fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.axi.framer import Framer
from xnorforge.hw.gearbox import Gearbox, Gears
from xnorforge.hw.loader import LOAD_CLOCKS
from xnorforge.hw.pipeline import wrapping_counter

FIFO_LATENCY = 2


@dataclass(frozen=True)
class AxiShape:
    """A sample is `planes` records through `gears_in`, and an answer is one through `gears_out`.

    The core holds up to `in_core` samples. Before and after it are FIFOs of `words_before` and
    `answers_after` places, unless those are 0. It spends a clock on each word of a plane, or else
    their `word_clocks`.
    """

    gears_in: Gears
    planes: int
    gears_out: Gears
    in_core: int
    words_before: int = 0
    answers_after: int = 0
    word_clocks: tuple[int, ...] = ()

    @property
    def beats(self) -> int:
        return self.planes * self.gears_in.arrivals[-1]

    @property
    def last_bytes(self) -> int:
        """The bytes of a packet's last beat that hold inputs."""
        return (self.gears_in.bits - 1) % self.gears_in.source // 8 + 1

    @property
    def answer_beats(self) -> int:
        return len(self.gears_out.arrivals)

    @property
    def converts(self) -> bool:
        return self.gears_in.shifts or self.gears_out.shifts

    @property
    def input_clocks(self) -> int:
        return self.planes * self.gears_in.clocks

    @property
    def clocks(self) -> int:
        """The fewest for each inference that the streams allow."""
        return max(self.input_clocks, self.gears_out.clocks)

    @property
    def capacity(self) -> int:
        """The most samples that can be inside. Each gearbox holds one."""
        return self.in_core + self.words_before + self.answers_after + 2

    @property
    def added_latency(self) -> int:
        """Up to the answer's last beat."""
        gaps = self.gears_in.gaps * self.planes
        spent = self.word_clocks * self.planes or (1,) * len(gaps)
        # The most by which a word comes later than the core could take it.
        slower_beats: int = max(accumulate(map(sub, gaps, (1, *spent))))
        fifos = FIFO_LATENCY * (bool(self.words_before) + bool(self.answers_after))
        return slower_beats + self.gears_in.shifts + fifos + self.gears_out.latency


def axi_ports(input_width: int, output_width: int, loads: bool) -> dict[str, Any]:
    ports = {
        "s_axis_tdata": In(input_width),
        "s_axis_tkeep": In(input_width // 8),
        "s_axis_tlast": In(1),
        "s_axis_tvalid": In(1),
        "s_axis_tready": Out(1),
        "m_axis_tdata": Out(output_width),
        "m_axis_tuser": Out(2),
        "m_axis_tlast": Out(1),
        "m_axis_tvalid": Out(1),
        "m_axis_tready": In(1),
    }
    if loads:
        ports |= {
            "s_axis_load_tdata": In(8),
            "s_axis_load_tvalid": In(1),
            "s_axis_load_tready": Out(1),
        }
    return ports


class AxiWrapper(wiring.Component):
    """`core` in the `sync` domain. No output depends on an input within the same clock.

    `m_axis_tuser` is the framer's verdict on the packet. A core that loads its weights gets them
    through `s_axis_load`.
    """

    def __init__(self, core: wiring.Component, shape: AxiShape) -> None:
        self.core, self.shape = core, shape
        super().__init__(
            axi_ports(shape.gears_in.source, shape.gears_out.sink, hasattr(core, "load"))
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        core, shape = self.core, self.shape
        m.submodules.framer = framer = Framer(
            shape.gears_in.source, shape.beats, shape.last_bytes, shape.capacity
        )
        m.submodules.gearbox_in = gearbox_in = Gearbox(shape.gears_in)
        m.submodules.core = core
        m.submodules.gearbox_out = gearbox_out = Gearbox(shape.gears_out)
        wiring.connect(m, framer.o, gearbox_in.i)
        words = _low_bits(m, gearbox_in.o, len(core.i.payload))
        _join(m, words, shape.words_before, core.i, "words")
        _join(m, core.o, shape.answers_after, gearbox_out.i, "answers")

        sent = self.m_axis_tvalid & self.m_axis_tready
        _, last = wrapping_counter(m, shape.answer_beats, sent, "answer_beat")
        m.d.comb += [
            framer.i.payload.eq(self.s_axis_tdata),
            framer.keep.eq(self.s_axis_tkeep),
            framer.last.eq(self.s_axis_tlast),
            framer.i.valid.eq(self.s_axis_tvalid),
            self.s_axis_tready.eq(framer.i.ready),
            self.m_axis_tdata.eq(gearbox_out.o.payload),
            self.m_axis_tuser.eq(framer.verdict),
            self.m_axis_tlast.eq(last),
            self.m_axis_tvalid.eq(gearbox_out.o.valid),
            gearbox_out.o.ready.eq(self.m_axis_tready),
            framer.answered.eq(sent & last),
        ]
        if hasattr(core, "load"):
            recent = Signal(LOAD_CLOCKS - 1)
            m.d.sync += recent.eq(recent << 1 | core.load.valid)
            m.d.comb += [
                self.s_axis_load_tready.eq(~recent.any()),
                core.load.valid.eq(self.s_axis_load_tvalid & self.s_axis_load_tready),
                core.load.payload.eq(self.s_axis_load_tdata),
            ]
        return m


class WithClockPins(wiring.Component):
    """A wrapper as a top module, with a bus's names for its `clock` and its `reset`."""

    clock: str
    reset: str
    #: The level at which the reset acts.
    resetting: int

    def __init__(self, wrapper: wiring.Component) -> None:
        self.wrapper = wrapper
        super().__init__({self.clock: In(1), self.reset: In(1), **wrapper.signature.members})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = ClockDomain()
        m.submodules.axi = self.wrapper
        clock, reset = getattr(self, self.clock), getattr(self, self.reset)
        m.d.comb += ClockSignal().eq(clock), ResetSignal().eq(reset if self.resetting else ~reset)
        for name, member in self.wrapper.signature.members.items():
            outer, inner = getattr(self, name), getattr(self.wrapper, name)
            m.d.comb += inner.eq(outer) if member.flow == In else outer.eq(inner)
        return m


class WithAxiClock(WithClockPins):
    clock, reset, resetting = "aclk", "aresetn", 0


def _low_bits(m: Module, source: Any, width: int) -> Any:
    """The stream without the bits that pad a pixel to whole bytes."""
    if len(source.payload) == width:
        return source
    pixels = stream.Signature(width).create()
    m.d.comb += pixels.payload.eq(source.payload[:width]), pixels.valid.eq(source.valid)
    m.d.comb += source.ready.eq(pixels.ready)
    return pixels


def _join(m: Module, source: Any, depth: int, sink: Any, name: str) -> None:
    if not depth:
        wiring.connect(m, source, sink)
        return
    m.submodules[name] = queue = fifo.SyncFIFOBuffered(width=len(sink.payload), depth=depth)
    wiring.connect(m, source, queue.w_stream)
    wiring.connect(m, queue.r_stream, sink)
