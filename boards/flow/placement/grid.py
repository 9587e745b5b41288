"""Laying each array out as the grid that it is.

Then inputs and weights run in straight lines, and cross the chip evenly. Descent from a random
start does not find that, and on a large, full chip its wires are too crowded to route.
"""

import math
import re
from collections.abc import Sequence

import numpy as np

from xnorforge.boards.flow.placement.cells import Cell
from xnorforge.boards.flow.placement.floor import SLOTS, Floor, Kind
from xnorforge.boards.flow.placement.rough import EASY_DENSITY, Points
from xnorforge.hw.array import UNIT_NAME
from xnorforge.hw.copies import COPY_NAME

# A scanner has an array in each of its stations.
STAGE_NAME = re.compile(r"\bstage(\d+)\b(?:\.station(\d+)\b)?")
MOST_STATIONS = 1000


def grids(floor: Floor, cells: Sequence[Cell], random: np.random.Generator) -> list[Points]:
    """Places for the cells of the arrays' units, and NaN for all others, each way round.

    The arrays lie side by side in the order of their stages, each as wide as its share of cells.
    Copies of a core each have a part of the chip, which is as square as it can be.
    """
    units = np.array([_unit_of(cell.name) for cell in cells], float).T
    stages, indices = units[0], units[1:]
    counts, left, width = np.full_like(indices, np.nan), np.zeros(len(cells)), np.ones(len(cells))
    in_arrays = stages[~np.isnan(stages)]
    for stage in np.unique(in_arrays):
        own = stages == stage
        left[own], width[own] = np.mean(in_arrays < stage), np.mean(in_arrays == stage)
        shape = 1 + indices[:, own].max(axis=1, keepdims=True)
        # A single row of units is no grid, and finds its own shape.
        if shape.min() > 1:
            counts[:, own] = shape
    if np.isnan(counts).all():
        return []
    tiles = np.array([(tile.x, tile.y) for tile in floor.tiles if tile.kind == Kind.LOGIC]).T
    low, high = tiles.min(axis=1, keepdims=True), tiles.max(axis=1, keepdims=True)
    # A small design keeps to the middle of the chip.
    fill = np.bincount([cell.tier for cell in cells]).max() / (SLOTS * tiles.shape[1])
    scale = min(1, fill / EASY_DENSITY) ** 0.5
    in_array = (indices + random.random(indices.shape)) / counts
    corners, parts = _parts_of_copies(cells)
    in_parts = (np.stack([left + width * x, y]) for x, y in (in_array, in_array[::-1]))
    shares = ((corners + each) / parts for each in in_parts)
    return [low + (high - low) * (0.5 + scale * (share - 0.5)) for share in shares]


def _parts_of_copies(cells: Sequence[Cell]) -> tuple[Points, Points]:
    """The column and row of each cell's copy, and the numbers of columns and rows."""
    copies = np.array([int(found[1]) if (found := COPY_NAME.search(c.name)) else 0 for c in cells])
    count = int(copies.max()) + 1
    rows = max(n for n in range(1, math.isqrt(count) + 1) if count % n == 0)
    return np.array(np.divmod(copies, rows), float), np.array([[count / rows], [rows]])


def _unit_of(name: str) -> tuple[float, float, float]:
    """The array, the lane and the PE in a cell's name, or NaN for a cell of no array."""
    unit = UNIT_NAME.search(name)
    if unit is None:
        return np.nan, np.nan, np.nan
    stage = STAGE_NAME.search(name, endpos=unit.start())
    number = int(stage[1]) * MOST_STATIONS + int(stage[2] or 0) if stage else 0
    return number, int(unit[1]), int(unit[2])
