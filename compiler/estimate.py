"""How many logic cells a design takes in the flow of `build`, carry cells included."""

from collections.abc import Mapping
from typing import NamedTuple

from xnorforge.compiler.cells import Tally, gearbox_cells
from xnorforge.compiler.memories import memory_cells, memory_registers
from xnorforge.compiler.outline import Outline
from xnorforge.hw.copies import HOPS
from xnorforge.hw.link.format import GENERATOR_TAPS

# The counters of a section's queue.
QUEUE_CELLS = 50
# The loader's counters, and what the link spends on passing it weights.
LOADER_CELLS = 80
WEIGHTS_CRC_CELLS = 40
# The counters for each of several copies, and what a bit of its answer takes in each hop back.
COPY_CELLS, SKID_CELLS = 70, 2


class Estimate(NamedTuple):
    luts: int
    brams: int
    sprams: int


def estimate(outline: Outline) -> Estimate:
    return Estimate(round(core_cells(outline)), outline.brams, outline.sprams)


def core_cells(outline: Outline) -> float:
    return corrected(tally(outline), outline.family.own_flow.factors)


def spare_registers(outline: Outline) -> float:
    """The registers beside the cells, in a family that has those, if its stages count them."""
    in_stages = sum(stage.registers(outline.family) for stage in outline.stages)
    if outline.family.register_cells or not in_stages:
        return 0
    in_memories = sum(memory_registers(m.memory, m.tiling) for m in outline.memories)
    # A copy's beats pass through its hops, its buffer and its gearbox.
    on_the_way = (HOPS + 2) * outline.input_width if outline.copies else 0
    return outline.plan.copies * (in_stages + in_memories + on_the_way)


def corrected(counted: Tally, factors: Mapping[str, float]) -> float:
    return sum(cells * factors[heading] for heading, cells in counted.items())


def link_cells(outline: Outline) -> int:
    """The serial link, its self-test, and the clock and reset of a board."""
    # A beat fills one register. An answer fills another, and joins a checksum.
    ports = max(outline.input_width, *GENERATOR_TAPS) + outline.stages[-1].output_width * 3 // 2
    return outline.family.link_cells + ports + WEIGHTS_CRC_CELLS * outline.plan.loads_weights


def tally(outline: Outline) -> Tally:
    """By a count of what the gateware asks for."""
    family = outline.family
    counted = dict.fromkeys(family.own_flow.factors, 0.0)
    for part in outline.parts:
        for heading, cells in part.cells(family).items():
            counted[heading] += cells
    for section in outline.sections:
        leader = outline.stages[section.start]
        held_beats = 1 if leader.takes_beats else leader.planes - 1
        counted["fixed"] += QUEUE_CELLS + held_beats * leader.input_width * family.register_cells
    for *_, memory, tiling in outline.memories:
        counted[memory.heading] += memory_cells(memory, tiling)
    counted["memories"] += sum(gearbox_cells(joint, family) for joint in outline.joints)
    counted["control"] += LOADER_CELLS * outline.plan.loads_weights
    if copies := outline.copies:
        counted["memories"] += gearbox_cells(copies.gears, family)
        hops = HOPS * outline.input_width * family.register_cells
        counted["control"] += (
            COPY_CELLS + hops + HOPS * SKID_CELLS * outline.stages[-1].output_width
        )
    return {heading: outline.plan.copies * cells for heading, cells in counted.items()}
