"""Where a rising function of floats passes a value, to the last bit."""

import numpy as np

from xnorforge.model.folding.stage import Chain
from xnorforge.model.network import Reals
from xnorforge.model.reading import Array

SIGN_BIT = np.int64(-(1 << 63))


def crossings(progress: Chain, targets: Array, reach: float) -> Reals:
    """For each target, the largest float64 that does not pass it, or infinity if none does."""
    below, above = (reorder(np.full(targets.shape, end).view(np.int64)) for end in (-reach, reach))
    never = progress(np.full(targets.shape, reach)) <= targets
    for _ in range(64):
        middle = (below >> 1) + (above >> 1) + (below & above & 1)
        passed = progress(reorder(middle).view(np.float64)) > targets
        below, above = np.where(passed, below, middle), np.where(passed, middle, above)
    return np.where(never, np.inf, reorder(below).view(np.float64))


def reorder(bits: Array) -> Array:
    """Between a float's bits and an integer that sorts as the float does, in either direction."""
    return np.where(bits < 0, SIGN_BIT - bits, bits)
