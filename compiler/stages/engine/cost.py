"""The cells that an engine takes."""

from xnorforge.compiler import cells
from xnorforge.compiler.cells import StockCounts, Tally
from xnorforge.compiler.families.family import Family
from xnorforge.hw.drain import Drain
from xnorforge.hw.engine.shape import EngineShape
from xnorforge.hw.pipeline import address_width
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
# The quantiser's counters, and the delays of its flags.
QUANTISER_CELLS = 90
# A table's counter, and the delays of its flag.
GAP_TABLE_CELLS = 30
# For each cell of the array. Its carries wait in registers for their adders.
ARRAY_REGISTERS = 1.18


def engine_cells(shape: EngineShape, family: Family) -> Tally:
    datapath, program = shape.datapath, shape.program
    counters = 2 * address_width(program.frame) + address_width(program.rows) + program.ring.width
    loops = JOB_CELLS * len(program.jobs) + TERM_CELLS * datapath.several_terms
    loops += QUANTISER_CELLS * datapath.quantises + GAP_TABLE_CELLS * len(shape.gap_tables)
    return {
        "array": cells.array_cells(datapath.array, family),
        "lanes": datapath.array.lanes * _lane_cells(shape, family),
        "control": CONTROL_CELLS + counters + loops,
    }


def engine_registers(shape: EngineShape, family: Family) -> float:
    """Where a register takes no cell, an engine has more of them than cells."""
    counted, array = engine_cells(shape, family), shape.datapath.array
    # A beat of inputs has a register before the array, and one more on its way into each lane.
    operands = array.simd * (len(array.columns) + 2 * array.lanes)
    return ARRAY_REGISTERS * counted["array"] + counted["lanes"] + counted["control"] + operands


def hidden_cells(hidden: Drain, width: int, level_bits: int, family: Family) -> float:
    """What a lane spends on draining totals of `width` bits. Signs count as no `level_bits`."""
    if not level_bits:
        return hidden.columns * (hidden.parts > 1)
    held = (hidden.columns - hidden.width * (1 - family.register_cells)) * (hidden.parts > 1)
    return held * width + hidden.width * cells.climber_cells(width, level_bits, family)


def word_cells(simd: int, hidden: Drain, level_bits: int, family: Family) -> float:
    """The choice between a beat and a word, the word's registers, and the choice of its plane."""
    word = hidden.parts_per_word(simd) * hidden.width
    registers = word * level_bits or word - hidden.width
    return simd + family.register_cells * registers + word * level_bits / 2


def answer_cells(readout: Readout, family: Family) -> float:
    return readout.output_width * (OFFER_CELLS + family.register_cells)


def _lane_cells(shape: EngineShape, family: Family) -> float:
    """What each lane has beside the array."""
    datapath, program, register = shape.datapath, shape.program, family.register_cells
    readout, hidden, array = datapath.readout, datapath.hidden, datapath.array
    bits = max(job.thresholds for job in program.jobs).bit_length() * datapath.quantises
    total = LANE_CELLS + 2.0 * program.ring.width + program.lag * register
    total += word_cells(array.simd, hidden, bits, family) if program.stored_words else 0
    total += hidden_cells(hidden, datapath.sign_width, bits, family)
    total += cells.head_cells(datapath.head, readout, family) + answer_cells(readout, family)
    if array.adds_sums:
        extra_lead = array.x_lead - array.weight_lead
        total += array.simd * register * extra_lead + array.simd.bit_length()
    return total


def engine_stock_counts(shape: EngineShape, family: Family) -> StockCounts:
    datapath, array = shape.datapath, shape.datapath.array
    comparators = 2 + cells.maximum_chains(datapath.head.width)
    chains = cells.array_chains(array, family)
    chains += array.lanes * comparators * (datapath.readout.kind == "class")
    chains += array.lanes * datapath.hidden.width * datapath.quantises
    return StockCounts(chains, copies=(array.lanes - 1) * (len(array.columns) + COPIES_IN_A_LANE))
