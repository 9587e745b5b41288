"""Neurons whose output rounding decides, found from the sums on either side of each turn."""

import numpy as np

from xnorforge.model.folding.multiples import ALIKE
from xnorforge.model.folding.refusal import CHOOSE_ZERO, refusal
from xnorforge.model.folding.sums import Sums
from xnorforge.model.network import SIGNS, Layer
from xnorforge.model.reading import Array

# Ties are put down to the model's design if chance would make as many less often than this.
BY_CHANCE = 0.004
# The ties that a sample meets in a layer, where a level counts as its part of the outputs' range.
OFTEN = 0.01


def tossed_at_zero(sums: Sums, dots: Array) -> Array:
    """Where a neuron turns at a sum of 0 whose terms, such as ±0.1, do not cancel exactly."""
    return np.asarray((sums.at(dots) == 0) & (sums.noise > 0) & _turns_at_zero(sums))


def count_ties(layer: Layer, sums: Sums, zero_is_decided: bool, accept_all: bool) -> int:
    """How many sums lie so near a turn that runtimes put them on either side.

    A binary layer may have none. Any other has so many sums and turns that some meet by chance,
    so it is refused only for ties that are both far more than chance makes, and often met.
    """
    beside = np.stack([layer.thresholds.T, layer.thresholds.T + sums.inputs.levels.step])
    # A neuron that seems never to turn may do so at either end.
    dots = np.sort(np.concatenate([*beside.clip(*sums.ends), sums.ends]), axis=0)
    at_zero = tossed_at_zero(sums, dots)
    near_turn = _turns_within(sums, sums.at(dots), _rounding(sums, dots))
    tied = np.where(at_zero, not zero_is_decided, near_turn)
    tied[1:] &= dots[1:] != dots[:-1]
    counts = tied.sum(axis=0)
    if accept_all or not counts.any():
        return int(counts.sum())
    is_binary = sums.is_binary and layer.levels == SIGNS
    if not (
        is_binary or (_are_by_design(counts, sums, beside) and _are_often_met(counts, sums, layer))
    ):
        return int(counts.sum())
    neuron, side = np.argwhere(tied.T)[0]
    others = np.count_nonzero(counts) - 1
    more = f" (and that of {others} more)" if others else ""
    remedy = "give --exact-ties to let exact sums decide"
    raise refusal(
        f"{sums.stage.name}, neuron {neuron}: it turns at a sum of "
        f"{sums.at(dots)[side, neuron]:.6g}, which it can reach, so rounding error in the source "
        f"decides its output{more}",
        f"{remedy}, or {CHOOSE_ZERO}" if at_zero[side, neuron] else remedy,
    )


def _are_by_design(counts: Array, sums: Sums, beside: Array) -> bool:
    """By Chebyshev's bound. A sum beside a turn ties as often as rounding fills their spacing."""
    spacing = np.where(sums.unit, abs(sums.unit), np.inf) * sums.inputs.levels.step
    within = (beside[0] >= sums.ends[0]) & (beside[1] <= sums.ends[1])
    expected = sum(
        ((_rounding(sums, dots) / spacing).clip(max=1) * within).sum() for dots in beside
    )
    excess = counts.sum() - expected
    return bool(excess > 0 and expected / excess**2 < BY_CHANCE)


def _are_often_met(counts: Array, sums: Sums, layer: Layer) -> bool:
    """For random inputs, and as if each tie lay where the sums are densest."""
    squares = np.square(sums.weights, dtype=np.float64).sum(axis=1)
    deviation = np.sqrt(squares * (sums.inputs.levels.count**2 - 1) / 12)
    met = (counts / (np.sqrt(2 * np.pi) * deviation).clip(1)).sum() * sums.stage.positions
    return bool(met / (layer.levels.count - 1) > OFTEN)


def _rounding(sums: Sums, dots: Array) -> Array:
    """How far rounding moves these sums in practice, which is far less than `sums.noise` allows.

    The factors are fitted to PyTorch, onnxruntime and numpy, on 16 to 4,096 terms.
    """
    size, terms = abs(sums.at(dots)), sums.weights.shape[1]
    error = np.where(sums.noise > 0, sums.reach / 4 + 8 * size, 0)
    if not sums.stage.reproducible:
        # A batch norm rounds its mean and its shift, which are of the size of a usual sum. One
        # that turns at exactly 0 has neither.
        constants = np.where(_turns_at_zero(sums), 0, sums.reach / np.sqrt(terms))
        error = error + 2 * (size + constants)
    return np.asarray(error * sums.epsilon + sums.misfit / np.sqrt(terms))


def _turns_at_zero(sums: Sums) -> Array:
    """A sign such as `round(x / 2 + 0.5)` needs a little more than 0 to show it."""
    return _turns_within(sums, 0 * sums.unit, ALIKE * abs(sums.unit))


def _turns_within(sums: Sums, centres: Array, distance: Array) -> Array:
    before, after = (sums.stage.activate(np.atleast_2d(centres + s * distance)) for s in (-1, 1))
    return np.asarray(abs(after - before) > ALIKE * np.maximum(abs(before), abs(after)))
