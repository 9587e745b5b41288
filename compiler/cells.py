"""The logic cells and carry chains of the gateware that several kinds of stage use."""

from dataclasses import dataclass
from functools import cache

from xnorforge.compiler.families.family import Family
from xnorforge.hw.array import ArrayShape, Column
from xnorforge.hw.carry import chains
from xnorforge.hw.drain import Drain
from xnorforge.hw.families import FABRICS
from xnorforge.hw.gearbox import Gears
from xnorforge.hw.popcount import Rank, TreeShape
from xnorforge.hw.readout import QUICK_ROUND, Readout, rounds

#: Cells under a few headings, each of which a family corrects by a factor.
Tally = dict[str, float]
#: The counters of a FIFO or a gearbox.
COUNTER_CELLS = 40
#: Cells for each bit that a gearbox may offer, if it has a choice.
CHOICE_CELLS = 0.8


@dataclass(frozen=True)
class StockCounts:
    """What stock tools build otherwise than our flow does.

    They wire up both ends of `chains`, pack adders with `shared_carries` badly, and merge `copies`
    of a register.
    """

    chains: int = 0
    shared_carries: int = 0
    copies: int = 0


@cache
def adder_cells(tree: TreeShape, family: Family) -> float:
    """A tree above its full adders."""
    return sum(family.adder_cells(rank) for rank in tree.ranks)


def count_cells(tree: TreeShape, family: Family) -> float:
    return tree.bits + 2 * tree.leaves + adder_cells(tree, family)


def array_cells(array: ArrayShape, family: Family) -> float:
    accumulators = sum(map(family.accumulator_cells, array.columns))
    # The count of unequal pairs is one more tree, without the last adder.
    counts = (len(array.columns) + 1) * count_cells(array.tree, family)
    return array.lanes * (counts - array.tree.ranks[-1].widths[0] + accumulators)


@cache
def maximum_cells(count: int, width: int, family: Family) -> float:
    cells = 0.0
    for contenders, size in rounds(count):
        comparisons = contenders * (size - 1) / 2
        # In a large round the scores wait inside the comparators' carry cells.
        held = contenders * width * (size <= QUICK_ROUND) * family.register_cells
        cells += comparisons * (width + 3) + contenders * 2
        cells += (held + contenders * width / 2) * (size < count)
    return cells


def head_cells(head: Drain, readout: Readout, family: Family) -> float:
    """What a lane spends on finding its class."""
    if readout.kind != "class":
        return 0
    registers = family.register_cells * (1 + (head.parts > 1))
    finding = maximum_cells(head.width, readout.width, family)
    return finding + readout.width * (head.columns + 2 + registers)


def climber_cells(width: int, level_bits: int, family: Family) -> float:
    """To climb one total of `width` bits through its thresholds, and count them."""
    climbing = family.accumulator_cells(Column(width, doubles=False))
    return climbing + level_bits + 2 * family.register_cells


def answer_cells(readout: Readout, family: Family) -> float:
    if readout.kind == "levels":
        # A LUT takes in three more bits of a comparison, or of the parities that follow.
        return readout.count * readout.thresholds * (readout.width + 1) / 3
    return maximum_cells(readout.count, readout.width, family) if readout.kind == "class" else 0


def gearbox_cells(gears: Gears, family: Family) -> float:
    if not gears.shifts:
        return 0
    offered = sum(min(bits, gears.sink) for bits in set(gears.backlogs))
    choosing = CHOICE_CELLS * offered * (len(set(gears.backlogs)) > 1)
    return COUNTER_CELLS + max(gears.backlogs) * family.register_cells + choosing


def rank_chains(rank: Rank, family: Family) -> int:
    return len(list(chains(rank.widths, FABRICS[family.name].longest_chain)))


def tree_chains(tree: TreeShape, family: Family) -> int:
    return sum(rank_chains(rank, family) for rank in tree.ranks)


def array_chains(array: ArrayShape, family: Family) -> int:
    accumulators = sum(1 + (column.chooses or array.adds_terms) for column in array.columns)
    trees = (len(array.columns) + 1) * tree_chains(array.tree, family) - 1
    return array.lanes * (trees + accumulators)


def maximum_chains(count: int) -> int:
    return sum(contenders * (size - 1) // 2 for contenders, size in rounds(count))


def answer_chains(readout: Readout) -> int:
    return maximum_chains(readout.count) if readout.kind == "class" else 0
