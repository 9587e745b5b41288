"""A smooth fit to a small regression set, which labels made-up samples for the network to learn.

A network fits the noise in a few hundred samples. Kernel ridge regression does not, as its
leave-one-out error is known in closed form and so chooses how smooth it should be.
"""

import numpy as np

from xnorforge.model.network import Integers, Reals
from xnorforge.model.reading import Array

FEWEST_SAMPLES, MOST_SAMPLES, MOST_FEATURES = 30, 2000, 256
# For the Gaussian kernel, from nearly linear to very local.
SHARPNESSES = (0.01, 0.04, 0.15, 0.6, 2.5)
PENALTIES = np.logspace(-4, 1.5, 12)
MADE_UP_SAMPLES = 20_000
BLOCK = 1000


def can_teach(data: Array, groups: Integers) -> bool:
    return (
        FEWEST_SAMPLES <= len(np.unique(groups)) <= MOST_SAMPLES and data[0].size <= MOST_FEATURES
    )


class Teacher:
    """`left_out` is its answer to each sample, had it seen neither that nor any equal to it."""

    def __init__(self, data: Array, values: Reals, groups: Integers) -> None:
        _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
        self.samples = data[firsts]
        rows = self.samples.reshape(len(firsts), -1)
        self.centre, self.spread = rows.mean(axis=0), _spread(rows) * np.sqrt(rows.shape[1])
        self.mean, self.unit = values.mean(axis=0), _spread(values)
        targets = np.zeros((len(firsts), values.shape[1]))
        np.add.at(targets, members, (values - self.mean) / self.unit)
        targets /= np.bincount(members)[:, None]

        distances, fits = self._distances(self.samples), []
        for sharpness in SHARPNESSES:
            strengths, modes = np.linalg.eigh(np.exp(-sharpness * distances))
            projected, squares = modes.T @ targets, np.square(modes)
            for penalty in PENALTIES:
                inverse = 1 / (strengths + penalty)[:, None]
                weights = modes @ (projected * inverse)
                fits.append((weights / (squares @ inverse), sharpness, weights))
        errors, self.sharpness, self.weights = min(fits, key=lambda fit: np.square(fit[0]).sum())
        self.left_out: Reals = ((targets - errors) * self.unit + self.mean)[members]

    def make_up(self, rng: np.random.Generator) -> tuple[Array, Reals]:
        """Samples that each mix the features of two real ones, and their values."""
        first, second = (rng.choice(self.samples, MADE_UP_SAMPLES) for _ in range(2))
        data = np.where(rng.random(first.shape) < 0.5, first, second)
        parts = np.split(data, MADE_UP_SAMPLES // BLOCK)
        fitted = [np.exp(-self.sharpness * self._distances(part)) @ self.weights for part in parts]
        return data, np.concatenate(fitted) * self.unit + self.mean

    def _distances(self, data: Array) -> Reals:
        """Squared, from each of these samples to each of the teacher's."""
        a, b = ((x.reshape(len(x), -1) - self.centre) / self.spread for x in (data, self.samples))
        return np.asarray((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T)


def _spread(rows: Array) -> Reals:
    return np.where(np.ptp(rows.astype(np.float64), axis=0) > 0, rows.std(axis=0), 1)
