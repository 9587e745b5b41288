"""Neurons whose output rounding decides, found from the sums on either side of each turn."""

import numpy as np

from xnorforge.model.folding.refusal import CHOOSE_ZERO, refusal
from xnorforge.model.folding.sums import ALIKE, Sums
from xnorforge.model.network import Layer
from xnorforge.model.reading import Array

# Integer inputs make so many sums that rounding reaches some turn in most layers, at a sum that
# hardly any sample has. Only a turn within this part of a step is there by design.
BY_DESIGN = 2.0**-16


def tossed_at_zero(sums: Sums, dots: Array) -> Array:
    """Where a neuron turns at a sum of 0 whose terms, such as ±0.1, do not cancel exactly."""
    return np.asarray((sums.at(dots) == 0) & (sums.noise > 0) & _turns_at_zero(sums))


def require_decided(layer: Layer, sums: Sums, zero_is_decided: bool) -> None:
    """Refuse a layer in which some neuron has a sum that runtimes put on either side."""
    ends = sums.dots(np.array([[0], [sums.steps]]))
    beside = layer.thresholds.T + np.array([[0], [sums.inputs.stride]])
    # A neuron that seems never to turn may do so at either end.
    dots = np.concatenate([beside.clip(*ends), ends])
    at_zero = tossed_at_zero(sums, dots)
    near_turn = _turns_within(sums, sums.at(dots), _rounding(sums, dots))
    undecided = np.where(at_zero, not zero_is_decided, near_turn)
    if not undecided.any():
        return
    neuron, side = np.argwhere(undecided.T)[0]
    others = int(undecided.any(axis=0).sum()) - 1
    more = f" (and that of {others} more)" if others else ""
    remedy = "give --exact-ties to let exact sums decide"
    raise refusal(
        f"{sums.stage.name}, neuron {neuron}: it turns at a sum of "
        f"{sums.at(dots)[side, neuron]:.6g}, which it can reach, so rounding error in the source "
        f"decides its sign{more}",
        f"{remedy}, or {CHOOSE_ZERO}" if at_zero[side, neuron] else remedy,
    )


def _rounding(sums: Sums, dots: Array) -> Array:
    """How far rounding moves these sums in practice, which is far less than `sums.noise` allows.

    The factors are fitted to PyTorch, onnxruntime and numpy, on 16 to 4,096 terms.
    """
    size, terms = abs(sums.at(dots)), sums.signs.shape[1]
    error = np.where(sums.noise > 0, sums.reach / 4 + 8 * size, 0)
    if not sums.stage.reproducible:
        # A batch norm rounds its mean and its shift, which are of the size of a usual sum. One
        # that turns at exactly 0 has neither.
        constants = np.where(_turns_at_zero(sums), 0, sums.reach / np.sqrt(terms))
        error = error + 2 * (size + constants)
    error = error * sums.epsilon
    return error if sums.inputs.stride == 2 else np.minimum(error, BY_DESIGN * abs(sums.unit))


def _turns_at_zero(sums: Sums) -> Array:
    """A sign such as `round(x / 2 + 0.5)` needs a little more than 0 to show it."""
    return _turns_within(sums, 0 * sums.unit, ALIKE * abs(sums.unit))


def _turns_within(sums: Sums, centres: Array, distance: Array) -> Array:
    before, after = (sums.stage.activate(np.atleast_2d(centres + s * distance)) for s in (-1, 1))
    return np.asarray(abs(after - before) > ALIKE * np.maximum(abs(before), abs(after)))
