"""The cells that an engine takes."""

from xnorforge.compiler import cells
from xnorforge.compiler.cells import Parts, StockCounts
from xnorforge.compiler.families.family import Family
from xnorforge.hw.engine.program import address_width
from xnorforge.hw.engine.shape import Drain, EngineShape
from xnorforge.hw.readout import Readout

# A lane's flags in the intake and on the way out.
LANE_CELLS = 14
# For each bit of a lane's answer, its share of the choice among the lanes.
OFFER_CELLS = 0.7
# Control bits of which each lane has a copy, beside those of its counters.
COPIES_IN_A_LANE = 16
# The intake, the delays of the flags and the counters that do not grow with the program.
CONTROL_CELLS = 70
# A job's token, its end and its timer.
JOB_CELLS = 10
# Counting terms, and delaying the flags meanwhile.
TERM_CELLS = 50


def engine_cells(shape: EngineShape, family: Family) -> Parts:
    datapath, program = shape.datapath, shape.program
    counters = 2 * address_width(program.frame) + address_width(program.rows) + program.ring.width
    loops = JOB_CELLS * len(program.jobs) + TERM_CELLS * datapath.several_terms
    return {
        "array": cells.array_cells(datapath.array, family),
        "lanes": datapath.array.lanes * _lane_cells(shape, family),
        "control": CONTROL_CELLS + counters + loops,
    }


def drain_cells(hidden: Drain, head: Drain, readout: Readout, family: Family) -> float:
    """What a lane spends on taking its results out of the array."""
    total = float(hidden.columns * (hidden.parts > 1))
    if readout.kind == "class":
        registers = family.register_cells * (1 + (head.parts > 1))
        total += cells.maximum_cells(head.width, readout.width, family)
        total += readout.width * (head.columns + 2 + registers)
    return total


def _lane_cells(shape: EngineShape, family: Family) -> float:
    """What each lane has beside the array."""
    datapath, program, register = shape.datapath, shape.program, family.register_cells
    readout, hidden = datapath.readout, datapath.hidden
    total = LANE_CELLS + 2.0 * program.ring.width + program.lag * register
    if program.stored_words:
        total += datapath.array.simd + (datapath.parts_per_word - 1) * hidden.width * register
    total += drain_cells(hidden, datapath.head, readout, family)
    return total + readout.output_width * (OFFER_CELLS + register)


def engine_stock_counts(shape: EngineShape, family: Family) -> StockCounts:
    datapath, array = shape.datapath, shape.datapath.array
    comparators = 2 + cells.maximum_chains(datapath.head.width)
    chains = cells.array_chains(array, family)
    chains += array.lanes * comparators * (datapath.readout.kind == "class")
    return StockCounts(chains, copies=(array.lanes - 1) * (len(array.columns) + COPIES_IN_A_LANE))
