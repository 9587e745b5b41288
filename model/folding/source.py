"""`Source`: a float network as any importer reads it, before folding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from xnorforge.model.levels import Levels
from xnorforge.model.reading import Array

# Maps rows of channels to rows of channels, each element by itself, in the source's own arithmetic.
Chain = Callable[[Array], Array]
Ending = Literal["open", "class", "last class", "sigmoid"]


def in_turn(steps: Sequence[Chain]) -> Chain:
    def chain(values: Array) -> Array:
        for step in steps:
            values = step(values)
        return values

    return chain


@dataclass(frozen=True, eq=False)
class Stage:
    """`chain(weights @ x)`, where the chain is all that follows: bias, batch norm, activation.

    The sums reach the chain in the type of `weights`. Runtimes do not agree on the last bit of a
    batch norm, so a chain that has one is not `reproducible` to that bit.
    """

    name: str
    weights: Array
    chain: Chain
    reproducible: bool = True

    def activate(self, sums: Array) -> Array:
        # A cast alone would take a sum that is a hair short of a whole number to the one below.
        sums = sums if self.weights.dtype.kind == "f" else np.rint(sums)
        with np.errstate(all="ignore"):
            return np.asarray(self.chain(sums.astype(self.weights.dtype)), np.float64)


@dataclass(frozen=True, eq=False)
class Trace:
    """What a source computes: the prelude's output, then each stage's, and its class if any."""

    values: list[Array]
    classes: Array | None = None


@dataclass(frozen=True, eq=False)
class Source:
    """`prelude` takes the features to the first stage's inputs.

    `ending` is what follows the last chain: nothing, a softmax or argmax (with the first or the
    last index on a tie), or a sigmoid. `reference` evaluates the file by other means than the
    chains, where the format has such. `declared_inputs` are the only values that a feature takes,
    if the file says so.
    """

    input_shape: tuple[int, ...]
    prelude: Chain
    stages: tuple[Stage, ...]
    ending: Ending = "open"
    input_type: np.dtype[Any] = field(default_factory=lambda: np.dtype(np.float32))
    reference: Callable[[Array], Trace] | None = None
    declared_inputs: Levels | None = None

    @property
    def whole_inputs(self) -> Levels | None:
        """The values of a feature, if the file or its type leaves few enough."""
        if self.declared_inputs or self.input_type.kind not in "iu" or self.input_type.itemsize > 2:
            return self.declared_inputs
        return Levels(np.iinfo(self.input_type).min, 1, 1 << 8 * self.input_type.itemsize)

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
        values = [self.prepare(features)]
        for stage in self.stages:
            values.append(stage.activate(values[-1].astype(stage.weights.dtype) @ stage.weights.T))
        return Trace(values)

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
