"""`Source`: a float network as any importer reads it, before folding."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from xnorforge.model.folding.stage import Chain, Stage, in_turn
from xnorforge.model.levels import Levels
from xnorforge.model.reading import Array

Ending = Literal["open", "class", "last class", "sigmoid"]


@dataclass(frozen=True, eq=False)
class Trace:
    """What a source computes: the prelude's output, then each stage's, and its class if any.

    Each has a flat row for a sample: in the order of the features, and then in raster order.
    """

    values: list[Array]
    classes: Array | None = None

    @property
    def winners(self) -> Array:
        return np.asarray(self.values[-1].argmax(axis=1)) if self.classes is None else self.classes


@dataclass(frozen=True, eq=False)
class Source:
    """`prelude` takes the features to the first stage's inputs.

    `ending` is what follows the last chain: nothing, a softmax or argmax (with the first or the
    last index on a tie), or a sigmoid. `reference` evaluates the file by other means than the
    chains, where the format has such. `declared_inputs` are the only values that a feature takes,
    if the file says so.

    Before a convolution the prelude takes rows of channels, as it treats all pixels alike. The
    features are then in raster order, or else `channels_first`.
    """

    input_shape: tuple[int, ...]
    prelude: Chain
    stages: tuple[Stage, ...]
    ending: Ending = "open"
    input_type: np.dtype[Any] = field(default_factory=lambda: np.dtype(np.float32))
    reference: Callable[[Array], Trace] | None = None
    declared_inputs: Levels | None = None
    channels_first: bool = False

    @property
    def whole_inputs(self) -> Levels | None:
        """The values of a feature, if the file or its type leaves few enough."""
        if self.declared_inputs or self.input_type.kind not in "iu" or self.input_type.itemsize > 2:
            return self.declared_inputs
        return Levels(np.iinfo(self.input_type).min, 1, 1 << 8 * self.input_type.itemsize)

    def pixels_of(self, features: Array) -> Array:
        """From rows of features, an array by sample, pixel and channel."""
        rows, channels = len(features), self.stages[0].channels
        if self.channels_first:
            return features.reshape(rows, channels, -1).swapaxes(1, 2)
        return features.reshape(rows, -1, channels)

    def features_of(self, pixels: Array) -> Array:
        """The reverse of `pixels_of`."""
        return (pixels.swapaxes(1, 2) if self.channels_first else pixels).reshape(len(pixels), -1)

    @property
    def feature_channels(self) -> Array:
        """The channel that each feature belongs to."""
        first = self.stages[0]
        shape = 1, first.image.pixels if first.image else 1, first.channels
        return np.asarray(self.features_of(np.broadcast_to(np.arange(first.channels), shape))[0])

    def cast(self, features: Array) -> Array:
        if self.input_type.kind in "iu":
            span = np.iinfo(self.input_type)
            features = np.rint(features).clip(span.min, span.max)
        return features.astype(self.input_type)

    def prepare(self, features: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.prelude(self.cast(features)), np.float64)

    def trace(self, features: Array) -> Trace:
        """Evaluate in floating point, with no use of anything that folding finds."""
        if self.reference:
            with np.errstate(all="ignore"):
                return self.reference(self.cast(features))
        x = self.prepare(self.pixels_of(features))
        values = [self.features_of(x)]
        for stage in self.stages:
            values.append(x := stage.outputs(x.reshape(len(x), -1)))
        return Trace(values)

    def joined(self, index: int, stage: Stage) -> "Source":
        """With `stage` in place of both stage `index` and the one before it."""

        def reference(features: Array) -> Trace:
            trace = self.trace(features)
            return replace(trace, values=trace.values[:index] + trace.values[index + 1 :])

        stages = (*self.stages[: index - 1], stage, *self.stages[index + 1 :])
        return replace(self, stages=stages, reference=reference)

    def followed_by(self, step: Chain) -> "Source":
        """With one more step at the end of the last chain."""

        def reference(features: Array) -> Trace:
            *earlier, last = self.trace(features).values
            return Trace([*earlier, step(last)])

        last = replace(self.stages[-1], chain=in_turn([self.stages[-1].chain, step]))
        return replace(self, stages=(*self.stages[:-1], last), reference=reference)

    def with_identity_stage(self) -> "Source":
        """With one more stage, which passes on the last one's outputs."""

        def reference(features: Array) -> Trace:
            trace = self.trace(features)
            return replace(trace, values=[*trace.values, trace.values[-1]])

        last = self.stages[-1]
        identity = Stage(last.name, np.eye(len(last.weights)), np.asarray)
        return replace(self, stages=(*self.stages, identity), reference=reference)
