"""Where a design's clocks and a chip's resources go."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from xnorforge.boards.transports.figures import LinkFigures
from xnorforge.compiler.design import Design
from xnorforge.compiler.lowering import Lowered, Tables


class Unit(NamedTuple):
    """`work` gives the clocks for each inference that it spends on each of its jobs."""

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


def pipeline(design: Design) -> list[Unit]:
    """The core's ports and stages, which all work at once. The busiest is the bottleneck."""
    plan, ports = design.plan, design.ports
    layers = [f"layer {number} ({_size(layer)})" for number, layer in enumerate(design.layers, 1)]
    units = [Unit("Input", f"{ports.beats} x {ports.input_width} bits", {"beats": ports.beats})]
    if encoder := design.outline.encoder:
        units.append(Unit("Encoder", str(encoder.graders.feed.format), {"inputs": encoder.cycles}))
    for stage, outline, run in zip(
        plan.stages, design.outline.stages, plan.split(layers), strict=True
    ):
        work = {name: n / plan.copies for name, n in zip(run, outline.work, strict=True)}
        detail = stage.kind if stage.reads_images else str(stage)
        detail += f", {plan.copies} copies" * (plan.copies > 1)
        if sum(outline.work) <= outline.cycles and len(run) > 1 and not stage.reads_images:
            units.append(Unit(stage.kind.capitalize(), detail, work))
        else:  # its layers do not take turns
            units += [Unit(name.capitalize(), detail, {name: n}) for name, n in work.items()]
    return [*units, Unit("Output", f"1 x {ports.output_width} bits", {"beats": 1})]


def _size(layer: Lowered) -> str:
    if isinstance(layer, Tables):
        return f"{layer.neurons} tables of {layer.table.fan_in} inputs"
    size, weight_bits = f"{layer.inputs} x {layer.neurons}", len(layer.format.shifts)
    bits = f", {weight_bits}-bit weights on {layer.input_planes}-bit inputs"
    return size + bits * (len(layer.terms) > 1)


def resources(design: Design, facts: Mapping[str, Any], link: LinkFigures) -> list[Resource]:
    """For the whole bitstream, with its link. A cell has one flip-flop."""
    device = design.outline.device
    cells = design.estimate.luts + link.luts
    return [
        Resource("Logic cells", cells, facts["luts"], device.luts),
        Resource("Flip-flops", None, facts["ffs"], device.luts),
        Resource("Block RAMs", design.estimate.brams + link.brams, facts["brams"], device.brams),
    ]
