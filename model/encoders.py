"""The two ways that a network turns features into integers."""

from dataclasses import dataclass
from typing import Literal, TypeGuard

import numpy as np

from xnorforge.model import limits
from xnorforge.model.integer_range import IntegerRange
from xnorforge.model.levels import SIGNS, Levels
from xnorforge.model.validity import Reals, require, require_matrix, require_vector


def _require_cuts(cuts: Reals) -> None:
    require_matrix(cuts, "the cuts")
    require(cuts.dtype.kind in "if" and not np.isnan(cuts).any(), "cuts must be numbers")


@dataclass(frozen=True, eq=False)
class CutEncoder:
    """Code `feature * k + j` is 1 when the feature is above `cuts[feature, j]`, else 0.

    The first layer reads code 1 as +1 and code 0 as -1. A feature above its cut but not above
    `zero_until` makes the source's Sign return 0, so such data is refused.
    """

    cuts: Reals
    zero_until: Reals | None = None

    def __post_init__(self) -> None:
        _require_cuts(self.cuts)
        if self.zero_until is not None:
            _require_cuts(self.zero_until)
            require(self.zero_until.shape == self.cuts.shape, "zero_until must match the cuts")

    @property
    def features(self) -> int:
        return len(self.cuts)

    @property
    def width(self) -> int:
        return self.cuts.size

    @property
    def levels(self) -> Levels:
        return SIGNS


@dataclass(frozen=True, eq=False)
class IntegerEncoder(IntegerRange):
    """A code is `round((feature - origin) / step)`, held to `bits` bits.

    The first layer reads the codes themselves. `rounding` says what rounding means:
    part of the model, ours in place of a float input, or not allowed as the inputs are integers.
    An imported quantiser keeps its own `cuts`, a sorted row for each feature or one row for all;
    the code is then `lowest` plus the number of cuts below the feature.
    """

    bits: int
    signed: bool
    origin: Reals
    step: Reals
    rounding: Literal["model", "approximate", "exact"] = "model"
    cuts: Reals | None = None

    def __post_init__(self) -> None:
        sound = isinstance(self.bits, int | np.integer) and 1 <= self.bits <= limits.INPUT_BITS
        require(sound, f"inputs have 1 to {limits.INPUT_BITS} bits, not {self.bits}")
        require(self.rounding in ("model", "approximate", "exact"), "unknown rounding")
        require_vector(self.step, self.step.size, "steps")
        require_vector(self.origin, self.step.size, "origins")
        require(self.step.size and self.step.all(), "a step cannot be 0")
        if self.cuts is not None:
            _require_cuts(self.cuts)
            require(len(self.cuts) in (1, self.features), "each feature needs a row of cuts")
            require(self.cuts.shape[1] < 1 << self.bits, f"too many cuts for {self.bits} bits")
            require((self.cuts[:, 1:] >= self.cuts[:, :-1]).all(), "cuts must be sorted")

    @property
    def features(self) -> int:
        return len(self.step)

    @property
    def width(self) -> int:
        return self.features

    @property
    def levels(self) -> Levels:
        return Levels(self.lowest, 1, 1 << self.bits)


Encoder = CutEncoder | IntegerEncoder


def is_rounding(encoder: Encoder) -> TypeGuard[IntegerEncoder]:
    """Whether its codes come from rounding, and not from counting cuts."""
    return isinstance(encoder, IntegerEncoder) and encoder.cuts is None
