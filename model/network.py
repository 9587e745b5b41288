"""`Network`: what to compute. An encoder, layers of integer weights with thresholds, and a head."""

import math
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.inputs import Column, TrainingRange
from xnorforge.model.levels import SIGNS as SIGNS
from xnorforge.model.levels import Levels as Levels
from xnorforge.model.words import text_array

Weights = NDArray[np.signedinteger[Any]]
Integers = NDArray[np.int64]
Reals = NDArray[np.float64]


def _require(rule: object, message: str) -> None:
    if not rule:
        raise InputError(f"invalid network: {message}; correct its arrays, or convert it again")


def _require_matrix(matrix: NDArray[Any], what: str) -> None:
    _require(matrix.ndim == 2 and matrix.size, f"{what} must be a matrix, not {matrix.shape}")
    limits.require_within(max(matrix.shape), limits.WIDTH, f"the width of {what}")


def narrowed(weights: Weights) -> Weights:
    """The weights in the narrowest type that holds their negatives too."""
    _require_matrix(weights, "the weights")
    _require(weights.dtype.kind == "i", f"weights must be signed integers, not {weights.dtype}")
    largest = max(int(weights.max()), -int(weights.min()))
    _require(largest < 1 << limits.SCORE_BITS, "the weights overflow 48 bits")
    return weights.astype(np.min_scalar_type(-largest - 1), copy=False)


def largest_sums(weights: Weights, inputs: Levels) -> Reals:
    """A bound on the size of each neuron's dot product."""
    return np.asarray(abs(weights).sum(axis=1, dtype=np.float64) * inputs.largest)


def _require_vector(vector: NDArray[Any], length: int, what: str, whole: bool = False) -> None:
    _require(vector.shape == (length,), f"{length} {what} are needed, not {vector.shape}")
    _require(vector.dtype.kind in ("i" if whole else "if"), f"{what} cannot be {vector.dtype}")
    _require(np.isfinite(vector).all(), f"{what} must be finite")


def _require_cuts(cuts: Reals) -> None:
    _require_matrix(cuts, "the cuts")
    _require(cuts.dtype.kind in "if" and not np.isnan(cuts).any(), "cuts must be numbers")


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
            _require(self.zero_until.shape == self.cuts.shape, "zero_until must match the cuts")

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
class IntegerEncoder:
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
        _require(sound, f"inputs have 1 to {limits.INPUT_BITS} bits, not {self.bits}")
        _require(self.rounding in ("model", "approximate", "exact"), "unknown rounding")
        _require_vector(self.step, self.step.size, "steps")
        _require_vector(self.origin, self.step.size, "origins")
        _require(self.step.size and self.step.all(), "a step cannot be 0")
        if self.cuts is not None:
            _require_cuts(self.cuts)
            _require(len(self.cuts) in (1, self.features), "each feature needs a row of cuts")
            _require(self.cuts.shape[1] < 1 << self.bits, f"too many cuts for {self.bits} bits")
            _require((self.cuts[:, 1:] >= self.cuts[:, :-1]).all(), "cuts must be sorted")

    @property
    def features(self) -> int:
        return len(self.step)

    @property
    def width(self) -> int:
        return self.features

    @property
    def lowest(self) -> int:
        return -(1 << (self.bits - 1)) if self.signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + (1 << self.bits) - 1

    @property
    def levels(self) -> Levels:
        return Levels(self.lowest, 1, 1 << self.bits)


@dataclass(frozen=True, eq=False)
class Layer:
    """Neuron n gives level k of `levels` when `weights[n] @ x` is above k of `thresholds[n]`.

    x holds the levels of the layer before. Each row of thresholds ascends, and may repeat.
    """

    weights: Weights
    thresholds: Integers
    levels: Levels = SIGNS

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", narrowed(self.weights))
        limits.require_within(self.levels.count, limits.LEVELS, "the number of a layer's levels")
        given, shape = self.thresholds, (len(self.weights), self.levels.count - 1)
        _require(given.shape == shape, f"thresholds of shape {shape} are needed, not {given.shape}")
        _require(given.dtype.kind == "i", f"thresholds cannot be {given.dtype}")
        _require((given[:, 1:] >= given[:, :-1]).all(), "each neuron's thresholds must ascend")
        object.__setattr__(self, "thresholds", given.astype(np.int64, copy=False))


@dataclass(frozen=True, eq=False)
class BitsHead:
    """The answer is the last layer's two levels, as 0 and 1. A lone output may name the two."""

    names: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class ClassHead:
    """The answer is the first index of the largest `scales * (weights @ x) + offsets`.

    `score_scales` and `score_offsets`, if known, give the source's own scores in the same way.
    """

    weights: Weights
    scales: Integers
    offsets: Integers
    names: tuple[str, ...] = ()
    score_scales: Reals | None = None
    score_offsets: Reals | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", narrowed(self.weights))
        _require_vector(self.scales, len(self.weights), "class scales", whole=True)
        _require_vector(self.offsets, len(self.weights), "class offsets", whole=True)
        for vector in (self.score_scales, self.score_offsets):
            if vector is not None:
                _require_vector(vector, len(self.weights), "score scales and offsets")


@dataclass(frozen=True, eq=False)
class ValueHead:
    """The hardware gives the integers `weights @ x`; the answer is `scales * those + offsets`."""

    weights: Integers
    scales: Reals
    offsets: Reals
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _require_matrix(self.weights, "the output weights")
        _require(self.weights.dtype.kind == "i", "output weights must be integers")
        _require_vector(self.scales, len(self.weights), "output scales")
        _require_vector(self.offsets, len(self.weights), "output offsets")


Encoder = CutEncoder | IntegerEncoder
Head = BitsHead | ClassHead | ValueHead


@dataclass(frozen=True, eq=False)
class Network:
    """The encoder sees `data * input_scale + input_offset`. A scale of None is unknown.

    `input_shape` is the shape of one sample as the source declared it, if it did. `columns` and
    `training_range` describe the data that it was made from, where that is known. With
    `any_range`, data is never refused for lying in another range.
    """

    encoder: Encoder
    layers: tuple[Layer, ...]
    head: Head
    input_scale: Fraction | None = Fraction(1)
    input_offset: Fraction = Fraction(0)
    input_shape: tuple[int, ...] = ()
    columns: tuple[Column, ...] = ()
    training_range: TrainingRange | None = None
    any_range: bool = False

    def __post_init__(self) -> None:
        head, widths, matrices = self.head, self.widths, self.matrices
        _require(matrices, "it has no layers")
        limits.require_within(len(matrices), limits.DEPTH, "the number of layers")
        for index, matrix in enumerate(matrices):
            takes, gets = matrix.shape[1], widths[index]
            _require(takes == gets, f"layer {index} takes {takes} inputs but gets {gets}")
        limits.require_within(self.synapses, limits.SYNAPSES, "the number of synapses")
        _require(self.input_scale != 0, "the input scale cannot be 0")
        for ratio in (self.input_scale or Fraction(1), self.input_offset):
            longest = max(part.bit_length() for part in ratio.as_integer_ratio())
            _require(longest < 512, "the input scale or offset is too large or too small")
        if self.input_shape:
            _require(math.prod(self.input_shape) == self.encoder.features, "wrong input shape")
        if self.columns:
            features = sum(column.features for column in self.columns)
            _require(features == self.encoder.features, "the columns do not match the encoder")
        if known := self.training_range:
            for ends in (known.low, known.high):
                _require_vector(ends, self.encoder.features, "ends of the training range")
        if names := self.class_names:
            classes = 2 if widths[-1] == 1 and not isinstance(head, ClassHead) else widths[-1]
            _require(len(names) == classes, f"{len(names)} class names for {classes} classes")
            _require(all(isinstance(name, str) for name in names), "class names must be text")
            _require(len(set(names)) == classes, "two classes have the same name")
        if isinstance(head, BitsHead):
            _require(self.layers[-1].levels.count == 2, "bits need a last layer of two levels")
        reach = list(map(largest_sums, matrices, self.input_levels))
        if isinstance(head, ClassHead):
            reach.append(reach[-1] * abs(head.scales.astype(float)) + abs(head.offsets * 1.0))
        _require(max(map(np.max, reach)) < 2.0**limits.SCORE_BITS, "scores overflow 48 bits")

    def __repr__(self) -> str:
        encoder = self.encoder
        if isinstance(encoder, CutEncoder):
            codes = f"{encoder.cuts.shape[1]}-cut"
        else:
            codes = f"{encoder.bits}-bit"
        answers = {BitsHead: "bits", ClassHead: "a class", ValueHead: "values"}[type(self.head)]
        shape = "-".join(map(str, self.widths))
        return f"<Network {shape}: {encoder.features} {codes} features to {answers}>"

    @property
    def matrices(self) -> tuple[Weights, ...]:
        """The weights of each layer, then the head's if it has any."""
        hidden = tuple(layer.weights for layer in self.layers)
        return hidden if isinstance(self.head, BitsHead) else (*hidden, self.head.weights)

    @property
    def input_levels(self) -> tuple[Levels, ...]:
        """What each of the `matrices` reads."""
        levels = (self.encoder.levels, *(layer.levels for layer in self.layers))
        return levels[: len(self.matrices)]

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.head.names

    @property
    def labels(self) -> NDArray[Any]:
        """Each class's own label: `network.labels[answers]`. Labels that were numbers still are."""
        names = self.class_names
        if not names:
            return np.arange(self.widths[-1] if isinstance(self.head, ClassHead) else 2)
        for kind in (int, float):
            with suppress(ValueError):
                if tuple(str(kind(name)) for name in names) == names:
                    return np.array([kind(name) for name in names])
        return text_array(names)

    @property
    def widths(self) -> tuple[int, ...]:
        """The encoder's width, then each layer's, then the head's if it has weights."""
        return (self.encoder.width, *map(len, self.matrices))

    @property
    def synapses(self) -> int:
        return sum(a * b for a, b in pairwise(self.widths))
