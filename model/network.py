"""`Network`: what to compute. An encoder, layers of integer weights or of tables, and a head."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from operator import index
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.encoders import CutEncoder as CutEncoder
from xnorforge.model.encoders import Encoder as Encoder
from xnorforge.model.encoders import IntegerEncoder as IntegerEncoder
from xnorforge.model.inputs import Column, TrainingRange
from xnorforge.model.layer import Layer as Layer
from xnorforge.model.layer import largest_sums as largest_sums
from xnorforge.model.layer import narrowed as narrowed
from xnorforge.model.levels import SIGNS as SIGNS
from xnorforge.model.levels import Levels as Levels
from xnorforge.model.table import Table as Table
from xnorforge.model.validity import Integers as Integers
from xnorforge.model.validity import Reals as Reals
from xnorforge.model.validity import Weights as Weights
from xnorforge.model.validity import require, require_matrix, require_vector
from xnorforge.model.windows import Image, Window
from xnorforge.model.words import text_array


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
        require_vector(self.scales, len(self.weights), "class scales", whole=True)
        require_vector(self.offsets, len(self.weights), "class offsets", whole=True)
        # A scale times a weight would overflow a narrower type.
        object.__setattr__(self, "scales", self.scales.astype(np.int64, copy=False))
        for vector in (self.score_scales, self.score_offsets):
            if vector is not None:
                require_vector(vector, len(self.weights), "score scales and offsets")


@dataclass(frozen=True, eq=False)
class ValueHead:
    """The hardware gives the integers `weights @ x`; the answer is `scales * those + offsets`."""

    weights: Integers
    scales: Reals
    offsets: Reals
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require_matrix(self.weights, "the output weights")
        require(self.weights.dtype.kind == "i", "output weights must be integers")
        object.__setattr__(self, "weights", self.weights.astype(np.int64, copy=False))
        require_vector(self.scales, len(self.weights), "output scales")
        require_vector(self.offsets, len(self.weights), "output offsets")


Head = BitsHead | ClassHead | ValueHead


@dataclass(frozen=True, eq=False)
class Network:
    """The encoder sees `data * input_scale + input_offset`. A scale of None is unknown.

    `input_shape` is the shape of one sample as the source declared it, if it did. `columns` and
    `training_range` describe the data that it was made from, where that is known. With
    `any_range`, data is never refused for lying in another range.

    A network with convolutions reads its codes as an `image`. If its features come
    `channels_first`, the encoder takes them so, and its codes are then put in raster order.
    """

    encoder: Encoder
    layers: tuple[Layer | Table, ...]
    head: Head
    input_scale: Fraction | None = Fraction(1)
    input_offset: Fraction = Fraction(0)
    input_shape: tuple[int, ...] = ()
    columns: tuple[Column, ...] = ()
    training_range: TrainingRange | None = None
    any_range: bool = False
    image: Image | None = None
    channels_first: bool = False

    def __post_init__(self) -> None:
        if self.image is not None:
            object.__setattr__(self, "image", Image(*map(index, self.image)))
            require(min(self.image) >= 1, f"an image cannot be {self.image}")
        head, matrices, widths = self.head, self.matrices, self.widths
        require(self.depth, "it has no layers")
        limits.require_within(self.depth, limits.DEPTH, "the number of layers")
        self._require_matching_shapes()
        weights = sum(matrix.size for matrix in matrices.values())
        limits.require_within(weights, limits.SYNAPSES, "the number of synapses")
        limits.require_within(self.synapses, limits.PRODUCTS, "the number of products in a sample")
        require(self.input_scale != 0, "the input scale cannot be 0")
        for ratio in (self.input_scale or Fraction(1), self.input_offset):
            longest = max(part.bit_length() for part in ratio.as_integer_ratio())
            require(longest < 512, "the input scale or offset is too large or too small")
        if self.input_shape:
            require(math.prod(self.input_shape) == self.encoder.features, "wrong input shape")
        if self.columns:
            features = sum(column.features for column in self.columns)
            require(features == self.encoder.features, "the columns do not match the encoder")
        if known := self.training_range:
            for ends in (known.low, known.high):
                require_vector(ends, self.encoder.features, "ends of the training range")
        if names := self.class_names:
            classes = 2 if widths[-1] == 1 and not isinstance(head, ClassHead) else widths[-1]
            require(len(names) == classes, f"{len(names)} class names for {classes} classes")
            require(all(isinstance(name, str) for name in names), "class names must be text")
            require(len(set(names)) == classes, "two classes have the same name")
        if isinstance(head, BitsHead):
            require(self.layers[-1].levels.count == 2, "bits need a last layer of two levels")
        reach = [largest_sums(matrix, self.input_levels[n]) for n, matrix in matrices.items()]
        reach += [
            abs(each.weights).sum(axis=1) * abs(1.0 * each.fill) for each in self.convolutions
        ]
        if isinstance(head, ClassHead):
            dots = reach[len(matrices) - 1]
            reach.append(dots * abs(head.scales.astype(float)) + abs(head.offsets * 1.0))
        largest = max(map(np.max, reach), default=0)
        require(largest < 2.0**limits.SCORE_BITS, "scores overflow 48 bits")

    def _require_matching_shapes(self) -> None:
        convolves = [window is not None for window in self.windows]
        require(convolves[0] == (self.image is not None), "an image is for a first convolution")
        require(self.channels_first in (False, True), "channels_first must be true or false")
        require(self.image or not self.channels_first, "only an image has channels")
        require(not convolves[-1], "the last layer cannot be a convolution")
        require(convolves == sorted(convolves, reverse=True), "convolutions must come first")
        require(self.widths[0] == self.encoder.width, "the image does not match the encoder")
        if self.image:
            require(self.encoder.features % self.image.pixels == 0, "a feature is in two pixels")
        for number, matrix in self.matrices.items():
            window, image = self.windows[number], self.images[number]
            takes, gets = matrix.shape[1], window.taps * image.channels if window else image.size
            require(takes == gets, f"layer {number} takes {takes} inputs but gets {gets}")
        for number, table in self.tables.items():
            last, gets = table.inputs.max(), self.widths[number]
            require(last < gets, f"layer {number} reads input {last} but gets only {gets}")
            levels = self.input_levels[number].count
            require(levels == 2, f"layer {number} is a table, which reads 2 levels, not {levels}")
            require(not any(convolves[:number][-1:]), "a table cannot read a convolution")

    def __repr__(self) -> str:
        encoder = self.encoder
        if isinstance(encoder, CutEncoder):
            codes = f"{encoder.cuts.shape[1]}-cut"
        else:
            codes = f"{encoder.bits}-bit"
        answers = {BitsHead: "bits", ClassHead: "a class", ValueHead: "values"}[type(self.head)]
        return f"<Network {self.shape}: {encoder.features} {codes} features to {answers}>"

    @property
    def shape(self) -> str:
        """Such as 784-64-10, or with convolutions, pools and dense layers 28x28x1 c8 p f10."""
        if not self.image:
            return "-".join(map(str, self.widths))
        dense = (f"f{width}" for width in self.widths[len(self.convolutions) + 1 :])
        return " ".join([str(self.image), *(layer.shape for layer in self.convolutions), *dense])

    @property
    def convolutions(self) -> tuple[Layer, ...]:
        return tuple(layer for layer in self.layers if isinstance(layer, Layer) and layer.window)

    @property
    def depth(self) -> int:
        """The number of layers, where a head with weights counts as the last."""
        return len(self.layers) + (not isinstance(self.head, BitsHead))

    @property
    def tables(self) -> dict[int, Table]:
        """The layers that are tables, by number."""
        return {n: layer for n, layer in enumerate(self.layers) if isinstance(layer, Table)}

    @property
    def geometry(self) -> dict[str, Any]:
        """All about its image and its windows, as plain data. It is empty for a dense network."""
        layers = [layer.geometry for layer in self.convolutions]
        return {"image": self.image, "convolutions": layers} if self.image else {}

    @property
    def matrices(self) -> dict[int, Weights]:
        """The weights of the other layers and of the head, by number."""
        parts = enumerate((*self.layers, self.head))
        return {n: part.weights for n, part in parts if not isinstance(part, Table | BitsHead)}

    @property
    def scaled_matrices(self) -> dict[int, Weights]:
        """The `matrices`, with each class's scale multiplied into its weights."""
        if isinstance(self.head, ClassHead):
            return self.matrices | {len(self.layers): self.head.weights * self.head.scales[:, None]}
        return self.matrices

    @property
    def input_levels(self) -> tuple[Levels, ...]:
        """What each layer reads, to the whole `depth`."""
        levels = (self.encoder.levels, *(layer.pooled_levels for layer in self.layers))
        return levels[: self.depth]

    def with_levels_of(self, other: "Network") -> "Network":
        """The same function, with levels that no sum reaches added to match those of `other`."""
        walks, others = ([each.walk for each in net.convolutions] for net in (self, other))
        if (self.image, walks) != (other.image, others):
            raise InputError(
                f"the network {self.shape} differs from {other.shape} in its image, windows, "
                "padding or pools; it needs a build of its own"
            )
        layers = list(self.layers)
        for number, (layer, theirs) in enumerate(zip(self.layers, other.layers, strict=False)):
            missing = theirs.levels.count - layer.levels.count
            if isinstance(layer, Layer) and missing > 0:
                never = np.full((len(layer.weights), missing), np.iinfo(np.int64).max)
                levels = replace(layer.levels, count=theirs.levels.count)
                thresholds = np.hstack([layer.thresholds, never])
                layers[number] = replace(layer, thresholds=thresholds, levels=levels)
        return replace(self, layers=tuple(layers))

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
    def windows(self) -> tuple[Window | None, ...]:
        """That of each layer, to the whole `depth`."""
        return (*(layer.window for layer in self.layers), None)[: self.depth]

    @cached_property
    def images(self) -> tuple[Image, ...]:
        """What the encoder gives, then each layer once pooled, then the head if it has weights."""
        images = [self.image or Image(1, 1, self.encoder.width)]
        for layer in self.layers:
            images.append(layer.images(images[-1])[-1])
        if not isinstance(self.head, BitsHead):
            images.append(Image(1, 1, len(self.head.weights)))
        return tuple(images)

    @property
    def widths(self) -> tuple[int, ...]:
        """The number of values in each of the `images`."""
        return tuple(image.size for image in self.images)

    @property
    def synapses(self) -> int:
        """The products in one inference, and the bits that its tables read.

        A convolution uses each weight once for each pixel.
        """
        read = zip(self.windows, self.images, strict=False)
        uses = [window.over(image, 1).pixels if window else 1 for window, image in read]
        products = sum(matrix.size * uses[n] for n, matrix in self.matrices.items())
        return products + sum(table.inputs.size for table in self.tables.values())
