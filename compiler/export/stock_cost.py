"""What a core in its family's cells takes, wrapper included, under stock Yosys and nextpnr."""

from xnorforge.compiler import estimate
from xnorforge.compiler.cells import COUNTER_CELLS, Tally, gearbox_cells
from xnorforge.compiler.estimate import Estimate, corrected
from xnorforge.compiler.families.family import Family
from xnorforge.compiler.memories import in_blocks
from xnorforge.compiler.outline import Outline
from xnorforge.hw.axi.wrapper import AxiShape

#: What Wishbone's registers add to the streams' wrapper, in either family.
REGISTER_CELLS = 70


def stock_estimate(outline: Outline, wrapper: AxiShape) -> Estimate:
    family = outline.family
    cells = corrected(tally(outline, wrapper), family.stock_flow.factors)
    deep = (fifo for fifo in _fifos(wrapper) if fifo[1] > family.deepest_logic_fifo)
    blocks = sum(in_blocks(family, width, depth).tiles for width, depth in deep)
    return Estimate(round(cells), outline.brams + blocks, outline.sprams)


def tally(outline: Outline, wrapper: AxiShape) -> Tally:
    """By a count of what the gateware asks for."""
    family = outline.family
    counts = [part.stock_counts(family) for part in outline.parts] * outline.plan.copies
    return estimate.tally(outline) | {
        "chain ends": sum(
            each.chains * family.chain_end_cells + each.shared_carries * family.shared_carry_cells
            for each in counts
        ),
        "merged copies": -family.register_cells * sum(each.copies for each in counts),
        "converters": converter_cells(wrapper, family),
    }


def converter_cells(wrapper: AxiShape, family: Family) -> float:
    """The gearboxes and FIFOs for streams that are not of the core's own width."""
    gearboxes = gearbox_cells(wrapper.gears_in, family) + gearbox_cells(wrapper.gears_out, family)
    return gearboxes + sum(COUNTER_CELLS + family.fifo_cells(*fifo) for fifo in _fifos(wrapper))


def _fifos(wrapper: AxiShape) -> list[tuple[int, int]]:
    """The width and depth of each."""
    before = wrapper.gears_in.sink, wrapper.words_before
    after = wrapper.gears_out.source, wrapper.answers_after
    return [(width, depth) for width, depth in (before, after) if depth]
