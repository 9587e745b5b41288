"""A design as an AXI4-Stream core: its name, its widths, and its timing at those widths."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

from xnorforge.base.errors import InputError
from xnorforge.compiler.design import Design
from xnorforge.compiler.outline import Outline
from xnorforge.compiler.ports import PixelPorts, Ports
from xnorforge.hw.axi.wrapper import FIFO_LATENCY, AxiShape, AxiWrapper, WithAxiClock, WithClockPins
from xnorforge.hw.gearbox import Gears

DEFAULT_NAME = "xnorforge_core"
WIDEST = 4096


@dataclass(frozen=True, eq=False)
class AxiCore:
    """`width` is that of both streams. By default each has the design's own, in whole bytes."""

    #: As `--bus` spells it. The templates of its testbench and its driver begin with this.
    bus: ClassVar[str] = "axis"
    #: The cells that the bus adds to the streams' wrapper.
    bus_cells: ClassVar[int] = 0
    #: Makes a top module of `component`, with the bus's names for the clock and the reset.
    with_clock: ClassVar[type[WithClockPins]] = WithAxiClock

    design: Design
    name: str = DEFAULT_NAME
    width: int | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z]\w{0,99}", self.name, re.ASCII):
            raise InputError(
                f"the name {self.name!r} cannot be a Verilog module's; begin with a letter, "
                "and use at most 100 letters, digits and underscores"
            )
        if re.fullmatch(r"aclk|aresetn|[sm]_axis_\w+", self.name):
            raise InputError(f"the name {self.name!r} is kept for a port; choose another")
        require_stream_width(self.width)

    @cached_property
    def ports(self) -> Ports:
        """How samples lie on the input stream."""
        return replace(self.design.ports, input_width=self.shape.gears_in.source)

    @cached_property
    def shape(self) -> AxiShape:
        return axi_shape(self.design.outline, self.design.ports, self.width)

    @property
    def cycles_per_inference(self) -> int:
        return max(self.design.cycles_per_inference, self.shape.clocks)

    @property
    def latency_cycles(self) -> int:
        """Clocks from taking a lone sample's first beat to offering its answer's last."""
        return self.design.latency_cycles + self.shape.added_latency

    @property
    def patience(self) -> int:
        """More clocks than a working core ever lets pass between two answers."""
        return self.latency_cycles + self.design.batch * self.cycles_per_inference + 200

    @property
    def bus_facts(self) -> dict[str, Any]:
        """What the report and the templates say of the bus, beyond the streams."""
        return {}

    def component(self, family: str | None = None) -> AxiWrapper:
        """An Amaranth component, in portable logic or in the cells of `family`."""
        return AxiWrapper(self.design.core(family), self.shape)


def require_stream_width(width: int | None) -> None:
    if width is not None and width not in range(8, WIDEST + 1, 8):
        raise InputError(
            f"the width is {width} bits, but must be a multiple of 8 from 8 to {WIDEST}"
        )


def axi_shape(design: Outline, own: Ports, width: int | None) -> AxiShape:
    """The wrapper around a core whose ports are `own`."""
    source, sink = (width or bits + -bits % 8 for bits in (own.input_width, own.output_width))
    # The core takes pixels at its own pace, so its timing holds only if one is always on offer.
    if isinstance(own, PixelPorts) and source < own.word_width:
        unit = "pixel" if design.plan.stages[0].reads_images else "raw input"
        raise InputError(
            f"the width is {source} bits, but a beat must hold a whole {unit} of {own.pixel_bits}; "
            f"give a --width of at least {own.word_width}, or none"
        )
    shape = AxiShape(
        gears_in=Gears(replace(own, input_width=source).padded_bits, source, own.word_width),
        planes=own.planes,
        gears_out=Gears(own.output_width, own.output_width, sink),
        in_core=design.capacity,
        word_clocks=design.copies.beat_clocks if design.copies else (),
    )
    # An engine takes samples and gives answers in bursts, which FIFOs smooth for slow streams.
    first = design.stages[0]
    filling = first.batch * (shape.input_clocks + 1) + first.refusals
    is_tight = filling > first.batch * design.cycles_per_inference
    if first.refusals and not design.copies and is_tight and shape.input_clocks > own.beats:
        shape = replace(shape, words_before=own.beats + first.refusals + FIFO_LATENCY)
    if shape.answer_beats > 1 and design.batch > 1:
        shape = replace(shape, answers_after=design.batch + FIFO_LATENCY)
    return shape
