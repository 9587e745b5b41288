"""What kind of function ends a chain: a sign, a quantiser, or neither.

The sums that a neuron can have may be too few to tell, so this looks between and beyond them.
"""

from dataclasses import dataclass

import numpy as np

from xnorforge.model.folding.bisection import crossings
from xnorforge.model.folding.multiples import ALIKE
from xnorforge.model.folding.stage import Stage
from xnorforge.model.network import Reals
from xnorforge.model.reading import Array

# A quantiser is probed to this many times the largest sum, so that it shows all of its levels.
BEYOND = 4
# On integer sums even a straight line has steps. Over this range they are too small to count.
INTEGER_RANGE = 2.0**16
# As fractions of the probed range: wider than the sums that rounding takes to a Sign's 0.
POINT = 2.0**-20
# As a fraction of the outputs' range: less than a step of 8 bits, and more than rounding.
SMALLEST_STEP = 2.0**-10
# A sum at which any sigmoid has saturated, and any ReLU is above 1. An int32 holds it.
SATURATING_SUM = 2.0**30


@dataclass(frozen=True, eq=False)
class Profile:
    """`far` has each neuron's outputs far below and far above its sums.

    `is_sign` holds if no neuron has a level between those, and `smooth` marks the neurons that
    pass half way without a step.
    """

    far: Reals
    is_sign: bool
    smooth: Array

    @classmethod
    def of(cls, stage: Stage, reach: Reals) -> "Profile":
        """`reach` is the size of each neuron's largest sum."""
        dtype, extent = stage.weights.dtype, BEYOND * np.where(reach, reach, 1)
        if dtype.kind == "f":
            extent = extent.clip(max=float(np.finfo(dtype).max) / 2)
        else:
            extent = extent.clip(INTEGER_RANGE, np.iinfo(dtype).max // 2)
        far = stage.activate(extent * [[-1], [1]])
        varies = abs(far[1] - far[0]) > ALIKE * abs(far).max(axis=0)

        def progress(fractions: Array) -> Array:
            rise = stage.activate(extent * fractions) - far[0]
            return np.asarray(rise / np.where(varies, far[1] - far[0], np.inf))

        middle = crossings(progress, np.full((1, len(extent)), 0.5), 1.0).clip(max=1)
        step = progress(np.nextafter(middle, 2)) - progress(middle)
        around = progress(middle + POINT) - progress(middle - POINT)
        is_sign = bool((~varies | (around > 1 - SMALLEST_STEP)).all())
        return cls(far, is_sign, varies & (step[0] < SMALLEST_STEP))


def gives_probabilities(stage: Stage) -> bool:
    """Whether the outputs stay from 0 to 1 and pass a half, as a hard or quantised sigmoid's do."""
    ends = stage.activate(np.tile([[-SATURATING_SUM], [SATURATING_SUM]], len(stage.weights)))
    return bool(0 <= ends.min() < 0.5 < ends.max() <= 1 + ALIKE)
