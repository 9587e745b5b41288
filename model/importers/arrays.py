"""Networks given as plain arrays, in Python or in an npz file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.model import limits
from xnorforge.model.folding.refusal import CHECK_TRAINING, refusal
from xnorforge.model.folding.source import Chain, Source, Stage, in_turn
from xnorforge.model.importers.imported import import_source
from xnorforge.model.importers.options import ImportOptions
from xnorforge.model.network import Network
from xnorforge.model.reading import Array, reading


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


def from_arrays(
    weights: Sequence[ArrayLike],
    thresholds: Sequence[Decision],
    input_threshold: ArrayLike | BatchNorm | None = 0,
    *,
    biases: Sequence[ArrayLike | None] | None = None,
    input_norm: BatchNorm | None = None,
    **options: Any,
) -> Network:
    """A network from one matrix of ±1 weights for each layer, with a row for each neuron.

    A neuron's sum is its dot product plus any bias. It fires when that is above its threshold, or
    as its `BatchNorm` or `Popcount` says. The last layer's scores are `sum - threshold` or the
    batch norm's output. The inputs pass through any `input_norm`, and then `input_threshold`
    makes them signs in the same way; with None the first layer takes them as numbers.
    `options` are those of `load_model`.
    """
    settings = ImportOptions(**options)
    with reading("from_arrays", "arrays of numbers"):
        bits = settings.head == "bits"
        source = array_source(weights, thresholds, input_threshold, bits, biases, input_norm)
        return import_source(source, settings, scale_is_known=True).network


def npz_source(arrays: Mapping[str, Array], bits: bool) -> Source:
    depth = sum(f"weights{index}" in arrays for index in range(len(arrays)))
    needed = [f"{part}{index}" for part in ("weights", "thresholds") for index in range(depth)]
    optional = {"input_threshold", f"thresholds{depth - 1}"}
    if not depth or (set(needed) ^ set(arrays)) - optional:
        raise refusal(
            f"it holds {list(arrays)[:12]}, but a model needs weights0, thresholds0, weights1, ... "
            "and may have input_threshold",
            "name its arrays so, or give them to from_arrays",
        )
    layers = [arrays.get(name) for name in needed]
    weights = [arrays[name] for name in needed[:depth]]
    return array_source(weights, layers[depth:], arrays.get("input_threshold"), bits)


def array_source(
    weights: Sequence[ArrayLike],
    thresholds: Sequence[Decision],
    input_threshold: ArrayLike | BatchNorm | None,
    bits: bool,
    biases: Sequence[ArrayLike | None] | None = None,
    input_norm: BatchNorm | None = None,
) -> Source:
    biases = [None] * len(weights) if biases is None else biases
    for what, entries in (("thresholds", thresholds), ("biases", biases)):
        if len(entries) != len(weights) or not len(weights):
            raise refusal(
                f"{len(weights)} layers of weights have {len(entries)} of {what}",
                "give an entry for each layer, or None where it has none",
            )
    matrices = [np.asarray(matrix) for matrix in weights]
    limits.require_layers_within([matrix.shape for matrix in matrices])
    if input_threshold is None and isinstance(thresholds[0], Popcount):
        raise refusal("layer 0 counts matches, which needs signs as inputs", "give input_threshold")
    stages = tuple(
        _stage(f"layer {index}", *parts, signed=bits or index < len(weights) - 1)
        for index, parts in enumerate(zip(matrices, biases, thresholds, strict=True))
    )
    features = stages[0].weights.shape[1]
    steps = [] if input_norm is None else _steps("the input", input_norm, features, signed=False)
    if input_threshold is not None:
        steps += _steps("the input", input_threshold, features, signed=True)
    return Source((features,), in_turn(steps), stages, input_type=np.dtype(np.float64))


def _stage(
    name: str, matrix: Array, bias: ArrayLike | None, decision: Decision, signed: bool
) -> Stage:
    counts = isinstance(decision, Popcount)
    if matrix.ndim != 2 or not matrix.size or matrix.dtype.kind not in ("biuf" if counts else "if"):
        raise refusal(
            f"{name}: weights are a matrix of ±1, not {matrix.dtype}{matrix.shape}",
            "give a row for each neuron, and turn bits into signs with np.where(bits, 1, -1)",
        )
    weights, (neurons, inputs) = matrix.astype(float), matrix.shape
    steps: list[Chain] = []
    if counts:
        if weights.min() >= 0:
            weights = 2 * weights - 1
        if not (abs(weights) == 1).all():
            raise refusal(
                f"{name} counts matches, so its weights are ±1 or bits", "give their signs"
            )
        steps.append(lambda dots: (dots + inputs) / 2)
    if bias is not None:
        steps.append(partial(np.add, _vector(name, bias, neurons, "biases")))
    return Stage(name, weights, in_turn(steps + _steps(name, decision, neurons, signed)))


def _steps(name: str, decision: Decision, width: int, signed: bool) -> list[Chain]:
    """A score for each sum and, if `signed`, its sign."""
    steps: list[Chain] = []
    if isinstance(decision, BatchNorm):
        parts = (decision.gamma, decision.beta, decision.mean, decision.variance)
        gamma, beta, mean, variance = (_vector(name, p, width, "batch-norm values") for p in parts)
        if not (variance + decision.epsilon > 0).all():
            raise refusal(f"{name}: each variance plus epsilon must be above 0", CHECK_TRAINING)
        spread = np.sqrt(variance + decision.epsilon)
        steps.append(lambda x: gamma * (x - mean) / spread + beta)
    else:
        given = decision.at_least if isinstance(decision, Popcount) else decision
        limit = _vector(name, 0 if given is None else given, width, "thresholds")
        steps.append(lambda x: x - limit)
    fires = np.greater_equal if isinstance(decision, BatchNorm | Popcount) else np.greater
    return [*steps, lambda x: np.where(fires(x, 0), 1.0, -1.0)] if signed else steps


def _vector(name: str, values: ArrayLike, width: int, what: str) -> Array:
    array = np.asarray(values)
    if array.size not in (1, width) or array.dtype.kind not in "iuf":
        raise refusal(
            f"{name} needs {width} {what}, not {array.dtype}{array.shape}",
            "give that many numbers, or one for all",
        )
    if np.isnan(array).any():
        raise refusal(f"{name} has NaN among its {what}", CHECK_TRAINING)
    return array.astype(np.float64).ravel()
