"""A stage's float sums as a function of integer dot products."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xnorforge.model.blocks import pieces
from xnorforge.model.folding.multiples import ALIKE, snapped
from xnorforge.model.folding.stage import Stage
from xnorforge.model.folding.values import Values
from xnorforge.model.folding.weights import float_weights, whole_weights, without_needless_zeros
from xnorforge.model.network import SIGNS, Integers, Reals, Weights, narrowed
from xnorforge.model.reading import Array

# Bounds the rounding error of a float sum, in units of its largest value times epsilon.
SUM_ERROR = 4


@dataclass(frozen=True, eq=False)
class Sums:
    """The source's sum for neuron n is `unit[n] * (weights[n] @ x + shift[n]) + rest[n]`.

    `shift` is whole. `misfit` bounds the error of that, as a float weight is seldom an exact
    multiple of its unit.
    """

    stage: Stage
    inputs: Values
    weights: Weights
    unit: Reals
    shift: Reals
    rest: Reals
    misfit: Reals

    @classmethod
    def of(cls, stage: Stage, inputs: Values) -> "Sums":
        """For a stage whose weights are quantised."""
        found = whole_weights(stage, inputs.step)
        if found is None:
            raise float_weights(stage)
        weights, unit = found
        return cls._with(stage, inputs, without_needless_zeros(weights, unit, stage, inputs), unit)

    @classmethod
    def rounded(cls, stage: Stage, inputs: Values, unit: Reals) -> "Sums":
        """With each neuron's weights rounded to multiples of its `unit`."""
        whole = np.rint(stage.weights * inputs.step / np.where(unit, unit, np.inf)[:, None])
        return cls._with(stage, inputs, narrowed(whole.astype(np.int64)), unit)

    @classmethod
    def _with(cls, stage: Stage, inputs: Values, weights: Weights, unit: Reals) -> "Sums":
        base, misfit = np.zeros((2, len(unit)))
        scale, offset = np.where(unit, unit, 1)[:, None], inputs.origin != 0
        for rows in pieces(*weights.shape):
            errors = stage.weights[rows] * inputs.step - unit[rows, None] * weights[rows]
            terms = stage.weights[rows][:, offset] * inputs.origin[offset] / scale[rows]
            whole = snapped(terms, terms)
            base[rows] = whole.sum(axis=1)
            misfit[rows] = abs(errors) @ inputs.live * inputs.levels.largest
            misfit[rows] += abs((terms - whole) * scale[rows]).sum(axis=1)
        dead = ~inputs.live
        shift = np.where(unit, np.rint(base), 0)
        rest = np.where(unit.astype(bool) & (abs(base - shift) <= ALIKE), 0, base - shift)
        shift -= weights[:, dead] @ (inputs.stuck * dead)[dead]
        return cls(stage, inputs, weights, unit, shift, rest * scale[:, 0], misfit)

    def negate(self, rows: Array) -> "Sums":
        factor = np.where(rows, np.int8(-1), np.int8(1))
        weights = self.weights * factor[:, None]
        return replace(self, weights=weights, unit=self.unit * factor, shift=self.shift * factor)

    @cached_property
    def steps(self) -> Integers:
        """Each neuron's dot product takes at most this many values, plus one."""
        total = abs(self.weights).sum(axis=1, dtype=np.int64)
        return np.asarray(total * (self.inputs.levels.count - 1))

    def dots(self, index: Array) -> Array:
        """Each neuron's dot product number `index`, counting from its least."""
        return np.asarray(self._least + self.inputs.levels.step * index)

    def spread(self, count: int) -> Integers:
        """`count` indices for each neuron, evenly from its first to its last."""
        return np.asarray(np.arange(count)[:, None] * self.steps // (count - 1))

    @cached_property
    def ends(self) -> Integers:
        """Each neuron's least dot product, and its greatest."""
        return self.dots(self.spread(2))

    def at(self, dots: Array) -> Array:
        """Sums that are equal in exact arithmetic come out equal, and 0 comes out as 0."""
        return np.asarray(self.rest + self.unit * (dots + self.shift))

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
        weights, largest = self.stage.weights, self.inputs.largest
        return np.concatenate([abs(weights[rows]) @ largest for rows in pieces(*weights.shape)])

    @cached_property
    def noise(self) -> Reals:
        """How far the source's float sums can lie from ours: 0 if every sum is exact."""
        weights, bound = self.stage.weights, self.reach * self.epsilon
        grain = 2.0 ** np.ceil(np.log2(bound + np.finfo(float).tiny))[:, None]
        exact = np.ones(len(weights), bool)
        for rows in pieces(*weights.shape) if self.epsilon else ():
            for part in (self.inputs.origin, self.inputs.step):
                grains = weights[rows] * part / grain[rows]
                exact[rows] &= (grains == np.rint(grains)).all(axis=1)
        return np.asarray(np.where(exact, 0, SUM_ERROR * bound) + self.misfit)

    @property
    def is_binary(self) -> bool:
        return self.inputs.levels == SIGNS and bool((abs(self.weights) == 1).all())

    @property
    def is_settled(self) -> bool:
        """Whether every runtime gives the same outputs, in bits that integer scales can follow."""
        is_double = self.stage.weights.dtype == np.float64
        return self.stage.reproducible and not is_double and not self.noise.any()

    @cached_property
    def _least(self) -> Integers:
        levels, total = self.inputs.levels, self.weights.sum(axis=1, dtype=np.int64)
        minus = (self.steps // (levels.count - 1) - total) // 2
        return np.asarray((total + minus) * levels.lowest - minus * levels.highest)
