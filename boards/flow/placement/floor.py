"""Where a chip's tiles lie, and how long a signal takes between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Distances = NDArray[np.int64]
Delays = NDArray[np.float64]
SLOTS = 8  # logic cells in a tile
# Pins lie up to two tiles beyond the logic, and a net's box ends one further.
BORDER = 3
# From this many tiles on, each further one adds the same delay.
LONG_WIRE = 5


class Kind(IntEnum):
    NONE = 0
    LOGIC = 1
    RAM = 2
    SPRAM = 3


class Tile(NamedTuple):
    """`site` names the one site of a memory tile."""

    kind: Kind
    x: int = 0
    y: int = 0
    site: str = ""


@dataclass(frozen=True, eq=False)
class Floor:
    """Tiles in the order in which carries pass, with an empty tile wherever they cannot.

    `nearest[kind, x, y]` is the closest tile of a kind, and `delays[dx, dy]` is in nanoseconds.
    """

    tiles: tuple[Tile, ...]
    nearest: NDArray[np.int32]
    delays: NDArray[np.float32]

    @property
    def delay_per_tile(self) -> float:
        return float(self.delays[LONG_WIRE + 1, 0] - self.delays[LONG_WIRE, 0])


def lay_floor(
    tiles: Sequence[Tile], wire_delays: Callable[[Distances, Distances], Delays]
) -> Floor:
    """`wire_delays` gives the nanoseconds for distances across and up."""
    kinds, xs, ys = (np.array([tile[field] for tile in tiles]) for field in range(3))
    x, y = np.indices((xs.max() + 1 + BORDER, ys.max() + 1 + BORDER))
    nearest = np.zeros((len(Kind), *x.shape), np.int32)
    for kind in set(kinds.tolist()) - {Kind.NONE}:
        (among,) = np.nonzero(kinds == kind)
        for column in range(len(x)):
            distances = abs(xs[among] - column) + abs(ys[among] - y[column][:, None])
            nearest[kind, column] = among[distances.argmin(axis=1)]
    return Floor(tuple(tiles), nearest, wire_delays(x, y).astype(np.float32))
