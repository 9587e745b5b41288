"""A packed design as arrays: groups of cells that move as one, and the wires between them."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xnorforge.boards.flow.placement.cells import Cell
from xnorforge.boards.flow.placement.floor import SLOTS, Kind
from xnorforge.boards.flow.placement.model import DedicatedWire

Indices = NDArray[np.int32]
Floats = NDArray[np.float32]
# A wider net is costed sink by sink, or moving any one of them would mean visiting them all.
WIDEST_NET = 40
# In a square box, n pins take about FACTOR * n ** POWER times the wire that two would.
TREE_FACTOR, TREE_POWER = 0.55, 0.45


class Connection(NamedTuple):
    """From the cell `driver` to a port of the cell `sink`."""

    net: int
    driver: int
    sink: int
    port: str
    dedicated: DedicatedWire | None


class Footprints(NamedTuple):
    """For each cell: its place in its group, the group's extent, and what it asks of a tile.

    `tiers` has a bit for each tier that the group uses. `leaders` lists the groups that may move.
    """

    kind: Indices
    tier: Indices
    offset: Indices
    length: Indices
    tiers: Indices
    alignment: Indices
    tile_class: Indices
    pair_class: Indices
    tracks: Indices
    class_tracks: Indices
    leaders: Indices


class Nets(NamedTuple):
    """Net n has the pins `starts[n]` to `starts[n + 1]`, driver first; so for a cell's nets.

    A net with many pins is a trunk along its box, with `branches` that run across it.
    """

    starts: Indices
    pin_cells: Indices
    pin_connections: Indices
    span_weights: Floats
    branches: Floats
    cell_starts: Indices
    cell_nets: Indices


def indices(values: Iterable[int]) -> Indices:
    return np.fromiter(values, np.int32)


def connect(
    cells: Sequence[Cell], dedicated_wires: Mapping[tuple[str, str], DedicatedWire]
) -> list[Connection]:
    drivers = {net: (n, port) for n, cell in enumerate(cells) for port, net in cell.outputs.items()}
    connections = []
    for sink, cell in enumerate(cells):
        for port, net in cell.inputs.items():
            if net in drivers:
                driver, source = drivers[net]
                dedicated = dedicated_wires.get((source, port))
                connections.append(Connection(net, driver, sink, port, dedicated))
    return connections


def find_groups(cells: Sequence[Cell], connections: Sequence[Connection]) -> list[tuple[int, int]]:
    """For each cell, its group's leader, which lies first, and its number of slots after that."""
    follows = {c.sink: (c.driver, c.dedicated.slots) for c in connections if c.dedicated}
    parts = {cell.part_of: n for n, cell in enumerate(cells) if cell.part_of}
    for n, cell in enumerate(cells):
        if (part := cell.part_of) and part[1]:
            follows[n] = (parts[part[0], 0], part[1])
    groups = []
    for leader in range(len(cells)):
        offset = 0
        while leader in follows:
            leader, step = follows[leader]
            offset += step
        groups.append((leader, offset))
    return groups


def make_footprints(cells: Sequence[Cell], groups: Sequence[tuple[int, int]]) -> Footprints:
    lengths, tiers = defaultdict[int, int](int), defaultdict[int, int](int)
    for cell, (leader, offset) in zip(cells, groups, strict=True):
        lengths[leader] = max(lengths[leader], offset + 1 if cell.kind == Kind.LOGIC else SLOTS)
        tiers[leader] |= 1 << cell.tier
    return Footprints(
        kind=indices(cell.kind for cell in cells),
        tier=indices(cell.tier for cell in cells),
        offset=indices(offset for _, offset in groups),
        length=indices(lengths[leader] for leader, _ in groups),
        tiers=indices(tiers[leader] for leader, _ in groups),
        alignment=indices(cells[leader].alignment for leader, _ in groups),
        tile_class=_numbered([cell.tile_class for cell in cells]),
        pair_class=_numbered([cell.pair_class for cell in cells]),
        tracks=indices(cell.tracks for cell in cells),
        class_tracks=indices(cell.class_tracks for cell in cells),
        leaders=indices(leader for leader in lengths if cells[leader].fixed_at is None),
    )


def _numbered(classes: Sequence[Hashable]) -> Indices:
    """None is 0, and the rest count up from the commonest."""
    ranked = Counter(each for each in classes if each is not None).most_common()
    numbers = {each: n for n, (each, _) in enumerate(ranked, 1)}
    return indices(0 if each is None else numbers[each] for each in classes)


def make_nets(connections: Sequence[Connection], groups: Sequence[tuple[int, int]]) -> Nets:
    by_net = defaultdict[int, list[int]](list)
    for number, c in enumerate(connections):
        if groups[c.driver][0] != groups[c.sink][0]:
            by_net[c.net].append(number)
    pins, starts, weights = [], [0], list[float]()
    cell_nets: list[set[int]] = [set() for _ in groups]
    for sinks in by_net.values():
        wide = len(sinks) > WIDEST_NET
        for part in [[sink] for sink in sinks] if wide else [sinks]:
            pins.append((connections[part[0]].driver, part[0]))
            pins += [(connections[sink].sink, sink) for sink in part]
            for cell, _ in pins[starts[-1] :]:
                cell_nets[cell].add(len(weights))
            starts.append(len(pins))
            weights.append(len(sinks) ** -0.5 if wide else 1)
    return Nets(
        indices(starts),
        indices(cell for cell, _ in pins),
        indices(connection for _, connection in pins),
        np.array(weights, np.float32),
        # Branches count by the square of the other side's share of the box: a quarter, if square.
        4 * np.maximum(TREE_FACTOR * np.diff(starts) ** TREE_POWER - 1, 0).astype(np.float32),
        np.cumsum([0, *map(len, cell_nets)], dtype=np.int32),
        indices(net for nets in cell_nets for net in sorted(nets)),
    )
