"""What Keras layers are made of: steps on a tensor whose first axis is the batch.

Each can `follow` a flow, to find the stages, and `run` on numbers as Keras does.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from xnorforge.model.folding.refusal import USE_SUPPORTED, refusal
from xnorforge.model.importers.flow import Flow, combine
from xnorforge.model.importers.sliding import Sliding
from xnorforge.model.importers.stages import Reduction, Stages
from xnorforge.model.reading import Array


@dataclass(frozen=True, eq=False)
class Apply:
    """`function(x, *constants)` element by element. The constants lie along `axes`."""

    name: str
    function: Callable[..., Array]
    constants: Sequence[Array] = ()
    axes: Sequence[int] = ()

    def follow(self, found: Stages, name: str, x: Flow) -> Flow:
        if self.name.endswith("softmax"):
            raise refusal("a softmax can only come last", USE_SUPPORTED)
        found.has_batch_norm |= self.name == "batch norm"
        return combine(self.function, [x, *self._operands(x.places.shape)])

    def run(self, x: Array) -> Array:
        return self.function(x, *self._operands(x.shape))

    def _operands(self, shape: tuple[int, ...]) -> list[Array]:
        along = {axis % len(shape) for axis in self.axes}
        spread = [size if axis in along else 1 for axis, size in enumerate(shape)]
        return [c.reshape(spread) if along and c.size > 1 else c for c in self.constants]


@dataclass(frozen=True, eq=False)
class Move:
    function: Callable[[Array], Array]

    def follow(self, found: Stages, name: str, x: Flow) -> Flow:
        return x.moved(self.function(x.places))

    def run(self, x: Array) -> Array:
        return self.function(x)


@dataclass(frozen=True, eq=False)
class Multiply:
    kernel: Array

    def follow(self, found: Stages, name: str, x: Flow) -> Flow:
        return found.multiply(name, x, self.kernel.T)

    def run(self, x: Array) -> Array:
        return np.asarray(x @ self.kernel)


@dataclass(frozen=True, eq=False)
class Convolve:
    """The kernel has its neurons first."""

    kernel: Array
    sliding: Sliding
    fill: float

    def follow(self, found: Stages, name: str, x: Flow) -> Flow:
        return found.convolve(name, x, self.kernel, self.sliding, self.fill)

    def run(self, x: Array) -> Array:
        return self.sliding.convolve(x, self.kernel, self.fill)


@dataclass(frozen=True, eq=False)
class ZeroPad:
    widths: Array

    def follow(self, found: Stages, name: str, x: Flow) -> Flow:
        return x.padded(self.widths, 0)

    def run(self, x: Array) -> Array:
        return np.pad(x, self.widths)


@dataclass(frozen=True, eq=False)
class MaxPool:
    sliding: Sliding

    def follow(self, found: Stages, name: str, x: Flow) -> Flow:
        return found.pool(name, x, self.sliding)

    def run(self, x: Array) -> Array:
        return self.sliding.pool(x)


@dataclass(frozen=True, eq=False)
class Reduce:
    """Over all the pixels, whose axes stay. An average pool has a `sliding` that must do that."""

    kind: Reduction
    sliding: Sliding | None = None

    def follow(self, found: Stages, name: str, x: Flow) -> Flow:
        if self.sliding:
            return found.average(name, x, self.sliding)
        return found.reduce(name, x, self.kind, range(1, x.places.ndim - 1), keep_axes=True)

    def run(self, x: Array) -> Array:
        return np.asarray(getattr(x, self.kind)(tuple(range(1, x.ndim - 1)), keepdims=True))


Step = Apply | Move | Multiply | Convolve | ZeroPad | MaxPool | Reduce
