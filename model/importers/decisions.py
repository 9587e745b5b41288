"""What follows a layer's sums, for networks given as plain arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.model import limits
from xnorforge.model.folding.multiples import ALIKE, snapped
from xnorforge.model.folding.refusal import CHECK_TRAINING, refusal
from xnorforge.model.folding.stage import Chain
from xnorforge.model.reading import Array


@dataclass(frozen=True, eq=False)
class BatchNorm:
    """`gamma * (sum - mean) / sqrt(variance + epsilon) + beta`. A neuron fires at 0 and above."""

    gamma: ArrayLike
    beta: ArrayLike
    mean: ArrayLike
    variance: ArrayLike
    epsilon: float = 1e-5


@dataclass(frozen=True, eq=False)
class Popcount:
    """Thresholds on the number of inputs that match their weights, which may be bits, 0 for -1.

    A neuron fires when its count is `at_least` this.
    """

    at_least: ArrayLike


Decision = ArrayLike | BatchNorm | Popcount | None


def decision_steps(
    name: str, decision: Decision, width: int, levels: ArrayLike | None
) -> list[Chain]:
    """From sums to one of `levels`, or to scores if there are none."""
    values = None if levels is None else _even_levels(name, levels)
    counts = isinstance(decision, Popcount)
    given = decision.at_least if isinstance(decision, Popcount) else decision
    passes = np.greater_equal if counts or isinstance(decision, BatchNorm) else np.greater
    if isinstance(given, BatchNorm):
        score = _batch_norm(name, given, width)
    elif values is not None and _has_rows(np.asarray(given), width, len(values)):
        return [_staircase(name, np.asarray(given), width, values, passes)]
    else:
        limit = vector(name, 0 if given is None else given, width, "thresholds")

        def score(x: Array) -> Array:
            return np.asarray(x - limit)

    if values is None:
        return [score]
    if len(values) == 2:
        return [score, lambda x: np.where(passes(x, 0), values[1], values[0])]
    return [score, _nearest(values)]


def _has_rows(thresholds: Array, width: int, levels: int) -> bool:
    """A sign's one threshold for each neuron may come in any shape, such as an image's."""
    is_matrix = thresholds.ndim == 2 and thresholds.shape[1] > 1
    return is_matrix and (levels > 2 or thresholds.size != width)


def _batch_norm(name: str, norm: BatchNorm, width: int) -> Chain:
    parts = (norm.gamma, norm.beta, norm.mean, norm.variance)
    gamma, beta, mean, variance = (vector(name, p, width, "batch-norm values") for p in parts)
    if not (variance + norm.epsilon > 0).all():
        raise refusal(f"{name}: each variance plus epsilon must be above 0", CHECK_TRAINING)
    spread = np.sqrt(variance + norm.epsilon)
    return lambda x: gamma * (x - mean) / spread + beta


def _staircase(name: str, thresholds: Array, width: int, levels: Array, passes: np.ufunc) -> Chain:
    if thresholds.shape[1] != len(levels) - 1:
        raise refusal(
            f"{name} has {thresholds.shape[1]} thresholds a neuron, and {len(levels)} levels",
            "give its levels, which are one more: [-1, 0, 1] or [0, 1, 2, 3], say; and a row of "
            "thresholds for each neuron",
        )
    columns = [vector(name, column, width, "rows of thresholds") for column in thresholds.T]
    if (falls := (thresholds[:, 1:] < thresholds[:, :-1]).any(axis=1)).any():
        raise refusal(
            f"{name}: row {falls.argmax()} of its thresholds does not ascend",
            "sort each row. If a neuron's level falls as its sum rises, first negate its weights "
            "and its thresholds",
        )

    def step(x: Array) -> Array:
        passed = np.zeros(x.shape, np.uint8)
        for column in columns:
            passed += passes(x, column).view(np.uint8)
        return np.asarray(levels[passed])

    return step


def _nearest(levels: Array) -> Chain:
    """A half goes to the even multiple of the step, as in `clip(round(x / step))`."""
    step = (levels[-1] - levels[0]) / (len(levels) - 1)
    first = snapped(levels[0] / step, levels[0] / step)
    whole = np.floor(first)

    def nearest(x: Array) -> Array:
        index = np.rint(x / step - (first - whole)) - whole
        return np.asarray(step * (first + index.clip(0, len(levels) - 1)))

    return nearest


def _even_levels(name: str, levels: ArrayLike) -> Array:
    given = np.asarray(levels)
    is_list = given.ndim == 1 and 2 <= len(given) <= limits.LEVELS and given.dtype.kind in "biuf"
    if is_list and np.isfinite(given).all() and given[0] < given[-1]:
        even = np.linspace(float(given[0]), float(given[-1]), len(given))
        if (abs(given - even) <= ALIKE * abs(even).max()).all():
            return even
    raise refusal(
        f"{name}: its levels must be 2 to {limits.LEVELS} numbers that rise in equal steps",
        "list the values that a neuron can give, such as [-1, 0, 1]",
    )


def vector(name: str, values: ArrayLike, width: int, what: str) -> Array:
    array = np.asarray(values)
    if array.size not in (1, width) or array.dtype.kind not in "iuf":
        raise refusal(
            f"{name} needs {width} {what}, not {array.dtype}{array.shape}",
            "give that many numbers, or one for all",
        )
    if np.isnan(array).any():
        raise refusal(f"{name} has NaN among its {what}", CHECK_TRAINING)
    return array.astype(np.float64).ravel()
