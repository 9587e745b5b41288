"""A stage's float sums as a function of integer dot products."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xnorforge.model.blocks import pieces
from xnorforge.model.folding.refusal import CHECK_TRAINING, refusal
from xnorforge.model.folding.source import Stage
from xnorforge.model.network import Integers, Reals, Weights
from xnorforge.model.reading import Array

# The straight-through idiom `x + (sign(x) - x)` leaves ±1 wrong in the last bits.
ALIKE = 2e-6
# Bounds the rounding error of a float sum, in units of its largest value times epsilon.
SUM_ERROR = 4


@dataclass(frozen=True, eq=False)
class Levels:
    """The source's value for an input is `middle + step * x`, where x is the hardware's integer.

    x runs from `lowest` to `highest` by `stride`. An input with step 0 is stuck at `stuck`.
    `detour` is the size of any constant that the source adds on the way, which costs it precision.
    """

    middle: Reals
    step: Reals
    lowest: int = -1
    highest: int = 1
    stride: int = 2
    stuck: Integers | int = 0
    detour: Reals | float = 0

    @cached_property
    def live(self) -> Array:
        return np.asarray(self.step != 0)

    def values(self, x: Array) -> Array:
        return self.middle + self.step * x


@dataclass(frozen=True, eq=False)
class Sums:
    """The source's sum for neuron n is `base[n] + unit[n] * (signs[n] @ x)`."""

    stage: Stage
    inputs: Levels
    signs: Weights
    base: Reals
    unit: Reals

    @classmethod
    def of(cls, stage: Stage, inputs: Levels) -> "Sums":
        weights = stage.weights
        if weights.shape[1] != len(inputs.step):
            raise refusal(
                f"{stage.name} takes {weights.shape[1]} inputs but gets {len(inputs.step)}",
                "give its weights a row for each neuron and a column for each input",
            )
        if not np.isfinite(weights).all():
            raise refusal(f"{stage.name} has weights that are not finite", CHECK_TRAINING)
        live, stuck = inputs.live, inputs.stuck * ~inputs.live
        factors = np.where(live, inputs.step, inputs.middle * stuck)
        signs, (base, unit) = np.empty(weights.shape, np.int8), np.zeros((2, len(weights)))
        for rows in pieces(*weights.shape):
            products = weights[rows] * factors
            if live.any():
                unit[rows] = _common_size(stage, abs(products[:, live]), rows.start)
            signs[rows] = np.where(products < 0, np.int8(-1), np.int8(1))
            base[rows] = weights[rows] @ inputs.middle
            base[rows] -= unit[rows] * (signs[rows][:, ~live] @ stuck[~live])
        return cls(stage, inputs, signs, base, unit)

    def negate(self, rows: Array) -> "Sums":
        factor = np.where(rows, np.int8(-1), np.int8(1))
        return replace(self, signs=self.signs * factor[:, None], unit=self.unit * factor)

    @property
    def steps(self) -> int:
        """A neuron's dot product takes this many values, plus one."""
        inputs = self.inputs
        return int(self.signs.shape[1]) * (inputs.highest - inputs.lowest) // inputs.stride

    def dots(self, index: Array) -> Array:
        """Each neuron's dot product number `index`, counting from its least."""
        return np.asarray(self._least + self.inputs.stride * index)

    def at(self, dots: Array) -> Array:
        """Sums that are equal in exact arithmetic come out equal, and 0 comes out as 0."""
        units, rest = self._base_in_units
        return np.asarray(rest + self.unit * (dots + units))

    def activate(self, dots: Array) -> Array:
        return self.stage.activate(self.at(dots))

    @property
    def epsilon(self) -> float:
        """The precision of the type that the source adds in."""
        dtype = self.stage.weights.dtype
        return float(np.finfo(dtype).eps) if dtype.kind == "f" else 0

    @cached_property
    def reach(self) -> Reals:
        """The most that the sizes of each neuron's terms add up to."""
        weights, inputs = self.stage.weights, self.inputs
        largest = abs(inputs.middle) + abs(inputs.step) * max(inputs.highest, -inputs.lowest)
        largest = largest + inputs.detour
        return np.concatenate([abs(weights[rows]) @ largest for rows in pieces(*weights.shape)])

    @cached_property
    def noise(self) -> Reals:
        """How far the order of addition can move each float sum: 0 if every sum is exact."""
        weights, bound = self.stage.weights, self.reach * self.epsilon
        grain = 2.0 ** np.ceil(np.log2(bound + np.finfo(float).tiny))[:, None]
        exact = np.ones(len(weights), bool)
        for rows in pieces(*weights.shape) if self.epsilon else ():
            for part in (self.inputs.middle, self.inputs.step):
                grains = weights[rows] * part / grain[rows]
                exact[rows] &= (grains == np.rint(grains)).all(axis=1)
        return np.where(exact, 0, SUM_ERROR * bound)

    @property
    def is_settled(self) -> bool:
        """Whether every runtime gives the same outputs, in bits that integer scales can follow."""
        is_double = self.stage.weights.dtype == np.float64
        return self.stage.reproducible and not is_double and not self.noise.any()

    @cached_property
    def _base_in_units(self) -> tuple[Reals, Reals]:
        """The base as a whole number of units and a rest, unless that is only rounding error."""
        units = np.rint(self.base / np.where(self.unit == 0, np.inf, self.unit))
        rest = self.base - self.unit * units
        return units, np.where(abs(rest) <= ALIKE * abs(self.unit), 0, rest)

    @cached_property
    def _least(self) -> Integers:
        plus = (self.signs > 0).sum(axis=1)
        minus = self.signs.shape[1] - plus
        return np.asarray(plus * self.inputs.lowest - minus * self.inputs.highest)


def require_binary_weights(stage: Stage) -> None:
    """Allow a scale for each neuron and for each input, and nothing more."""
    weights, sizes = stage.weights, input_sizes(stage)
    if sizes.any() and np.isfinite(sizes).all():
        for rows in pieces(*weights.shape):
            _common_size(stage, abs(weights[rows]) / np.where(sizes, sizes, 1), rows.start)


def input_sizes(stage: Stage) -> Reals:
    """The size of each input's weights, relative to the largest."""
    ends = np.stack([stage.weights.min(axis=0), stage.weights.max(axis=0)])
    sizes = abs(ends.astype(np.float64)).max(axis=0)
    return np.asarray(sizes / (sizes.max() or 1))


def _common_size(stage: Stage, sizes: Reals, first_neuron: int) -> Reals:
    middle = sizes.shape[1] // 2
    unit: Reals = np.partition(sizes, middle, axis=1)[:, middle]
    odd = (abs(sizes - unit[:, None]) > ALIKE * unit[:, None]).any(axis=1)
    if odd.any():
        neuron = first_neuron + int(odd.argmax())
        values = np.unique(stage.weights[neuron] + 0)
        shown = ", ".join(f"{value:.4g}" for value in values[:4]) + ", ..." * (len(values) > 4)
        if len(np.unique(abs(values))) == 1:
            raise refusal(
                f"{stage.name}: its inputs differ in scale, so it is not binary",
                "retrain with one scale for the whole of the activation before it",
            )
        raise refusal(
            f"{stage.name}: the weights are not binary (1-bit): those of neuron {neuron} take "
            f"{len(values)} values ({shown}), and only plus or minus one scale can be built",
            "give their signs if they are latent weights, or else retrain with 1-bit weights",
        )
    return unit
