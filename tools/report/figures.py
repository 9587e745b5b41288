"""Where a design's clocks and a chip's resources go."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from xnorforge.compiler.cost import link_cells
from xnorforge.compiler.design import Design
from xnorforge.compiler.schedule import Schedule


class Stage(NamedTuple):
    """`work` gives the clocks for each inference that the stage spends on each of its jobs."""

    name: str
    detail: str
    work: dict[str, float]

    @property
    def clocks(self) -> float:
        return sum(self.work.values())


class Resource(NamedTuple):
    name: str
    estimated: int | None
    used: int
    available: int


def stages(design: Design) -> list[Stage]:
    """The core's stages, which all work at once. The busiest is the bottleneck."""
    plan, ports, first = design.plan, design.ports, design.outline.first
    sizes = [f"{inputs} x {neurons}" for inputs, neurons in pairwise(design.network.widths)]
    layers = [f"layer {number} ({size})" for number, size in enumerate(sizes, 1)]
    if isinstance(first, Schedule):
        work = {name: job.length / plan.lanes for name, job in zip(layers, first.jobs, strict=True)}
        middle = [Stage("Engine", f"{plan.pe} PE x {plan.simd} SIMD x {plan.lanes} lanes", work)]
    else:
        middle = [Stage(name.capitalize(), "unrolled", {"all neurons": 1}) for name in layers]
        if first is not None:
            middle[0] = Stage(middle[0].name, f"{plan.simd} SIMD", {"all neurons": ports.beats})
    return [
        Stage("Input", f"{ports.beats} x {ports.input_width} bits", {"beats": ports.beats}),
        *middle,
        Stage("Output", f"1 x {ports.output_width} bits", {"beats": 1}),
    ]


def resources(design: Design, facts: Mapping[str, Any]) -> list[Resource]:
    """For the whole bitstream, with the serial link. A cell has one flip-flop."""
    device = design.outline.device
    cells = design.estimate.luts + link_cells(design.outline)
    return [
        Resource("Logic cells", cells, facts["luts"], device.luts),
        Resource("Flip-flops", None, facts["ffs"], device.luts),
        Resource("Block RAMs", design.estimate.brams, facts["brams"], device.brams),
    ]
