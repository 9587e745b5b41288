"""Following a graph without any data, to learn what each tensor holds and where."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.model import limits
from xnorforge.model.folding.refusal import ONE_CHAIN, USE_SUPPORTED, refusal
from xnorforge.model.folding.stage import Chain, Pooling
from xnorforge.model.reading import Array
from xnorforge.model.windows import Image

TWO_PADDINGS = "its input is padded twice, with different values"
BETWEEN_PIXELS = "from pixel to pixel, and a convolution treats all pixels alike"
ONE_FOR_EACH_CHANNEL = "retrain with one for each channel, or apply them to the data"


@dataclass(eq=False)
class Segment:
    """The element-wise steps between two matrix products. Value 0 is the segment's input.

    An operand is the number of an earlier value, or a constant with an entry for each channel.
    """

    width: int
    batch: int
    dtype: np.dtype
    steps: list[tuple[Callable[..., Array], list[int | Array | None]]] = field(default_factory=list)

    def chain(self, result: int) -> Chain:
        return partial(self._run, result)

    def of_channels(self, features: Array) -> "Segment":
        """The same steps on one pixel. `features` has a row of its own channels for each pixel."""

        def narrowed(operand: int | Array | None) -> int | Array | None:
            if isinstance(operand, np.ndarray) and operand.ndim:
                return alike_in_pixels(operand, features)
            return operand

        steps = [(function, list(map(narrowed, operands))) for function, operands in self.steps]
        return replace(self, width=features.shape[1], steps=steps)

    def _run(self, result: int, x: Array) -> Array:
        last_use = {
            operand: index
            for index, (_, operands) in enumerate(self.steps[:result])
            for operand in operands
            if isinstance(operand, int)
        }
        values = {0: x}
        for index, (function, operands) in enumerate(self.steps[:result]):
            output = function(*(values[o] if isinstance(o, int) else o for o in operands))
            values = {n: value for n, value in values.items() if last_use.get(n, 0) > index}
            values[index + 1] = output
        return values[result]


class Layout(NamedTuple):
    """For each element of a tensor's sample, its place among `size`, or -1 if it is padding."""

    places: Array
    size: int

    def rows(self, tensor: Array) -> Array:
        """A row for each sample, in the order of the places. One that was dropped holds 0."""
        values, inside = np.zeros((len(tensor), self.size)), self.places >= 0
        values[:, self.places[inside]] = tensor.reshape(len(tensor), -1)[:, inside]
        return values


@dataclass(frozen=True, eq=False)
class Flow:
    """Value number `value` of `segment`, for each pixel of `image`, laid out as `places` is.

    `places` has the tensor's shape and holds each element's index in a batch of such images, so
    running a Reshape, a Transpose or a Slice on it shows where each goes. Padding holds `~index` of
    the element nearest to it, and has the value in `padding` for that channel. The `pools` lie
    between the segment's input and here. Until a convolution, the image is one pixel.
    """

    segment: Segment
    value: int
    places: Array
    image: Image
    padding: Array | None = None
    pools: tuple[Pooling, ...] = ()

    @classmethod
    def start(cls, shape: Sequence[int], batch: int, dtype: np.dtype) -> "Flow":
        places = np.arange(np.prod(shape)).reshape(shape)
        width = places.size // batch
        return cls(Segment(width, batch, dtype), 0, places, Image(1, 1, width))

    @property
    def chain(self) -> Chain:
        return self.segment.chain(self.value)

    @property
    def dtype(self) -> np.dtype:
        return self.chain(np.zeros((1, self.segment.width), self.segment.dtype)).dtype

    @property
    def layout(self) -> Layout:
        first = self.places.reshape(self.segment.batch, -1)[0]
        return Layout(np.where(first < 0, -1, first % self.image.size), self.image.size)

    def moved(self, places: Array) -> "Flow":
        if np.bincount(places[places >= 0], minlength=1).max() != 1:
            raise refusal("it repeats values or leaves none", USE_SUPPORTED)
        return replace(self, places=places)

    def with_axis(self, source: int, destination: int) -> "Flow":
        return replace(self, places=np.moveaxis(self.places, source, destination))

    def padded(self, widths: Array, value: ArrayLike) -> "Flow":
        """`widths` has a row for each axis: how many elements go before it, and how many after."""
        if widths.min() < 0:
            raise refusal("its padding is negative", USE_SUPPORTED)
        if not widths.any():
            return self
        require_small_tensor(self.places.shape + widths.sum(axis=1))
        padding = np.full(self.segment.width, value, self.dtype)
        if self.padding is not None and (self.padding != padding).any():
            raise refusal(TWO_PADDINGS, USE_SUPPORTED)
        places = np.pad(~_indices(self.places), widths, mode="edge")
        inner = zip(widths[:, 0], self.places.shape, strict=True)
        places[*(slice(start, start + size) for start, size in inner)] = self.places
        return replace(self, places=places, padding=padding)

    def channels(self, axis: int = -1) -> Array:
        """The place of each element along `axis`, which must hold one whole sample."""
        size, batch = self.image.size, self.segment.batch
        if self.places.shape[axis] * batch == self.places.size:
            rows = np.moveaxis(self.places, axis, -1).reshape(batch, -1)
            if (rows == rows[0] % size + size * np.arange(batch)[:, None]).all():
                return np.asarray(rows[0])
        raise refusal(
            f"it must act on each whole sample, unpadded, but its input is {self.places.shape}",
            "flatten each sample before it",
        )

    def zeroed(self, kept: Array) -> "Flow":
        """With 0 in the channels that are not `kept`."""
        self.segment.steps.append((lambda x: np.where(kept, x, 0), [self.value]))
        return replace(self, value=len(self.segment.steps))


def alike_in_pixels(constant: Array, features: Array) -> Array:
    """A constant's entry for each channel, from its entry for each feature."""
    rows = constant[features]
    if not np.array_equal(rows, np.broadcast_to(rows[0], rows.shape), equal_nan=True):
        raise refusal(f"the constants before it differ {BETWEEN_PIXELS}", ONE_FOR_EACH_CHANNEL)
    return np.asarray(rows[0])


def require_small_tensor(shape: Iterable[int]) -> None:
    limits.require_within(math.prod(map(int, shape)), limits.MAP_VALUES, "the size of its result")


def combine(function: Callable[..., Array], operands: Sequence[Flow | Array | None]) -> Flow:
    """Add an element-wise step."""
    flows = [operand for operand in operands if isinstance(operand, Flow)]
    first, segment = flows[0], flows[0].segment
    shapes = [o.places.shape if isinstance(o, Flow) else o.shape for o in operands if o is not None]
    if any(flow.segment is not segment or flow.pools != first.pools for flow in flows):
        raise refusal("it joins two layers, as a skip connection does", ONE_CHAIN)
    shape = np.broadcast_shapes(*shapes)
    if np.prod(shape) != first.places.size:
        raise refusal(f"it widens its input from {first.places.shape} to {shape}", USE_SUPPORTED)
    places = first.places.reshape(shape)
    if any(not np.array_equal(flow.places.ravel(), places.ravel()) for flow in flows):
        raise refusal("it mixes different channels", USE_SUPPORTED)
    channels = _indices(places) % segment.width

    def by_channel(constant: Array | None) -> Array | None:
        if constant is None or constant.size == 1:
            return None if constant is None else constant.reshape(())
        table = np.full(segment.width, constant.flat[0], constant.dtype)
        table[channels] = spread = np.broadcast_to(constant, shape)
        if np.array_equal(table[channels], spread, equal_nan=True):
            return table
        if first.image.pixels > 1 or first.padding is not None:
            raise refusal(f"its constants differ {BETWEEN_PIXELS}", ONE_FOR_EACH_CHANNEL)
        raise refusal("it treats the samples of a batch differently", "export a batch of one")

    given = [o if isinstance(o, Flow) else by_channel(o) for o in operands]
    segment.steps.append((function, [o.value if isinstance(o, Flow) else o for o in given]))
    padding = None
    if (places < 0).any():
        padding = function(*(o.padding if isinstance(o, Flow) else o for o in given))
    return replace(first, value=len(segment.steps), places=places, padding=padding)


def _indices(places: Array) -> Array:
    return np.where(places < 0, ~places, places)
