"""Annealing: from a packed design to a site for each cell.

Costs are in tiles of wire. Each step analyses timing and congestion anew, and then moves cells.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from xnorforge.boards.flow.errors import NoFitError
from xnorforge.boards.flow.families import FLOW_FAMILIES
from xnorforge.boards.flow.placement import schedule
from xnorforge.boards.flow.placement.congestion import boxes, demand, summed, wire_per_tile
from xnorforge.boards.flow.placement.floor import SLOTS
from xnorforge.boards.flow.placement.grid import grids
from xnorforge.boards.flow.placement.moves import Costs, MoveRules, clashes, sweep
from xnorforge.boards.flow.placement.problem import (
    Floats,
    Indices,
    connect,
    find_groups,
    indices,
    make_footprints,
    make_nets,
)
from xnorforge.boards.flow.placement.rough import Points, rough_layout
from xnorforge.boards.flow.placement.seating import seat
from xnorforge.boards.flow.placement.timing import SHORTEST_PERIOD, Timing
from xnorforge.compiler.device import Device


def place(packed: Any, device: Device, seed: int, watch: Callable[[], None]) -> dict[str, str]:
    """A site for each logic cell and memory that nextpnr has packed. `watch` may raise."""
    annealer = Annealer(packed, device, seed)
    for progress in np.linspace(0, 1, schedule.STEPS).tolist():
        watch()
        annealer.step(progress)
    annealer.legalise()
    return annealer.sites()


class Annealer:
    def __init__(self, packed: Any, device: Device, seed: int) -> None:
        self.model = model = FLOW_FAMILIES[device.family].placer
        self.floor = model.floor(device)
        self.base_prices = np.array(self.model.wire_prices, np.float32)[:, None, None]
        self.cells = [cell for item in packed["cells"].items() if (cell := model.describe(*item))]
        connections = connect(self.cells, model.dedicated_wires)
        groups = find_groups(self.cells, connections)
        self.footprints = make_footprints(self.cells, groups)
        self.nets = make_nets(connections, groups)
        self.timing = Timing(self.cells, connections)
        random = np.random.default_rng(seed)
        leaders = indices(leader for leader, _ in groups)
        self.weights = np.zeros(len(connections), np.float32)
        starts = grids(self.floor, self.cells, random)
        starts += [np.full((2, len(leaders)), np.nan)] * (schedule.ROUGH_LAYOUTS - len(starts))
        _, rough_places, self.weights = min(
            (self.lay_out_roughly(leaders, random, start) for start in starts),
            key=lambda rough: rough[0],
        )
        self.at = seat(self.floor, self.cells, leaders, self.footprints, rough_places)
        self.random_state = random.integers(1, 1 << 63, 1, np.uint64)
        self.class_tier = max((c.tier for c in self.cells if c.tile_class), default=0)
        self.prices = self.base_prices * np.ones(self.floor.delays.shape, np.float32)
        self.budgets = np.full_like(self.weights, np.inf)
        self.reach = schedule.FIRST_REACH
        self.clashing_steps = self.most_clashing_steps = 0

    def lay_out_roughly(
        self, leaders: Indices, random: np.random.Generator, anchors: Points
    ) -> tuple[float, Points, Floats]:
        """How crowded a rough layout's wires are, the layout, and its connections' weights."""
        self.weights = np.zeros_like(self.weights)
        rough_places = rough_layout(
            self.floor, self.footprints, self.nets, leaders, random, self.net_weights, anchors
        )
        x, y = rough_places.astype(np.int32)
        wires = demand(self.nets, x, y, self.floor.delays.shape)
        return float((wires**2).sum()), rough_places, self.weights

    def step(self, progress: float) -> None:
        sharpness = schedule.SHARPNESS * (1 + progress) / 2
        longest = self.weigh_connections(self.at.x, self.at.y, sharpness)
        slack = np.quantile(longest, 1 - schedule.LATE_SHARE) - longest
        wires = self.timing.wire_delays(self.at.x, self.at.y, self.floor.delays)
        self.budgets = (wires + np.minimum(slack, schedule.SLACK_SHARE * slack)).astype(np.float32)
        if progress > schedule.PRICING_START:
            wires = demand(self.nets, self.at.x, self.at.y, self.floor.delays.shape)
            easy = np.array(self.model.easy_wires, np.float32)[:, None, None]
            excess = (wires / easy - 1).clip(*schedule.EXCESS_RANGE)
            self.prices = np.maximum(self.base_prices, self.prices + schedule.PRICE_STEP * excess)
        overdue = max(0, self.most_clashing_steps - schedule.CLASH_GRACE_STEPS)
        temperature = schedule.HOT * (schedule.COLD / schedule.HOT) ** progress
        penalty = schedule.FIRST_PENALTY * schedule.PENALTY_RISE**progress
        penalty *= schedule.OVERDUE_RISE**overdue
        accepted = self.move(
            self.footprints.leaders, schedule.MOVES_PER_GROUP, temperature, self.reach, penalty
        )
        reach = self.reach * (1 - schedule.ACCEPTED_SHARE + accepted)
        self.reach = min(max(reach, schedule.LEAST_REACH), len(self.floor.delays))
        reach, penalty = schedule.REPAIR_REACH + overdue, schedule.REPAIR_PENALTY_FACTOR * penalty
        self.move(self.clashing(), schedule.REPAIR_MOVES, temperature, reach, penalty)
        self.clashing_steps = self.clashing_steps + 1 if len(self.clashing()) else 0
        self.most_clashing_steps = max(self.most_clashing_steps, self.clashing_steps)

    def legalise(self) -> None:
        last_penalty = schedule.FIRST_PENALTY * schedule.PENALTY_RISE
        for reach in range(schedule.LEAST_REACH, schedule.LEGALISING_REACH):
            penalty = last_penalty * schedule.LEGALISING_RISE**reach
            self.move(self.clashing(), schedule.LEGALISING_MOVES, schedule.COLD, reach, penalty)
        if len(self.clashing()):
            raise NoFitError("its registers have too many kinds of enable and reset to share tiles")

    def sites(self) -> dict[str, str]:
        sites = {}
        for cell, slot in zip(self.cells, self.at.slots.tolist(), strict=True):
            tile = self.floor.tiles[slot // SLOTS]
            if cell.fixed_at is None:
                sites[cell.name] = tile.site or self.model.logic_site(tile, slot % SLOTS, cell.tier)
        return sites

    def net_weights(self, x: Indices, y: Indices) -> Floats:
        """What a tile of each net's width costs, and of its height."""
        self.weigh_connections(x, y, schedule.ROUGH_SHARPNESS)
        starts = self.nets.starts
        pulls = self.weights[self.nets.pin_connections] * self.floor.delay_per_tile
        pulls[starts[:-1]] = 0
        timing = np.add.reduceat(pulls, starts[:-1]) / np.sqrt(np.diff(starts) - 1)
        left, right, low, high = boxes(self.nets, x, y)
        wire = wire_per_tile(self.nets, np.stack([right - left, high - low]))
        return np.asarray(self.base_prices[:, 0] * wire + timing, np.float32)

    def weigh_connections(self, x: Indices, y: Indices, sharpness: float) -> Floats:
        """Update the weights, and give the longest path through each connection."""
        _, longest = self.timing.analyse(x, y, self.floor.delays)
        usual = float(np.quantile(longest, schedule.USUAL_PATHS))
        period = max(SHORTEST_PERIOD, schedule.OUTLIER_FACTOR * usual)
        urgency = np.minimum(longest / period, 1) ** sharpness + schedule.LEAST_URGENCY
        urgency *= self.model.timing_pull / urgency.mean() / self.floor.delay_per_tile
        self.weights += (1 - schedule.WEIGHT_MEMORY) * (urgency - self.weights)
        return longest

    def clashing(self) -> Indices:
        """The cells of the tiles that are not yet legal."""
        tiles = self.at.occupants[self.class_tier].reshape(-1, SLOTS)
        cells: Indices = tiles[clashes(self.footprints, self.at, self.class_tier) > 0].ravel()
        return cells[cells >= 0]

    def move(
        self, movers: Indices, each: int, temperature: float, reach: float, penalty: float
    ) -> float:
        if not len(movers):
            return 0.0
        pins = self.nets.pin_connections
        steepness = schedule.STEEPNESS / self.floor.delay_per_tile**2
        costs = Costs(self.weights[pins], self.budgets[pins], steepness, summed(self.prices))
        rules = MoveRules(temperature, float(reach), float(penalty))
        problem = (self.footprints, self.nets, self.at, self.class_tier)
        return sweep(*problem, costs, movers, each * len(movers), rules, self.random_state)
