"""Following a graph without any data, to split it into matrix products and chains."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from xnorforge.model import limits
from xnorforge.model.folding.refusal import EXPORT_AGAIN, ONE_CHAIN, USE_SUPPORTED, refusal
from xnorforge.model.folding.source import Chain, Stage
from xnorforge.model.reading import Array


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


@dataclass(frozen=True, eq=False)
class Flow:
    """Value number `value` of `segment`, laid out as `places` is.

    `places` has the tensor's shape and holds `sample * width + channel` for each element, so
    running a Reshape, a Transpose or a Slice on it shows where each channel goes.
    """

    segment: Segment
    value: int
    places: Array

    @classmethod
    def start(cls, shape: Sequence[int], batch: int, dtype: np.dtype) -> "Flow":
        places = np.arange(np.prod(shape)).reshape(shape)
        return cls(Segment(places.size // batch, batch, dtype), 0, places)

    @property
    def chain(self) -> Chain:
        return self.segment.chain(self.value)

    @property
    def dtype(self) -> np.dtype:
        return self.chain(np.zeros((1, self.segment.width), self.segment.dtype)).dtype

    def moved(self, places: Array) -> "Flow":
        if not places.size or np.bincount(places.ravel()).max() > 1:
            raise refusal("it repeats values or leaves none", USE_SUPPORTED)
        return Flow(self.segment, self.value, places)

    def channels(self, axis: int = -1) -> Array:
        """The channel at each position along `axis`, which must hold one whole sample."""
        width, batch = self.segment.width, self.segment.batch
        if self.places.shape[axis] * batch == self.places.size:
            rows = np.moveaxis(self.places, axis, -1).reshape(batch, -1)
            if (rows == rows[0] % width + width * np.arange(batch)[:, None]).all():
                return np.asarray(rows[0])
        raise refusal(
            f"it must act on each whole sample, but its input is {self.places.shape}",
            "flatten each sample before it",
        )


def by_channel(tensor: Array, channels: Array, width: int) -> Array:
    """Rows of a tensor's elements in the order of their channels. A dropped channel holds 0."""
    values = np.zeros((len(tensor), width))
    values[:, channels] = tensor.reshape(len(tensor), -1)
    return values


def combine(function: Callable[..., Array], operands: Sequence[Flow | Array | None]) -> Flow:
    """Add an element-wise step."""
    flows = [operand for operand in operands if isinstance(operand, Flow)]
    segment = flows[0].segment
    shapes = [o.places.shape if isinstance(o, Flow) else o.shape for o in operands if o is not None]
    shape = np.broadcast_shapes(*shapes)
    if any(flow.segment is not segment for flow in flows):
        raise refusal("it joins two layers, as a skip connection does", ONE_CHAIN)
    if np.prod(shape) != flows[0].places.size:
        raise refusal(f"it widens its input from {flows[0].places.shape} to {shape}", USE_SUPPORTED)
    places = flows[0].places.reshape(shape)
    if any(not np.array_equal(flow.places.ravel(), places.ravel()) for flow in flows):
        raise refusal("it mixes different channels", USE_SUPPORTED)

    def prepare(operand: Flow | Array | None) -> int | Array | None:
        if isinstance(operand, Flow):
            return operand.value
        if operand is None or operand.size == 1:
            return None if operand is None else operand.reshape(())
        table = np.full(segment.batch * segment.width, operand.flat[0], operand.dtype)
        table[places] = np.broadcast_to(operand, shape)
        rows = table.reshape(-1, segment.width)
        if not np.array_equal(rows, np.broadcast_to(rows[0], rows.shape), equal_nan=True):
            raise refusal("it treats the samples of a batch differently", "export a batch of one")
        return np.asarray(rows[0])

    segment.steps.append((function, [prepare(operand) for operand in operands]))
    return Flow(segment, len(segment.steps), places)


def _zeroed(flow: Flow, kept: Array) -> Flow:
    steps = flow.segment.steps
    steps.append((lambda x: np.where(kept, x, 0), [flow.value]))
    return Flow(flow.segment, len(steps), flow.places)


class Stages:
    """Collects a source's prelude and stages as a reader meets the matrix products."""

    def __init__(self, shape: Sequence[int], batch: int, dtype: np.dtype) -> None:
        self.batch = batch
        self.start = Flow.start(shape, batch, dtype)
        self.prelude: Chain
        self.stages: list[Stage] = []
        self.has_batch_norm = False
        self._segment = self.start.segment
        self._product: tuple[str, Array] | None = None

    def multiply(self, name: str, x: Flow, rows: Array, axis: int = -1) -> Flow:
        """Start a stage with a row of weights for each neuron, in the order of `x` along `axis`."""
        channels = x.channels(axis)
        if rows.ndim != 2 or rows.shape[1] != len(channels) or not rows.size:
            raise refusal(
                f"its weights, {rows.shape}, do not fit {len(channels)} inputs", EXPORT_AGAIN
            )
        width = x.segment.width
        limits.require_layers_within([(len(rows), width)])
        # A channel that the graph drops stays as an input of 0, with any weights.
        columns, kept = np.zeros(width, int), np.zeros(width, bool)
        columns[channels], kept[channels] = np.arange(len(channels)), True
        self._close(x if kept.all() else _zeroed(x, kept))
        self._product = name, rows[:, columns]
        sums = Flow.start((*np.delete(x.places.shape, axis), len(rows)), self.batch, rows.dtype)
        self._segment = sums.segment
        return sums

    def finish(self, output: Flow) -> None:
        if not np.array_equal(output.places.ravel(), np.arange(self.batch * output.segment.width)):
            raise refusal(
                "the outputs are reordered or dropped after the last layer",
                "do that to the rows of its weights instead",
            )
        self._close(output)

    def _close(self, end: Flow) -> None:
        if end.segment is not self._segment:
            raise refusal("the graph branches here", ONE_CHAIN)
        if self._product is None:
            self.prelude = end.chain
        else:
            self.stages.append(Stage(*self._product, end.chain, not self.has_batch_norm))
        self.has_batch_norm = False
