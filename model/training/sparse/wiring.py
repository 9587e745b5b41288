"""Learning what each pin of a layer's tables reads."""

import numpy as np

from xnorforge.model.network import Integers
from xnorforge.model.training.adam import Adam
from xnorforge.model.training.quantisers import Floats
from xnorforge.model.training.sparse.kernels import PINS

CANDIDATES = 6
REDRAW_EVERY = 16


class Wiring:
    """Each pin reads a mixture of a few `sources`, in `shares` that add up to 1.

    A source whose share falls to 0 makes way for another of the neuron's `neighbours`, so that a
    pin tries them all in time. Once `settled`, a pin has one source.
    """

    def __init__(self, neighbours: Integers, rng: np.random.Generator) -> None:
        self.neighbours, self.rng, self.settled = neighbours, rng, False
        shape = len(neighbours), PINS, CANDIDATES
        self.sources = self._draw(np.indices(shape)[0])
        self.shares: Floats = np.full(shape, 1 / CANDIDATES, np.float32)
        self.slopes: Floats = np.zeros_like(self.shares)
        self.adam = Adam(self.shares.ravel(), self.slopes.ravel())

    @property
    def leaders(self) -> Integers:
        """The source with the largest share of each pin."""
        return np.take_along_axis(self.sources, self.shares.argmax(axis=2)[..., None], 2)[..., 0]

    def step(self, rate: float, toll: float) -> None:
        """Every share pays `toll` times the rate, which the small ones can afford least."""
        # One share can only grow at the cost of the others.
        self.slopes -= _pin_sums(self.slopes * self.shares)
        self.adam.step(rate)
        self.shares -= rate * toll
        np.maximum(self.shares, 0, out=self.shares)
        self.shares /= _pin_sums(self.shares)
        if self.adam.steps % REDRAW_EVERY == 0:
            idle = np.flatnonzero(self.shares == 0)
            self.sources.flat[idle] = self._draw(idle // (PINS * CANDIDATES))
            self.adam.sums[idle] = 0

    def settle(self) -> None:
        self.sources, self.settled = np.ascontiguousarray(self.leaders[..., None]), True
        self.shares, self.slopes = np.ones(self.sources.shape, np.float32), self.slopes[:0]

    def _draw(self, neurons: Integers) -> Integers:
        picks = self.rng.integers(self.neighbours.shape[1], size=neurons.shape)
        return self.neighbours[neurons, picks]


def _pin_sums(values: Floats) -> Floats:
    # BLAS does this several times faster than `sum(axis=2)`.
    sums: Floats = values.reshape(-1, CANDIDATES) @ np.ones(CANDIDATES, values.dtype)
    return sums.reshape(-1, PINS, 1)
