"""How many logic cells a design takes once placed, carry cells included."""

from functools import cache
from typing import NamedTuple

from xnorforge.compiler.outline import Outline
from xnorforge.compiler.schedule import Schedule
from xnorforge.compiler.stores import rom_cells_per_bit
from xnorforge.hw.array import ArrayShape
from xnorforge.hw.engine.shape import Drain, EngineShape, address_width
from xnorforge.hw.memory import LOGIC_COLUMN, LUT_ROWS, Store
from xnorforge.hw.popcount import TreeShape
from xnorforge.hw.readout import QUICK_ROUND, Readout, rounds
from xnorforge.hw.streamed import StreamedShape
from xnorforge.hw.tile import BLOCK, LUT_RAM
from xnorforge.hw.unrolled import UnrolledShape

PARTS = ("array", "unrolled", "lanes", "control", "fixed", "biases", "memories")
# A factor for each part, by least squares on packed designs: see `make bench BENCH=fit`.
FITTED = {
    "ice40": (0.96, 0.98, 1.35, 0.56, 0.53, 0.49, 1.06),
    "ecp5": (1.03, 0.97, 0.94, 0.62, 0.82, 0.99, 0.99),
}


class Estimate(NamedTuple):
    luts: int
    brams: int
    sprams: int


def estimate(outline: Outline) -> Estimate:
    return Estimate(round(core_cells(outline)), outline.brams, outline.sprams)


def link_cells(outline: Outline) -> int:
    """The serial link, its self-test, and the clock and reset of a board."""
    fixed = 355 if outline.device.family == "ice40" else 255
    width = max(outline.plan.simd, 17) + outline.stores["queue"].width * 3 // 2
    return fixed + width + 40 * outline.plan.loads_weights


def register_cost(family: str) -> int:
    """Cells for a register with no logic before it."""
    return int(family == "ice40")


@cache
def adder_cells(tree: TreeShape, family: str) -> float:
    """A tree above its full adders. The registers that delay its carries hide in its chains."""
    cells = 0.0
    for level in tree.levels:
        # An ECP5 chain has one cell to start it, and an even length.
        width = sum(level.widths)
        cells += level.carries + width if family == "ice40" else width + 1.5 * -(-width // 15)
        cells += level.spare_width * level.registered * register_cost(family)
    return cells


def count_cells(tree: TreeShape, family: str) -> float:
    return tree.bits + 2 * tree.leaves + adder_cells(tree, family)


def array_cells(array: ArrayShape, family: str) -> float:
    accumulators = 0
    for column in array.columns:
        if family == "ice40":
            accumulators += (2 + column.doubles) * column.width
        else:
            accumulators += 3 * column.width + 6 if column.doubles else (column.width + 2) // 2 * 2
    counts = (len(array.columns) + 1) * count_cells(array.tree, family)
    return array.lanes * (counts - array.tree.levels[-1].widths[0] + accumulators)


@cache
def maximum_cells(count: int, width: int, family: str) -> float:
    cells = 0.0
    for candidates, size in rounds(count):
        comparisons = candidates * (size - 1) / 2
        # In a large round the scores wait inside the comparators' carry cells.
        held = candidates * width * (size <= QUICK_ROUND) * register_cost(family)
        cells += comparisons * (width + 3) + candidates * 2
        cells += (held + candidates * width / 2) * (size < count)
    return cells


def answer_cells(readout: Readout, family: str) -> float:
    return maximum_cells(readout.count, readout.width, family) if readout.kind == "class" else 0


def unrolled_cells(layer: UnrolledShape, family: str) -> float:
    tree, readout = layer.tree, layer.readout
    counts = readout.count * len(layer.shifts)
    # Three pair bits come in 64 kinds, which the neurons draw at random.
    distinct_leaves = 64 * (1 - (63 / 64) ** counts)
    cells = 5 * tree.bits + (distinct_leaves + 1) * 2 * tree.leaves
    cells += (counts + 1) * adder_cells(tree, family)
    per_count = 2.5 if readout.kind == "bits" else readout.width + 2
    return cells + counts * per_count + answer_cells(readout, family)


def drain_cells(hidden: Drain, head: Drain, readout: Readout, family: str) -> float:
    """What a lane spends on taking its results out of the array."""
    cells = float(hidden.columns * (hidden.parts > 1))
    if readout.kind == "class":
        registers = register_cost(family) * (1 + (head.parts > 1))
        cells += maximum_cells(head.width, readout.width, family)
        cells += readout.width * (head.columns + 2 + registers)
    return cells


def lane_cells(shape: EngineShape, family: str) -> float:
    """What each of an engine's lanes has beside the array."""
    datapath, register = shape.datapath, register_cost(family)
    readout, hidden, head = datapath.readout, datapath.hidden, datapath.head
    cells = 14.0 + 2 * address_width(shape.words) + shape.lag * register
    if shape.words > shape.beats:
        cells += datapath.array.simd + (datapath.parts_per_word - 1) * hidden.width * register
    cells += drain_cells(hidden, head, readout, family)
    return cells + readout.output_width * (0.7 + register)


def memory_cells(name: str, store: Store) -> float:
    if store.style == LUT_RAM:
        return -(-store.width // 4) * -(-store.depth // LUT_ROWS) * 8
    if name == "queue":
        return 0 if store.style == BLOCK else 1.8 * store.width * store.depth
    # A shallow ROM has only so many different columns, which each part of it makes for itself.
    kinds = 1 << min(store.depth, LUT_ROWS)
    whole_parts, rest = divmod(store.logic_width, LOGIC_COLUMN)
    columns = sum(
        count * kinds * (1 - (1 - 1 / kinds) ** width)
        for count, width in ((whole_parts, LOGIC_COLUMN), (1, rest))
    )
    return columns * rom_cells_per_bit(store.depth) + (store.banks - 1) * store.width


def parts(outline: Outline) -> dict[str, float]:
    """Cells by a count of what the gateware asks for, before `FITTED` corrects each part."""
    family, first, plan = outline.device.family, outline.first, outline.plan
    cells = dict.fromkeys(PARTS, 0.0)
    cells["fixed"] = 50 + plan.simd * register_cost(family)
    cells["unrolled"] = sum(unrolled_cells(layer, family) for layer in outline.unrolled)
    if isinstance(first, Schedule):
        cells["array"] = array_cells(first.shape.datapath.array, family)
        cells["lanes"] = plan.lanes * lane_cells(first.shape, family)
        cells["control"] = 70 + 3 * address_width(first.shape.frame) + 80 * plan.loads_weights
    elif isinstance(first, StreamedShape):
        cells["array"] = array_cells(first.array, family)
        cells["unrolled"] += answer_cells(first.readout, family)
        cells["control"] = 20 + plan.simd * (1 + register_cost(family))
    for name, store in outline.stores.items():
        cells["biases" if name == "passes" else "memories"] += memory_cells(name, store)
    return cells


def core_cells(outline: Outline) -> float:
    factors = FITTED[outline.device.family]
    return sum(a * b for a, b in zip(factors, parts(outline).values(), strict=True))
