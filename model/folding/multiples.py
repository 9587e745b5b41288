"""Reading floats as whole multiples of one unit, which is how a quantiser leaves them."""

from typing import NamedTuple

import numpy as np

from xnorforge.model.network import Reals
from xnorforge.model.reading import Array

# The straight-through idiom `x + (sign(x) - x)` leaves ±1 wrong in the last bits.
ALIKE = 2e-6
# What a few float32 operations lose, as a fraction of their result.
ROUNDING = 4e-7
# Eight bits span this many units. Fractions with such denominators lie over 7 * ALIKE apart.
LARGEST_MULTIPLE = 255


class Multiples(NamedTuple):
    """Each row that is `found` is `unit * whole`, with no factor common to `whole`."""

    whole: Reals
    unit: Reals
    found: Array


def as_multiples(rows: Reals, tolerance: Reals | float = ALIKE) -> Multiples:
    """`tolerance` is a fraction of each row's largest size. A row of zeros has the unit 0."""
    top = abs(rows).max(axis=1)
    ratios = rows / np.where(top, top, 1)[:, None]
    allowed = np.broadcast_to(tolerance, top.shape)
    largest, found = np.ones(len(rows)), np.isfinite(top)
    whole, waiting = np.rint(ratios), np.flatnonzero(found)
    errors = abs(ratios - whole)[waiting]
    factors = np.arange(2, LARGEST_MULTIPLE + 1)
    # Each round multiplies in the denominator of the ratio that fits worst.
    while (unfit := errors.max(axis=1) > allowed[waiting] * largest[waiting]).any():
        waiting = waiting[unfit]
        worst = ratios[waiting, errors[unfit].argmax(axis=1)][:, None]
        tried = largest[waiting, None] * factors
        fits = abs(worst * tried - np.rint(worst * tried)) <= allowed[waiting, None] * tried
        fits &= tried <= LARGEST_MULTIPLE
        found[waiting] = fits.any(axis=1)
        largest[waiting] *= factors[fits.argmax(axis=1)]
        waiting = waiting[found[waiting]]
        scaled = ratios[waiting] * largest[waiting, None]
        whole[waiting] = np.rint(scaled)
        errors = abs(scaled - whole[waiting])
    # Least squares, written as a correction so that a unit which is exact stays so.
    unit = top / largest
    spare = np.einsum("ij,ij->i", rows - unit[:, None] * whole, whole)
    return Multiples(whole, unit + spare / np.einsum("ij,ij->i", whole, whole).clip(1), found)


def snapped(values: Array, size: Array) -> Array:
    """Makes whole the values that are so but for the rounding of numbers of this `size`."""
    whole = np.rint(values)
    return np.where(abs(values - whole) <= ROUNDING * abs(size), whole, values)
