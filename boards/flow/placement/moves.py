"""The annealer's inner loop, compiled by Numba.

A move swaps two equally long runs of slots, lengthened until no group of cells is cut in two.
The rules on sharing a tile are a cost and not a ban, or a full chip could not move at all.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from xnorforge.boards.flow.placement.cells import MOST_TIERS, TILE_TRACKS
from xnorforge.boards.flow.placement.floor import SLOTS, Kind
from xnorforge.boards.flow.placement.problem import Floats, Footprints, Indices, Nets

SLOT_BITS = SLOTS.bit_length() - 1
ALL_TIERS = (1 << MOST_TIERS) - 1
LOGIC = Kind.LOGIC.value
COMMONEST = 1  # classes count up from the commonest
# In slots. A longer run would let longer chains move, but is slow to cost and seldom accepted.
LONGEST_RUN = 96
# Of the moves. Only these shift a tile's cells without a clash on the way, but each costs more.
WHOLE_TILE_SHARE = 0.06
# Memories lie in rows or columns far apart, so their moves go up to this many tiles further.
MEMORY_REACH = 14
CHAIN_CLAIM_BIT = 24  # above any class's number, so that a chain's claim to a tile beats them all
compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
inlined = njit(fastmath=True, error_model="numpy", forceinline=True)


class Layout(NamedTuple):
    """The tiles, and the cells' places on them. `occupants[tier, slot]` is a cell or -1."""

    tile_kinds: Indices
    tile_x: Indices
    tile_y: Indices
    nearest: Indices
    delays: Floats
    occupants: Indices
    slots: Indices
    x: Indices
    y: Indices


class Costs(NamedTuple):
    """At each pin a nanosecond costs its weight. Beyond the pin's budget, its square costs too.

    Without that, a register between two long wires would swing from one end to the other.
    `prices` is the summed cost of wire.
    """

    weights: Floats
    budgets: Floats
    steepness: float
    prices: Floats


class MoveRules(NamedTuple):
    """Moves go up to `reach` tiles, and each clash in a tile costs `penalty`."""

    temperature: float
    reach: float
    penalty: float


@inlined
def _random(state: NDArray[np.uint64]) -> float:
    """Xorshift: many times quicker than numpy's generators, and each thread has its own."""
    bits = state[0]
    bits ^= bits << np.uint64(13)
    bits ^= bits >> np.uint64(7)
    bits ^= bits << np.uint64(17)
    state[0] = bits
    return float(np.int64(bits >> np.uint64(11))) / 2.0**53


@inlined
def _net_cost(net: int, nets: Nets, at: Layout, costs: Costs) -> float:
    x, y, delays, prices = at.x, at.y, at.delays, costs.prices
    first = nets.starts[net]
    left = right = from_x = x[nets.pin_cells[first]]
    low = high = from_y = y[nets.pin_cells[first]]
    cost = 0.0
    for pin in range(first + 1, nets.starts[net + 1]):
        to_x, to_y = x[nets.pin_cells[pin]], y[nets.pin_cells[pin]]
        left, right, low, high = min(left, to_x), max(right, to_x), min(low, to_y), max(high, to_y)
        delay = delays[abs(to_x - from_x), abs(to_y - from_y)]
        late = max(0.0, delay - costs.budgets[pin])
        cost += costs.weights[pin] * delay + costs.steepness * late * late
    wire = 0.0
    half_perimeter = right - left + high - low
    for axis, side in enumerate((right - left, high - low)):
        span = side * (1 + nets.branches[net] * (1 - side / (half_perimeter + 1e-6)) ** 2)
        above = prices[axis, right + 1, high + 1] - prices[axis, left, high + 1]
        wire += span * (above - prices[axis, right + 1, low] + prices[axis, left, low])
    return float(cost + nets.span_weights[net] * wire / ((right - left + 1) * (high - low + 1)))


@inlined
def _clashes(tile: int, footprints: Footprints, occupants: Indices) -> int:
    """How far a tile is from legal. A carry chain's class stays in it, or else the rarest."""
    start = tile * SLOTS
    owner = best_claim = tracks = class_tracks = faults = 0
    for slot in range(start, start + SLOTS):
        cell = occupants[slot]
        if cell >= 0:
            tracks += footprints.tracks[cell]
            claim = footprints.tile_class[cell]
            claim += (claim > 0 and footprints.length[cell] > 1) << CHAIN_CLAIM_BIT
            if claim > best_claim:
                best_claim, owner = claim, footprints.tile_class[cell]
                class_tracks = footprints.class_tracks[cell]
    for slot in range(start, start + SLOTS):
        cell, partner = occupants[slot], occupants[slot ^ 1]
        if cell < 0 or footprints.tile_class[cell] == 0:
            continue
        # It must pay a rare cell to leave, even to a tile whose every cell it then evicts.
        if footprints.tile_class[cell] != owner:
            faults += 1 if footprints.tile_class[cell] == COMMONEST else SLOTS
        if partner >= 0 and footprints.pair_class[cell] > footprints.pair_class[partner]:
            faults += 1 if footprints.pair_class[partner] == COMMONEST else 2
    return int(faults + max(0, tracks + class_tracks - TILE_TRACKS))


@inlined
def _swappable(
    a: int, b: int, length: int, tiers: int, footprints: Footprints, at: Layout
) -> tuple[int, int]:
    """The length and the tiers with which runs at `a` and `b` can swap; a length of 0 if none."""
    kind, step = at.tile_kinds[a >> SLOT_BITS], 0
    while step < length:
        if (
            at.tile_kinds[(a + step) >> SLOT_BITS] != kind
            or at.tile_kinds[(b + step) >> SLOT_BITS] != kind
        ):
            return 0, 0
        wanted = tiers
        for tier in range(len(at.occupants)):
            for slot in (a + step, b + step):
                cell = at.occupants[tier, slot]
                if tiers >> tier & 1 and cell >= 0:
                    if footprints.offset[cell] > step or (a - b) & (footprints.alignment[cell] - 1):
                        return 0, 0
                    length = max(length, step - footprints.offset[cell] + footprints.length[cell])
                    wanted |= footprints.tiers[cell]
        if length > min(abs(a - b), LONGEST_RUN):
            return 0, 0
        step = step + 1 if wanted == tiers else 0
        tiers = wanted
    return length, tiers


@inlined
def _swap(a: int, b: int, length: int, tiers: int, at: Layout, moved: Indices) -> int:
    """Swap the runs, list the cells in `moved`, and give their number."""
    count = 0
    for tier in range(len(at.occupants)):
        for step in range(length if tiers >> tier & 1 else 0):
            from_a, from_b = at.occupants[tier, a + step], at.occupants[tier, b + step]
            for cell, slot in ((from_a, b + step), (from_b, a + step)):
                at.occupants[tier, slot] = cell
                if cell >= 0:
                    at.slots[cell] = slot
                    at.x[cell], at.y[cell] = (
                        at.tile_x[slot >> SLOT_BITS],
                        at.tile_y[slot >> SLOT_BITS],
                    )
                    moved[count] = cell
                    count += 1
    return count


@inlined
def _tiles_of(a: int, b: int, length: int, tiles: Indices) -> int:
    """List the tiles that two runs touch, each once, and give their number."""
    count = 0
    for start in (min(a, b), max(a, b)):
        for tile in range(start >> SLOT_BITS, (start + length - 1 >> SLOT_BITS) + 1):
            if count == 0 or tiles[count - 1] != tile:
                tiles[count] = tile
                count += 1
    return count


@compiled
def clashes(footprints: Footprints, at: Layout, tier: int) -> Indices:
    counts = np.zeros(len(at.tile_kinds), np.int32)
    for tile in range(len(counts)):
        counts[tile] = _clashes(tile, footprints, at.occupants[tier])
    return counts


@compiled
def sweep(
    footprints: Footprints,
    nets: Nets,
    at: Layout,
    class_tier: int,
    costs: Costs,
    movers: Indices,
    moves: int,
    rules: MoveRules,
    state: NDArray[np.uint64],
) -> float:
    """Try `moves` moves of `movers`, and give the share of them accepted."""
    temperature, reach, penalty = rules
    net_costs, fresh = np.empty((2, len(nets.span_weights)))
    seen, touched = np.full((2, len(net_costs)), -1, np.int32)
    moved = np.empty(2 * LONGEST_RUN * len(at.occupants), np.int32)
    tiles, fresh_clashes = np.empty((2, LONGEST_RUN), np.int32)
    tile_clashes = clashes(footprints, at, class_tier)
    for net in range(len(net_costs)):
        net_costs[net] = _net_cost(net, nets, at, costs)
    classed = at.occupants[class_tier]
    _, width, height = at.nearest.shape
    tried = accepted = 0
    for move in range(moves):
        cell = movers[int(_random(state) * len(movers))]
        kind, a = footprints.kind[cell], at.slots[cell] - footprints.offset[cell]
        length, tiers, alignment = (
            footprints.length[cell],
            footprints.tiers[cell],
            footprints.alignment[cell],
        )
        if _random(state) < WHOLE_TILE_SHARE:
            a, length, tiers, alignment = a - a % SLOTS, SLOTS, ALL_TIERS, SLOTS
        span = int(reach) if kind == LOGIC else int(reach + MEMORY_REACH * _random(state))
        x = at.x[cell] + int(_random(state) * (2 * span + 1)) - span
        y = at.y[cell] + int(_random(state) * (2 * span + 1)) - span
        if not (0 <= x < width and 0 <= y < height):
            continue
        b = at.nearest[kind, x, y] * SLOTS + (int(_random(state) * SLOTS) & -alignment)
        length, tiers = _swappable(a, b, length, tiers, footprints, at)
        if length == 0:
            continue

        tried += 1
        count = _swap(a, b, length, tiers, at, moved)
        change, touches = 0.0, 0
        for index in range(count):
            for entry in range(nets.cell_starts[moved[index]], nets.cell_starts[moved[index] + 1]):
                net = nets.cell_nets[entry]
                if seen[net] != move:
                    seen[net], touched[touches] = move, net
                    fresh[touches] = _net_cost(net, nets, at, costs)
                    change += fresh[touches] - net_costs[net]
                    touches += 1
        allowed = -temperature * np.log(_random(state) + 1e-300)
        tile_count = _tiles_of(a, b, length, tiles)
        for index in range(tile_count):
            change -= penalty * tile_clashes[tiles[index]]
        for index in range(tile_count):
            if change <= allowed:
                fresh_clashes[index] = _clashes(tiles[index], footprints, classed)
                change += penalty * fresh_clashes[index]
        if change > allowed:
            _swap(a, b, length, tiers, at, moved)
            continue
        accepted += 1
        for index in range(touches):
            net_costs[touched[index]] = fresh[index]
        for index in range(tile_count):
            tile_clashes[tiles[index]] = fresh_clashes[index]
    return accepted / max(tried, 1)
