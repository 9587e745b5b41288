"""What a core in its family's cells takes, wrapper included, under stock Yosys and nextpnr.

Those miss the savings of our own flow. They wire up both ends of each ECP5 carry chain, and hide
no register in an iCE40's carry cells. They also merge the copies of a register.
"""

from xnorforge.compiler import cost
from xnorforge.compiler.cost import Estimate
from xnorforge.compiler.outline import Outline
from xnorforge.compiler.schedule import Schedule
from xnorforge.compiler.stores import in_blocks
from xnorforge.hw.array import ArrayShape
from xnorforge.hw.axi.gearbox import Gears
from xnorforge.hw.axi.wrapper import AxiShape
from xnorforge.hw.carry import chains
from xnorforge.hw.ecp5 import Ecp5
from xnorforge.hw.memory import LUT_ROWS
from xnorforge.hw.popcount import TreeShape
from xnorforge.hw.readout import rounds
from xnorforge.hw.streamed import StreamedShape

# A factor for each of `parts`, by least squares on packed designs: `make bench BENCH=stock-fit`.
FITTED = {
    "ice40": (0.98, 0.89, 1.43, 1.39, 0.66, 0.88, 1.0, 1.75, 1.6, 0.78),
    "ecp5": (1.05, 1.02, 1.06, 1.04, 0.71, 0.8, 0.96, 0.73, 1.0, 0.9),
}
CELLS_AT_CHAIN_ENDS = 4
COPIES_IN_A_LANE = 16
# Yosys keeps a FIFO of up to this many words out of block RAM.
DEEPEST_LOGIC_FIFO = {"ice40": 4, "ecp5": 48}
# The counters of a FIFO or a gearbox.
COUNTER_CELLS = 40


def stock_estimate(design: Outline, wrapper: AxiShape) -> Estimate:
    family = design.device.family
    cells = sum(a * b for a, b in zip(FITTED[family], parts(design, wrapper).values(), strict=True))
    return Estimate(round(cells), design.brams + fifo_blocks(wrapper, family), design.sprams)


def parts(design: Outline, wrapper: AxiShape) -> dict[str, float]:
    """Cells by a count of what the gateware asks for, before `FITTED` corrects each part."""
    family = design.device.family
    return cost.parts(design) | {
        "chain ends": (
            CELLS_AT_CHAIN_ENDS * _chains(design) if family == "ecp5" else _shared_carries(design)
        ),
        "merged copies": -cost.register_cost(family) * _copies(design),
        "converters": converter_cells(wrapper, family),
    }


def converter_cells(wrapper: AxiShape, family: str) -> float:
    """The gearboxes and FIFOs for streams that are not of the core's own width."""
    cells = _gearbox_cells(wrapper.feed, family) + _gearbox_cells(wrapper.drain, family)
    for width, depth in _fifos(wrapper):
        in_logic = depth <= DEEPEST_LOGIC_FIFO[family]
        if family == "ice40":
            cells += COUNTER_CELLS + 2 * width * (depth if in_logic else 1)
        else:
            banks = -(-depth // LUT_ROWS) * in_logic
            cells += COUNTER_CELLS + width * (1 + 2 * banks)
    return cells


def fifo_blocks(wrapper: AxiShape, family: str) -> int:
    deep = (fifo for fifo in _fifos(wrapper) if fifo[1] > DEEPEST_LOGIC_FIFO[family])
    return sum(in_blocks(family, width, depth).tiles for width, depth in deep)


def _fifos(wrapper: AxiShape) -> list[tuple[int, int]]:
    """The width and depth of each."""
    both = (wrapper.feed.sink, wrapper.words_before), (wrapper.drain.source, wrapper.answers_after)
    return [(width, depth) for width, depth in both if depth]


def _gearbox_cells(gears: Gears, family: str) -> float:
    if not gears.shifts:
        return 0
    offered = sum(min(level, gears.sink) for level in set(gears.levels))
    choosing = 0.8 * offered * (len(set(gears.levels)) > 1)
    return COUNTER_CELLS + max(gears.levels) * cost.register_cost(family) + choosing


def _shared_carries(design: Outline) -> int:
    """Unrolled neurons share four kinds of carry, and nextpnr packs one adder of each kind well."""
    return sum(
        max(0, layer.readout.count * len(layer.shifts) - 4) * level.carries
        for layer in design.unrolled
        for level in layer.tree.levels
    )


def _copies(design: Outline) -> int:
    """Of control bits, in each of an engine's counters and lanes."""
    plan = design.plan
    return (plan.lanes - 1) * (plan.pe + COPIES_IN_A_LANE) * (plan.form == "engine")


def _chains(design: Outline) -> int:
    first, count = design.first, 0
    for layer in design.unrolled:
        counts = layer.readout.count * len(layer.shifts)
        count += (counts + 1) * _tree_chains(layer.tree) + counts * (layer.readout.kind != "bits")
        count += _comparators(layer.readout.count) * (layer.readout.kind == "class")
    if isinstance(first, Schedule):
        datapath = first.shape.datapath
        comparators = (2 + _comparators(datapath.head.width)) * (datapath.readout.kind == "class")
        count += _array_chains(datapath.array) + design.plan.lanes * comparators
    elif isinstance(first, StreamedShape):
        count += _array_chains(first.array)
        count += _comparators(first.readout.count) * (first.readout.kind == "class")
    return count


def _array_chains(array: ArrayShape) -> int:
    accumulators = sum(1 + column.doubles for column in array.columns)
    return array.lanes * ((len(array.columns) + 1) * _tree_chains(array.tree) - 1 + accumulators)


def _tree_chains(tree: TreeShape) -> int:
    return sum(len(list(chains(level.widths, Ecp5.longest_chain))) for level in tree.levels)


def _comparators(scores: int) -> int:
    return sum(candidates * (size - 1) // 2 for candidates, size in rounds(scores))
