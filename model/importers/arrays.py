"""Networks given as plain arrays, in Python or in an npz file."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.model import limits
from xnorforge.model.folding.refusal import refusal
from xnorforge.model.folding.source import Source
from xnorforge.model.folding.stage import Chain, Stage, in_turn
from xnorforge.model.importers.decisions import BatchNorm as BatchNorm
from xnorforge.model.importers.decisions import Decision, decision_steps, vector
from xnorforge.model.importers.decisions import Popcount as Popcount
from xnorforge.model.importers.imported import import_source
from xnorforge.model.importers.options import ImportOptions
from xnorforge.model.network import Network
from xnorforge.model.reading import Array, reading

SIGN = (-1, 1)

log = logging.getLogger(__name__)


def from_arrays(
    weights: Sequence[ArrayLike],
    thresholds: Sequence[Decision],
    input_threshold: ArrayLike | BatchNorm | None = 0,
    *,
    biases: Sequence[ArrayLike | None] | None = None,
    input_norm: BatchNorm | None = None,
    levels: Sequence[ArrayLike | None] | None = None,
    input_levels: ArrayLike = SIGN,
    **options: Any,
) -> Network:
    """A network from one matrix of weights for each layer, with a row for each neuron.

    A neuron's sum is its dot product plus any bias. It fires when that is above its threshold, or
    as its `BatchNorm` or `Popcount` says. The last layer's scores are `sum - threshold` or the
    batch norm's output. The inputs pass through any `input_norm`, and then `input_threshold`
    makes them signs in the same way; with None the first layer takes them as numbers.

    A layer with `levels` gives one of those in place of a sign. With a row of thresholds for each
    neuron, that is level k when its sum is above k of them. Otherwise it is the level nearest to
    its score, or with only two levels the higher when it fires. `input_levels` does the same for
    the inputs.

    `options` are those of `load_model`.
    """
    settings = ImportOptions(**options)
    with reading("from_arrays", "arrays of numbers"):
        bits = settings.head == "bits"
        prelude = _Prelude(input_norm, input_threshold, input_levels)
        source = _source(weights, thresholds, biases, levels, prelude, bits)
        return import_source(source, settings, scale_is_known=True).network


def npz_source(arrays: Mapping[str, Array], bits: bool) -> Source:
    depth = sum(f"weights{index}" in arrays for index in range(len(arrays)))
    needed = [f"{part}{index}" for part in ("weights", "thresholds") for index in range(depth)]
    levels = [f"levels{index}" for index in range(depth)]
    optional = {"input_threshold", "input_levels", f"thresholds{depth - 1}", *levels}
    if not depth or (set(needed) ^ set(arrays)) - optional:
        raise refusal(
            f"it holds {list(arrays)[:12]}, but a model needs weights0, thresholds0, weights1, ... "
            "and may have levels0, ..., input_threshold and input_levels",
            "name its arrays so, or give them to from_arrays",
        )
    thresholds = [arrays.get(name) for name in needed[depth:]]
    weights = [arrays[name] for name in needed[:depth]]
    prelude = _Prelude(None, arrays.get("input_threshold"), arrays.get("input_levels", SIGN))
    return _source(weights, thresholds, None, list(map(arrays.get, levels)), prelude, bits)


class _Prelude(NamedTuple):
    norm: BatchNorm | None
    threshold: ArrayLike | BatchNorm | None
    levels: ArrayLike

    def chain(self, features: int) -> Chain:
        steps = [] if self.norm is None else decision_steps("the input", self.norm, features, None)
        if self.threshold is not None:
            steps += decision_steps("the input", self.threshold, features, self.levels)
        elif self.levels is not SIGN:
            raise refusal("input_levels needs an input_threshold", "give 0 to round to the nearest")
        return in_turn(steps)


def _source(
    weights: Sequence[ArrayLike],
    thresholds: Sequence[Decision],
    biases: Sequence[ArrayLike | None] | None,
    levels: Sequence[ArrayLike | None] | None,
    prelude: _Prelude,
    bits: bool,
) -> Source:
    biases = [None] * len(weights) if biases is None else biases
    levels = [None] * len(weights) if levels is None else levels
    for what, entries in (("thresholds", thresholds), ("biases", biases), ("levels", levels)):
        if len(entries) != len(weights) or not len(weights):
            raise refusal(
                f"{len(weights)} layers of weights have {len(entries)} of {what}",
                "give an entry for each layer, or None where it has none",
            )
    matrices = [np.asarray(matrix) for matrix in weights]
    limits.require_layers_within([matrix.shape for matrix in matrices])
    stages, reads = [], () if prelude.threshold is None else prelude.levels
    for index, (matrix, gives) in enumerate(zip(matrices, levels, strict=True)):
        if gives is None and (bits or index < len(matrices) - 1):
            gives = SIGN
        if isinstance(thresholds[index], Popcount) and not np.array_equal(reads, SIGN):
            raise refusal(
                f"layer {index} counts matches, which needs signs as inputs",
                "give input_threshold, and no levels before it",
            )
        stages.append(_stage(f"layer {index}", matrix, biases[index], thresholds[index], gives))
        reads = () if gives is None else gives
    features = stages[0].weights.shape[1]
    float64 = np.dtype(np.float64)
    return Source((features,), prelude.chain(features), tuple(stages), input_type=float64)


def _stage(
    name: str, matrix: Array, bias: ArrayLike | None, decision: Decision, levels: ArrayLike | None
) -> Stage:
    counts = isinstance(decision, Popcount)
    if matrix.ndim != 2 or not matrix.size or matrix.dtype.kind not in ("biuf" if counts else "if"):
        raise refusal(
            f"{name}: weights are a matrix of signed numbers, not {matrix.dtype}{matrix.shape}",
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
    elif weights.min() == 0 and np.isin(weights, (0, 1)).all():
        log.warning("%s has weights of 0 and 1; if 0 stands for -1, give their signs", name)
    if bias is not None:
        steps.append(partial(np.add, vector(name, bias, neurons, "biases")))
    return Stage(name, weights, in_turn(steps + decision_steps(name, decision, neurons, levels)))
