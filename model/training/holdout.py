"""Setting samples aside, and how far a score on them can be trusted."""

import hashlib
import math

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model.network import Integers, Reals
from xnorforge.model.reading import Array

# Standard deviations to each side of a 95% interval.
Z = 1.96


def equal_rows(data: Array) -> Integers:
    """A number for each sample, shared by those that are equal."""
    found: dict[bytes, int] = {}
    # Adding 0 turns -0.0 into 0.0.
    digests = (hashlib.sha1((row + 0).tobytes(), usedforsecurity=False).digest() for row in data)
    return np.array([found.setdefault(digest, len(found)) for digest in digests])


def split(groups: Integers, share: float, rng: np.random.Generator) -> tuple[Integers, Integers]:
    """The samples to train on, shuffled, and at most `share` held out, in whole groups."""
    sizes, wanted = np.bincount(groups), round(len(groups) * share)
    order = rng.permutation(len(groups))
    _, firsts = np.unique(groups[order], return_index=True)
    drawn = groups[order[np.sort(firsts)]]
    drawn = drawn[sizes[drawn] <= wanted]
    is_held = np.isin(groups, drawn[np.cumsum(sizes[drawn]) <= wanted])
    rows = order[~is_held[order]]
    if len(rows) < 2:
        raise InputError(f"training needs 2 samples or more, and has {len(rows)} of {len(groups)}")
    return rows, np.flatnonzero(is_held)


def independent_samples(groups: Integers) -> float:
    """Kish's effective sample size: copies of one sample tell no more than the sample."""
    return len(groups) ** 2 / float(np.square(np.bincount(groups)).sum())


def accuracy_interval(accuracy: float, samples: float) -> tuple[float, float]:
    """Wilson's interval, which is sound at 100% too."""
    middle = accuracy + Z**2 / (2 * samples)
    half = Z * math.sqrt(accuracy * (1 - accuracy) / samples + (Z / (2 * samples)) ** 2)
    shrink = 1 + Z**2 / samples
    return max((middle - half) / shrink, 0), min((middle + half) / shrink, 1)


def rmse_interval(squares: Reals, samples: float) -> tuple[float, float]:
    """From the spread of the squared errors, in logarithms so that it stays above 0."""
    mean = float(squares.mean())
    # A few errors may agree by chance, so they count as no more even than normal ones.
    spread = max(float(squares.std()) / (mean or 1), math.sqrt(2))
    factor = math.exp(Z * spread / (2 * math.sqrt(samples)))
    return math.sqrt(mean) / factor, math.sqrt(mean) * factor
