"""Static timing analysis on estimated wire delays, to tell the placer which wires matter."""

from collections import defaultdict
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from xnorforge.boards.flow.errors import NoFitError
from xnorforge.boards.flow.placement.cells import Cell
from xnorforge.boards.flow.placement.problem import Connection, Floats, Indices, indices

# In nanoseconds. It keeps a design with no paths from dividing by zero.
SHORTEST_PERIOD = 1.0


class Timing:
    """An arc leads from a net, over one connection and through its sink, to a net or to the end."""

    def __init__(self, cells: Sequence[Cell], connections: Sequence[Connection]) -> None:
        self.drivers = indices(c.driver for c in connections)
        self.sinks = indices(c.sink for c in connections)
        delays = [c.dedicated.delay if c.dedicated else np.nan for c in connections]
        self.dedicated = np.array(delays, np.float32)
        self.end = 1 + max((net for cell in cells for net in cell.outputs.values()), default=0)
        self.launches = np.zeros(self.end + 1, np.float32)
        for cell in cells:
            combinational = {output for _, output, _ in cell.through}
            for port, net in cell.outputs.items():
                self.launches[net] = 0 if port in combinational else cell.launch
                if port in combinational and not cell.inputs:
                    self.launches[net] = -np.inf  # a constant

        arcs = []
        for number, c in enumerate(connections):
            cell = cells[c.sink]
            if c.port in cell.setups:
                arcs.append((c.net, self.end, number, cell.setups[c.port]))
            for source, output, delay in cell.through:
                if source == c.port and output in cell.outputs:
                    arcs.append((c.net, cell.outputs[output], number, delay))
        self.levels = [
            tuple(map(np.array, zip(*level, strict=True))) for level in _in_order(arcs) if level
        ]

    def wire_delays(self, x: Indices, y: Indices, delays: Floats) -> Floats:
        dx, dy = (abs(axis[self.drivers] - axis[self.sinks]) for axis in (x, y))
        return np.where(np.isnan(self.dedicated), delays[dx, dy], self.dedicated)

    def analyse(self, x: Indices, y: Indices, delays: Floats) -> tuple[float, Floats]:
        """The clock period, and for each connection the longest path through it."""
        wires = self.wire_delays(x, y, delays)
        arrival, remaining = self.launches.copy(), np.full_like(self.launches, -np.inf)
        remaining[self.end] = 0
        for source, target, wire, logic in self.levels:
            np.maximum.at(arrival, target, (arrival[source] + wires[wire] + logic).astype("f"))
        longest = np.zeros_like(wires)
        for source, target, wire, logic in reversed(self.levels):
            onward = (remaining[target] + wires[wire] + logic).astype("f")
            np.maximum.at(remaining, source, onward)
            np.maximum.at(longest, wire, arrival[source] + onward)
        return max(float(arrival[self.end]), SHORTEST_PERIOD), longest


Arc = tuple[int, int, int, float]


def _in_order(arcs: Sequence[Arc]) -> list[list[Arc]]:
    """Arcs in batches, each of which depends only on those before it."""
    order = TopologicalSorter[int]()
    leaving = defaultdict[int, list[Arc]](list)
    for arc in arcs:
        order.add(arc[1], arc[0])
        leaving[arc[0]].append(arc)
    try:
        order.prepare()
    except CycleError as error:
        raise NoFitError("our placer finds a combinational loop in it") from error
    levels = []
    while ready := order.get_ready():
        levels.append([arc for net in ready for arc in leaving[net]])
        order.done(*ready)
    return levels
