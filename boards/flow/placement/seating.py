"""From a rough layout to slots. The annealer mends the few clashes that this leaves."""

from collections.abc import Sequence

import numpy as np

from xnorforge.boards.flow.errors import NoFitError
from xnorforge.boards.flow.placement.cells import Cell
from xnorforge.boards.flow.placement.floor import SLOTS, Floor, Kind
from xnorforge.boards.flow.placement.moves import COMMONEST, Layout, compiled
from xnorforge.boards.flow.placement.problem import Footprints, Indices
from xnorforge.boards.flow.placement.rough import Points

# In squared tiles: how far a cell would go to avoid another class, or to join its own.
# More leaves the annealer fewer clashes, and longer wires.
CLASH_COST, NEW_TILE_COST = 900, 20


def seat(
    floor: Floor,
    cells: Sequence[Cell],
    leaders: Indices,
    footprints: Footprints,
    rough_places: Points,
) -> Layout:
    kinds, tile_x, tile_y = np.array([tile[:3] for tile in floor.tiles], np.int32).T.copy()
    for column, row in (cell.fixed_at for cell in cells if cell.fixed_at):
        kinds[(tile_x == column) & (tile_y == row) & (kinds == Kind.LOGIC)] = Kind.NONE
    slots = np.zeros(len(cells), np.int32)
    occupants = np.full((footprints.tier.max() + 1, len(kinds) * SLOTS), -1, np.int32)
    x, y = np.rint(rough_places).astype(np.int32, order="C")
    at = Layout(kinds, tile_x, tile_y, floor.nearest, floor.delays, occupants, slots, x, y)
    classes = np.zeros(len(cells), np.int32)
    np.maximum.at(classes, leaders, footprints.tile_class)
    # The most awkward shapes go first, and among those the rarest classes.
    traits = (footprints.tiers, classes, footprints.length, footprints.alignment)
    order = footprints.leaders[np.lexsort([trait[footprints.leaders] for trait in traits])[::-1]]
    if not _seat_leaders(order, classes, footprints, at):
        raise NoFitError("its carry chains do not fit among the tiles")
    slots[:] = slots[leaders] + footprints.offset
    x[:], y[:] = tile_x[slots // SLOTS], tile_y[slots // SLOTS]
    for number, cell in enumerate(cells):
        if cell.fixed_at is None:
            occupants[cell.tier, slots[number]] = number
        else:
            x[number], y[number] = cell.fixed_at
    return at


@compiled
def _seat_leaders(order: Indices, classes: Indices, footprints: Footprints, at: Layout) -> bool:
    """Give each group the nearest run of free slots. False if there is none."""
    taken = np.zeros(len(at.tile_kinds) * SLOTS, np.int32)
    owners = np.zeros(len(at.tile_kinds), np.int32)
    for leader in order:
        length, tiers = footprints.length[leader], footprints.tiers[leader]
        kind = footprints.kind[leader]
        best, least = -1, 1 << 30
        for tile in range(len(at.tile_kinds)):
            distance = (at.tile_x[tile] - at.x[leader]) ** 2 + (at.tile_y[tile] - at.y[leader]) ** 2
            if classes[leader] and owners[tile] != classes[leader]:
                distance += (
                    CLASH_COST if owners[tile] else NEW_TILE_COST * (classes[leader] != COMMONEST)
                )
            if distance >= least:
                continue
            for start in range(tile * SLOTS, (tile + 1) * SLOTS, footprints.alignment[leader]):
                end = start
                while end < start + length and at.tile_kinds[end // SLOTS] == kind:
                    if taken[end] & tiers:
                        break
                    end += 1
                if end == start + length:
                    best, least = start, distance
                    break
        if best < 0:
            return False
        at.slots[leader] = best
        taken[best : best + length] |= tiers
        for tile in range(best // SLOTS, (best + length - 1) // SLOTS + 1):
            owners[tile] = owners[tile] or classes[leader]
    return True
