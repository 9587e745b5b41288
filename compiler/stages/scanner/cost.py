"""The cells that a scanner's stations take, without those of their memories."""

from functools import cache

from xnorforge.compiler import cells
from xnorforge.compiler.cells import Tally
from xnorforge.compiler.families.family import Family
from xnorforge.compiler.stages.scanner.folds import Folded
from xnorforge.compiler.stages.scanner.stations import Pooling
from xnorforge.compiler.stages.scanner.strips import Strips
from xnorforge.hw.array import ArrayShape, Column
from xnorforge.hw.pipeline import address_width
from xnorforge.model.windows import Image, Window

# The flags that start a strip, and those of the loops, delayed for each of their users.
LINE_BUFFER_CELLS, CONVOLVER_CELLS = 25, 25
# For each bit of a loop's counter, and of the addresses that follow it.
LOOP_CELLS = 3
# For each bit of a ring's address: both its pointers, and the counts of its pixels and its room.
RING_CELLS = 5
# A pixel's place along one axis, and the flags that follow from it.
PADDING_CELLS, BORDER_CELLS = 20, 60
# For each cell of an array, and for each station's control.
ARRAY_REGISTERS, STATION_REGISTERS = 1.15, 200


def ring_estimate(image: Image, window: Window, strips: Strips) -> int:
    """About the ring's width. It will hold a strip's own pixels, and more than as many again."""
    live = min(image.height, window.rows.span) * image.width
    if strips.along:
        live = min(image.width, window.columns.span + image.width // strips.count)
    return address_width(2 * live + -(-live // max(2, window.rows.span)))


def _line_buffer_cells(cycles: int, ring_width: int, ports: int, is_padded: bool) -> float:
    counting = LOOP_CELLS * cycles.bit_length() + (RING_CELLS + ports - 1) * ring_width
    return LINE_BUFFER_CELLS + counting + 2 * PADDING_CELLS * is_padded


@cache
def _unit_cells(simd: int, column: Column, adds_sums: bool, family: Family) -> tuple[float, float]:
    """Those that a lane has once, and those that it has for each column."""
    budget = family.pipelining.rank_budget
    one, two = (
        cells.array_cells(ArrayShape(simd, 1, (column,) * pe, budget, 0, 0, adds_sums), family)
        for pe in (1, 2)
    )
    return 2 * one - two, two - one


def _array_cells(folded: Folded, family: Family) -> float:
    adds_sums = folded.scanned.layer.format.has_sum
    shared, each = _unit_cells(folded.simd, folded.column, adds_sums, family)
    return folded.fold.lanes * (shared + folded.fold.pe * each)


def convolver_cells(folded: Folded, ring_width: int, family: Family) -> Tally:
    scanned, fold, register = folded.scanned, folded.fold, family.register_cells
    layer, geometry, column = scanned.layer, scanned.geometry, scanned.column
    ports, planes = len(folded.ports), layer.input_planes
    places, word_bits = len(folded.taps.places), folded.word_in * planes

    windows: float = ports * word_bits * geometry.is_padded * register
    windows += fold.holds * (2 * places - ports) * word_bits * register
    windows += places * folded.word_in * -(-2 * planes // 3) * (planes > 1)
    windows += fold.lanes * folded.simd * layer.format.has_sum * register
    levels = layer.readout.thresholds.bit_length()
    if folded.drain:
        windows += cells.head_cells(folded.drain, layer.readout, family)
        windows += 2 * layer.readout.output_width * register
    else:
        gathered = fold.pe * (folded.burst_passes - 1) * register
        windows += fold.lanes * levels * (gathered + fold.burst * fold.word)
    if levels > 1:
        windows += fold.lanes * fold.pe * cells.climber_cells(column.width, levels, family)

    control = _line_buffer_cells(folded.strips.cycles, ring_width, ports, geometry.is_padded)
    control += CONVOLVER_CELLS + BORDER_CELLS * bool(geometry.unread) + address_width(folded.rows)
    return {"convolvers": _array_cells(folded, family), "windows": windows, "stations": control}


def convolver_registers(folded: Folded, family: Family) -> float:
    """Where a register takes no cell, a convolver has more of them than cells."""
    fold, layer = folded.fold, folded.scanned.layer
    operands = folded.simd * (fold.lanes + fold.pe * folded.spreads_weights)
    of_a_place = folded.scanned.geometry.is_padded + 2 * fold.holds
    words = len(folded.ports) + len(folded.taps.places) * of_a_place
    outputs = 2 * fold.lanes * fold.burst * fold.word * layer.readout.thresholds.bit_length()
    climbing = fold.lanes * fold.pe * (folded.column.width + 4) * (layer.readout.thresholds > 1)
    inputs = words * folded.word_in * layer.input_planes
    return ARRAY_REGISTERS * _array_cells(folded, family) + operands + inputs + outputs + climbing


def pooler_cells(pooling: Pooling, word: int, ring_width: int, family: Family) -> Tally:
    planes, is_padded = pooling.planes, pooling.pool.window.reads_padding(pooling.image)
    choosing = planes if pooling.pool.kind == "sum" else 2 * planes - 1
    waiting = pooling.planes_in * (planes > 1) * family.register_cells
    control = _line_buffer_cells(pooling.strips(word).cycles, ring_width, pooling.ports, is_padded)
    return {"windows": pooling.ports * word * (choosing + waiting), "stations": control}
