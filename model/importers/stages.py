"""Splitting a graph into a prelude and stages, as a reader follows it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.model import limits
from xnorforge.model.folding.refusal import EXPORT_AGAIN, ONE_CHAIN, USE_SUPPORTED, refusal
from xnorforge.model.folding.source import Source
from xnorforge.model.folding.stage import Chain, Pooling, Stage
from xnorforge.model.importers.flow import (
    TWO_PADDINGS,
    Flow,
    Segment,
    alike_in_pixels,
    combine,
)
from xnorforge.model.importers.sliding import Placement, Sliding
from xnorforge.model.reading import Array
from xnorforge.model.windows import Image, Window

Reduction = Literal["sum", "mean", "max"]
AFTER_DENSE = "it follows a layer that is fully connected, or that covers its whole input"


class Stages:
    """A reader calls it for each matrix product and each pool. Images have their channels last."""

    def __init__(self, shape: Sequence[int], batch: int, dtype: np.dtype) -> None:
        self.batch = batch
        self.start = Flow.start(shape, batch, dtype)
        self.prelude: Chain
        self.stages: list[Stage] = []
        self.channels_first = False
        self.has_batch_norm = False
        self._segment = self.start.segment

    def multiply(self, name: str, x: Flow, rows: Array, axis: int = -1) -> Flow:
        """Start a stage with a row of weights for each neuron, in the order of `x` along `axis`."""
        self._begin_dense(name, x, rows, x.channels(axis))
        shape = *np.delete(x.places.shape, axis), len(rows)
        return self._sums(np.arange(np.prod(shape)).reshape(shape))

    def convolve(
        self, name: str, x: Flow, kernel: Array, sliding: Sliding, fill: ArrayLike = 0
    ) -> Flow:
        """`kernel` has the neurons first, and is otherwise laid out as `x` is."""
        if kernel.ndim != x.places.ndim or kernel.shape[-1] != x.places.shape[-1]:
            raise refusal(
                f"its kernel has {kernel.ndim - 2} axes and {kernel.shape[-1]} channels, but its "
                f"input has {x.places.ndim - 2} and {x.places.shape[-1]}",
                "check the input's shape, and whether its channels come first",
            )
        limits.require_layers_within([(len(kernel), kernel[0].size)])
        at = Placement.of(sliding, x, is_input=not self.stages)
        image, window, weights = at.image, at.window, at.weights(kernel)
        made, places = at.result(x, len(kernel))
        padding = _padding(at, x, fill)
        down, across = window.rows.inside(image.height)[0], window.columns.inside(image.width)[0]
        covers = made.pixels == 1 and down.sum() * across.sum() == image.pixels
        if covers and (padding is None or not padding.any()):
            rows = weights[:, down][:, :, across].reshape(len(kernel), -1)
            self._begin_dense(name, x, rows, at.places.ravel())
            return self._sums(places)
        if self.stages and not self.stages[-1].window:
            raise refusal(AFTER_DENSE, ONE_CHAIN)
        self._close(x)
        if not self.stages:
            features = at.places.reshape(image.pixels, -1)
            self.prelude = x.segment.of_channels(features).chain(x.value)
            self.channels_first = at.channels_first
            padding = None if padding is None else alike_in_pixels(padding, features)
        rows = weights.reshape(len(kernel), -1)
        self.stages.append(Stage(name, rows, np.asarray, True, image, window, padding))
        return self._sums(places, made)

    def pool(self, name: str, x: Flow, sliding: Sliding) -> Flow:
        """A max pool."""
        self._require_layer()
        at = Placement.of(sliding, x, is_input=False)
        made, places = at.result(x, x.image.channels)
        pooling = Pooling(name, at.window, x.chain, x.padding if at.is_padded else None)
        return self._pooled(x, pooling, made, places[..., at.channels])

    def average(self, name: str, x: Flow, sliding: Sliding) -> Flow:
        """An average pool, which must cover the whole image."""
        self._require_layer()
        at = Placement.of(sliding, x, is_input=False)
        made, _ = at.result(x, 1)
        if made.pixels > 1 or at.window.taps != x.image.pixels or at.window.reads_padding(x.image):
            raise refusal(
                f"an average pool must cover its whole input, which is {x.image}",
                "retrain with a max pool or a strided convolution there",
            )
        return self.reduce(name, x, "mean", range(1, x.places.ndim - 1), keep_axes=True)

    def reduce(
        self, name: str, x: Flow, kind: Reduction, axes: Sequence[int], keep_axes: bool
    ) -> Flow:
        """For each channel, over `axes`, which must hold all the pixels and nothing else."""
        self._require_layer()
        image, pixels = x.image, x.image.pixels
        gathered = np.moveaxis(x.places, axes, range(-len(axes), 0))
        rows = np.sort(gathered.reshape(*gathered.shape[: -len(axes)], -1))
        sample, channel = np.divmod(rows[..., 0], image.size)
        every_pixel = rows[..., :1] + np.arange(pixels) * image.channels
        is_whole = rows.size == self.batch * image.size and channel.max() < image.channels
        if not (is_whole and np.array_equal(rows, every_pixel)):
            raise refusal(
                f"it must take all the pixels of each channel at once, of an image of {image}",
                "use a global pool",
            )
        places = sample * image.channels + channel
        places = np.expand_dims(places, tuple(axes)) if keep_axes else places
        if kind == "max":
            pooling = Pooling(name, Window.covering(image), x.chain)
            return self._pooled(x, pooling, Image(1, 1, image.channels), places)
        self._close(x)
        limits.require_layers_within([(image.channels, image.channels)])
        identity = np.eye(image.channels, dtype=x.dtype)
        self.stages.append(Stage(name, identity, np.asarray, image=image, total=np.asarray))
        totals = self._sums(places)
        return combine(lambda sums: sums / pixels, [totals]) if kind == "mean" else totals

    def finish(self, output: Flow) -> None:
        if self.stages and self.stages[-1].window:
            raise refusal(
                f"the last layer, {self.stages[-1].name}, is a convolution that does not cover "
                "its input",
                "end the model with a fully connected layer, or with a global average",
            )
        if not np.array_equal(output.places.ravel(), np.arange(self.batch * output.segment.width)):
            raise refusal(
                "the outputs are reordered or dropped after the last layer",
                "do that to the rows of its weights instead",
            )
        self._close(output)

    def source(self, input_shape: tuple[int, ...], **described: Any) -> Source:
        """Once it is finished. `described` are the other parts of a `Source`."""
        return Source(
            input_shape,
            self.prelude,
            tuple(self.stages),
            input_type=self.start.segment.dtype,
            channels_first=self.channels_first,
            **described,
        )

    def _begin_dense(self, name: str, x: Flow, rows: Array, places: Array) -> None:
        if rows.ndim != 2 or rows.shape[1] != len(places) or not rows.size:
            raise refusal(
                f"its weights, {rows.shape}, do not fit {len(places)} inputs", EXPORT_AGAIN
            )
        size, image = x.image.size, x.image if x.image.pixels > 1 else None
        limits.require_layers_within([(len(rows), size)])
        # A channel that the graph drops stays as an input of 0, with any weights.
        columns, kept = np.zeros(size, int), np.zeros(size, bool)
        columns[places], kept[places] = np.arange(len(places)), True
        if image and not kept.all():
            raise refusal(f"it reads only a part of the image of {image} before it", USE_SUPPORTED)
        self._close(x if kept.all() else x.zeroed(kept))
        self.stages.append(Stage(name, rows[:, columns], np.asarray, image=image))

    def _sums(self, places: Array, image: Image | None = None) -> Flow:
        """Those of the stage that has just begun."""
        weights = self.stages[-1].weights
        self._segment = Segment(len(weights), self.batch, weights.dtype)
        return Flow(self._segment, 0, places, image or Image(1, 1, len(weights)))

    def _pooled(self, x: Flow, pooling: Pooling, made: Image, places: Array) -> Flow:
        pooling.window.over(x.image, x.image.channels)  # Refuse while the layer's name is at hand.
        if not pooling.window.always_meets(x.image):
            raise refusal(
                "some of its pool's windows hold nothing but padding",
                "retrain with less padding there",
            )
        if made.pixels == x.image.pixels == 1 and pooling.padding is None:
            return replace(x, places=places)
        if not self.stages[-1].window:
            raise refusal(AFTER_DENSE, ONE_CHAIN)
        return Flow(x.segment, x.value, places, made, pools=(*x.pools, pooling))

    def _require_layer(self) -> None:
        if not self.stages:
            raise refusal("it pools the input, before any convolution", USE_SUPPORTED)

    def _close(self, end: Flow) -> None:
        """Give the last stage its chain, which `end` completes."""
        if end.segment is not self._segment:
            raise refusal("the graph branches here, as for a skip connection", ONE_CHAIN)
        if self.stages:
            self.stages[-1] = replace(
                self.stages[-1],
                chain=end.chain,
                reproducible=not self.has_batch_norm,
                pools=end.pools,
            )
        else:
            self.prelude = end.chain
        self.has_batch_norm = False


def _padding(at: Placement, x: Flow, fill: ArrayLike) -> Array | None:
    """Each channel's value outside the image, if the convolution reads any."""
    if not at.window.reads_padding(at.image):
        return None
    own = np.full(x.segment.width, fill, np.float64)
    if x.padding is None or not at.is_padded:
        return own
    if at.pads_itself and (own != x.padding).any():
        raise refusal(TWO_PADDINGS, USE_SUPPORTED)
    return x.padding.astype(np.float64)
