"""A rough layout by gradient descent, after ePlace: wires pull, and cells repel like charges.

Annealing alone moves one group at a time, and cannot untangle a whole array that way.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from xnorforge.boards.flow.placement.floor import SLOTS, Floor, Kind
from xnorforge.boards.flow.placement.problem import Floats, Footprints, Indices, Nets

Points = NDArray[np.float64]
# More iterations unfold the design more gently, and take longer in proportion.
ITERATIONS = 500
# Timing is analysed once in this many iterations, as it costs more than one of them.
TIMING_PERIOD = 10
# The share of its speed that a group keeps. More crosses the chip sooner, but overshoots.
MOMENTUM = 0.9
# In tiles. Groups that started on one spot would all be pushed the same way.
START_SCATTER = 0.5
# A step is a force over a stiffness, and this keeps a group with no wires from flying off.
LEAST_STIFFNESS = 0.1
LARGEST_EXPONENT = 40  # keeps a sum of exponentials within a float32
# The repulsion starts very weak, so that the design unfolds along its smoothest shapes first.
FIRST_REPULSION, LAST_REPULSION = 1e-3, 1.0
# A net's box has soft edges, at first this share of the chip wide and at last a tile.
FIRST_SOFTNESS = 0.25
# A design that need not fill its tiles is packed no tighter than this. Tighter shortens
# the wires, but crowds them.
EASY_DENSITY = 0.7
# Anchored cells are let go this far through: late enough to keep their grid, with time to settle.
RELEASE_PROGRESS = 0.7


def rough_layout(
    floor: Floor,
    footprints: Footprints,
    nets: Nets,
    leaders: Indices,
    random: np.random.Generator,
    net_weights: Callable[[Indices, Indices], Floats],
    anchors: Points,
) -> Points:
    """The x and y at which each cell's group would best lie. `leaders` is each cell's group.

    `net_weights` gives each net's weight across and up, from the cells' places so far.
    `anchors` holds the places at which groups start, or NaN.
    """
    size = np.array(floor.delays.shape)[:, None]
    tiers = min(2, footprints.tier.max() + 1)
    shares = np.where(footprints.kind == Kind.LOGIC, 1 / tiers, SLOTS)
    areas = np.bincount(leaders, shares, len(leaders)).astype(np.float64)
    movable, kinds = footprints.leaders, footprints.kind[footprints.leaders]
    fields = [
        _Field(floor, kind, movable[kinds == kind], areas, random)
        for kind in np.unique(kinds).tolist()
    ]
    pins = leaders[nets.pin_cells]
    sizes = np.diff(nets.starts)
    at = size / 2 + random.normal(0, START_SCATTER, (2, len(leaders)))
    velocity, free = np.zeros_like(at), np.isnan(anchors)
    for iteration, progress in enumerate(np.linspace(0, 1, ITERATIONS)):
        if iteration % TIMING_PERIOD == 0:
            weights = np.repeat(net_weights(*at[:, leaders].astype(np.int32)), sizes, axis=1)
            # Pins of the chip are left out: they have no say in the clock.
            weights = weights * (footprints.kind[pins] != Kind.NONE)
            by_group = np.stack([np.bincount(pins, each, len(leaders)) for each in weights])
            stiffness = by_group + LEAST_STIFFNESS
        softness = (FIRST_SOFTNESS * size.max()) ** (1 - progress)
        repulsion = FIRST_REPULSION * (LAST_REPULSION / FIRST_REPULSION) ** progress
        pulls = weights * _box_gradient(at[:, pins] / softness, nets.starts[:-1], sizes)
        force = -np.stack([np.bincount(pins, pull, len(leaders)) for pull in pulls])
        for field in fields:
            force[:, field.groups] += repulsion * field.push(at[:, field.groups])
        step = force / (stiffness / softness + 2 * SLOTS * repulsion * areas)
        velocity = MOMENTUM * velocity + step
        at = np.clip(at + velocity, 0, size - 2)
        if progress < RELEASE_PROGRESS:
            at, velocity = np.where(free, at, anchors), velocity * free
    return np.asarray(at[:, leaders])


def _box_gradient(at: Points, starts: Indices, sizes: Indices) -> Floats:
    """How each pin widens its net's soft box."""
    gradient: Floats = np.zeros(at.shape, np.float32)
    from_driver = at - np.repeat(at[:, starts], sizes, axis=1)
    for side in (1, -1):
        reach = np.exp(side * from_driver.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT), dtype="f")
        gradient += side * reach / np.repeat(np.add.reduceat(reach, starts, axis=1), sizes, axis=1)
    return gradient


class _Field:
    """The charge of one kind of cell, less that of its tiles. Fillers take up the spare room."""

    def __init__(
        self, floor: Floor, kind: int, groups: Indices, areas: Points, random: np.random.Generator
    ) -> None:
        self.groups, self.shape = groups, floor.delays.shape
        sites = np.array([(tile.x, tile.y) for tile in floor.tiles if tile.kind == kind], float).T
        density = EASY_DENSITY if kind == Kind.LOGIC else 1
        spare = max(0, round(sites.shape[1] - areas[groups].sum() / SLOTS / density))
        self.fillers = random.permutation(sites, axis=1)[:, :spare]
        self.charges = np.concatenate([areas[groups], np.full(spare, SLOTS * density)])
        even_share = np.full(sites.shape[1], self.charges.sum() / sites.shape[1])
        self.background = self.deposit(*self.corners(sites), even_share)
        across, up = (2 - 2 * np.cos(np.pi * np.arange(2 * n) / n) for n in self.shape)
        self.laplacian = np.maximum(across[:, None] + up[: self.shape[1] + 1], 1e-9)

    def corners(self, at: Points) -> tuple[Indices, Points]:
        """The four tiles around each point, and its share in each."""
        (x, y), (right, above) = at.astype(np.int32), at % 1
        tiles = x * self.shape[1] + y + np.array([0, 1, self.shape[1], self.shape[1] + 1])[:, None]
        return tiles, np.stack([a * b for a in (1 - right, right) for b in (1 - above, above)])

    def deposit(self, tiles: Indices, shares: Points, charges: Points) -> Points:
        total = np.bincount(
            tiles.ravel(), (shares * charges).ravel(), self.shape[0] * self.shape[1]
        )
        return total.reshape(self.shape).astype(np.float64)

    def push(self, at: Points) -> Points:
        """The force on each group. The fillers move with theirs at once."""
        tiles, shares = self.corners(np.concatenate([at, self.fillers], axis=1))
        excess = self.deposit(tiles, shares, self.charges) - self.background
        # Mirrored, the chip's edges let no charge out.
        mirrored = np.pad(excess, [(0, n) for n in self.shape], "symmetric")
        potential = np.fft.irfft2(np.fft.rfft2(mirrored) / self.laplacian)
        slopes = np.gradient(potential[: self.shape[0], : self.shape[1]])
        field = -np.stack([(slope.ravel()[tiles] * shares).sum(axis=0) for slope in slopes])
        count, limit = len(self.groups), np.array(self.shape)[:, None] - 2
        self.fillers = np.clip(self.fillers + field[:, count:] / (2 * SLOTS), 0, limit)
        return np.asarray(field[:, :count] * self.charges[:count])
