"""A layer of tables as it is trained, with entries anywhere from -1 to 1."""

import numpy as np

from xnorforge.model.table import Table
from xnorforge.model.training.adam import Adam
from xnorforge.model.training.quantisers import Floats
from xnorforge.model.training.sparse import kernels
from xnorforge.model.training.sparse.wiring import Wiring

ENTRIES = 2**kernels.PINS
INITIAL_SPREAD = 0.3
# From entries to the terms of the polynomial that passes through them: a Walsh transform.
_ONE_PIN = np.array([[1, -1], [1, 1]], np.float32) / 2
TO_TERMS = np.kron(np.kron(_ONE_PIN, _ONE_PIN), np.kron(_ONE_PIN, _ONE_PIN))


class SoftTables:
    """Between ±1, an output is the table's mean if each pin and entry were a coin with that mean.

    Once `hard`, the entries act as their signs, and the gradient passes straight through those.
    """

    def __init__(self, wiring: Wiring, rng: np.random.Generator) -> None:
        self.wiring, self.hard = wiring, False
        shape = len(wiring.sources), ENTRIES
        self.entries = rng.normal(0, INITIAL_SPREAD, shape).clip(-1, 1).astype(np.float32)
        self.slopes = np.zeros_like(self.entries)
        self.adam = Adam(self.entries.ravel(), self.slopes.ravel())

    def forward(self, x: Floats, y: Floats) -> None:
        """Fill `y` with the outputs for `x`. Both have a column for each sample."""
        kernels.forward(x, self.wiring.sources, self.wiring.shares, self._terms(), y)

    def backward(self, x: Floats, y_slopes: Floats, x_slopes: Floats) -> None:
        """Fill its own slopes and its wiring's, and `x_slopes` unless that is empty."""
        wiring, terms = self.wiring, self._terms()
        term_slopes = np.empty_like(terms)
        x_slopes.fill(0)
        kernels.backward(
            x, wiring.sources, wiring.shares, terms, y_slopes, x_slopes, wiring.slopes, term_slopes
        )
        np.matmul(term_slopes.reshape(-1, ENTRIES), TO_TERMS.T, out=self.slopes)

    def step(self, rate: float) -> None:
        self.adam.step(rate)
        self.entries.clip(-1, 1, out=self.entries)

    def table(self) -> Table:
        return Table(self.wiring.leaders, self.entries >= 0)

    def _terms(self) -> Floats:
        entries = np.copysign(1, self.entries) if self.hard else self.entries
        terms: Floats = entries @ TO_TERMS
        return terms.reshape(-1, 4, 4)
