"""Layers of weights given as plain arrays, with a matrix or a convolution for each."""

import logging
import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.model import limits
from xnorforge.model.folding.refusal import at, refusal
from xnorforge.model.folding.source import Source
from xnorforge.model.folding.stage import Chain, Stage, in_turn
from xnorforge.model.importers.convolution import Convolution
from xnorforge.model.importers.decisions import (
    BatchNorm,
    Decision,
    Popcount,
    decision_steps,
    vector,
)
from xnorforge.model.importers.flow import Flow, combine
from xnorforge.model.importers.stages import Stages
from xnorforge.model.reading import Array

SIGN = (-1, 1)

log = logging.getLogger(__name__)


class Inputs(NamedTuple):
    """What `from_arrays` is told of the samples."""

    norm: BatchNorm | None
    threshold: ArrayLike | BatchNorm | None
    levels: ArrayLike
    shape: ArrayLike | None
    channels_last: bool

    def sample_shape(self, first: Array) -> tuple[int, ...]:
        """`first` holds the weights of the first layer."""
        if self.shape is None and first.ndim == 2:
            return first.shape[1:]
        shape = np.ravel(0 if self.shape is None else self.shape)
        if shape.dtype.kind not in "iu" or shape.min(initial=1) < 1 or len(shape) < first.ndim - 1:
            raise refusal(
                f"layer 0 has weights of shape {first.shape}, and input_shape is {self.shape}",
                "give the shape of one sample as input_shape, such as (3, 32, 32)",
            )
        limits.require_within(math.prod(shape.tolist()), limits.WIDTH, "the number of inputs")
        return tuple(shape.tolist())

    def chain(self, channels: int) -> Chain:
        """For rows of features, or of one pixel's channels."""
        steps = [] if self.norm is None else decision_steps("the input", self.norm, channels, None)
        if self.threshold is not None:
            steps += decision_steps("the input", self.threshold, channels, self.levels)
        elif self.levels is not SIGN:
            raise refusal("input_levels needs an input_threshold", "give 0 to round to the nearest")

        def chain(x: Array) -> Array:
            planes = x.reshape(-1, channels, 1 if self.channels_last else x.shape[-1] // channels)
            return in_turn(steps)(planes.swapaxes(1, 2)).swapaxes(1, 2).reshape(x.shape)

        return chain


class Given(NamedTuple):
    """One layer's arrays."""

    weights: ArrayLike | Convolution
    decision: Decision
    bias: ArrayLike | None
    levels: ArrayLike | None


def weighted_source(layers: Sequence[Given], inputs: Inputs, bits: bool, first: int = 0) -> Source:
    """The layers are numbered from `first`. With `bits`, the last one has an activation too."""
    weights, thresholds, biases, levels = zip(*layers, strict=True)
    names = [f"layer {number}" for number in range(first, first + len(layers))]
    given = [np.asarray(w.weights if isinstance(w, Convolution) else w) for w in weights]
    limits.require_layers_within([array.shape for array in given])
    arrays = list(map(_float_weights, names, given, thresholds))
    shape, channel_axis = inputs.sample_shape(arrays[0]), -1 if inputs.channels_last else 1
    found = Stages((1, *shape), 1, np.dtype(np.float64))
    channels = found.start.places.shape[channel_axis] if arrays[0].ndim > 2 else math.prod(shape)
    x = combine(inputs.chain(channels), [found.start])
    reads = () if inputs.threshold is None else inputs.levels
    for index, (layer, array, gives) in enumerate(zip(weights, arrays, levels, strict=True)):
        name, decision = names[index], thresholds[index]
        if array.ndim > 2 and not isinstance(layer, Convolution):
            layer = Convolution(array)
        if gives is None and (bits or index < len(arrays) - 1):
            gives = SIGN
        chain, stage = _chain(name, array, biases[index], decision, gives), len(found.stages)
        reads_before, reads = reads, () if gives is None else gives
        if isinstance(layer, Convolution):
            with at(name):
                x = layer.follow(found, name, x.with_axis(channel_axis, -1), array, chain)
            x = x.with_axis(-1, channel_axis)
            reads = () if layer.global_pool in ("sum", "mean") else reads
        else:
            x = combine(chain, [_multiply(found, name, x, array)])
        if isinstance(decision, Popcount):
            _require_signs(found.stages[stage], reads_before)
    found.finish(x)
    return found.source(shape)


def _float_weights(name: str, array: Array, decision: Decision) -> Array:
    counts = isinstance(decision, Popcount)
    kinds = "biuf" if counts else "if"
    if not (2 <= array.ndim <= 4 and array.size and array.dtype.kind in kinds):
        raise refusal(
            f"{name}: weights are a matrix of signed numbers, or a convolution's kernels, not "
            f"{array.dtype}{array.shape}",
            "give a row for each neuron, and turn bits into signs with np.where(bits, 1, -1)",
        )
    weights = array.astype(float)
    if counts:
        if weights.min() >= 0:
            weights = 2 * weights - 1
        if not (abs(weights) == 1).all():
            raise refusal(
                f"{name} counts matches, so its weights are ±1 or bits", "give their signs"
            )
    elif weights.min() == 0 and np.isin(weights, (0, 1)).all():
        log.warning("%s has weights of 0 and 1; if 0 stands for -1, give their signs", name)
    return weights


def _chain(
    name: str, weights: Array, bias: ArrayLike | None, decision: Decision, levels: ArrayLike | None
) -> Chain:
    steps: list[Chain] = []
    if isinstance(decision, Popcount):
        steps.append(lambda dots: (dots + weights[0].size) / 2)
    if bias is not None:
        steps.append(partial(np.add, vector(name, bias, len(weights), "biases")))
    return in_turn(steps + decision_steps(name, decision, len(weights), levels))


def _multiply(found: Stages, name: str, x: Flow, weights: Array) -> Flow:
    if weights.shape[1] != x.places.size:
        raise refusal(
            f"{name} takes {weights.shape[1]} inputs but gets {x.places.size}",
            "give its weights a row for each neuron and a column for each input"
            + ", and state every pool, stride and padding before it" * (x.places.ndim > 2),
        )
    return found.multiply(name, x.moved(x.places.reshape(1, -1)), weights)


def _require_signs(stage: Stage, reads: ArrayLike) -> None:
    pads_signs = stage.padding is None or np.isin(stage.padding, SIGN).all()
    if not (np.array_equal(reads, SIGN) and pads_signs):
        raise refusal(
            f"{stage.name} counts matches, which needs signs as inputs",
            "give input_threshold, no levels before it, and a pad_value of 1 or -1 if it pads",
        )
