"""`Table`: a layer in which each neuron is any function of a few bits."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from xnorforge.model import limits
from xnorforge.model.levels import SIGNS, Levels
from xnorforge.model.validity import Integers, Weights, require, require_matrix
from xnorforge.model.windows import Image, Pool


@dataclass(frozen=True, eq=False)
class Table:
    """Neuron n gives `entries[n, address]`, where bit k of the address is input `inputs[n, k]`.

    It reads two levels, of which the higher is bit 1. An entry of 1 gives +1, and 0 gives -1.
    """

    inputs: Integers
    entries: NDArray[np.bool_]

    levels: ClassVar[Levels] = SIGNS
    pooled_levels: ClassVar[Levels] = SIGNS
    window: ClassVar[None] = None
    pools: ClassVar[tuple[Pool, ...]] = ()

    def __post_init__(self) -> None:
        inputs, entries = np.asarray(self.inputs), np.asarray(self.entries)
        require_matrix(inputs, "a table's inputs")
        require(inputs.dtype.kind in "iu", f"a table's inputs cannot be {inputs.dtype}")
        neurons, fan_in = inputs.shape
        limits.require_within(fan_in, limits.FAN_IN, "the number of a table's inputs")
        require(inputs.min() >= 0 and inputs.max() < limits.WIDTH, "a table reads no such input")
        shape = neurons, 1 << fan_in
        require(entries.shape == shape, f"entries of shape {shape} are needed, not {entries.shape}")
        are_bits = entries.dtype.kind in "biuf" and np.isin(entries, (0, 1)).all()
        require(are_bits, "a table's entries must be 0 or 1")
        object.__setattr__(self, "inputs", inputs.astype(np.int64, copy=False))
        object.__setattr__(self, "entries", entries.astype(bool, copy=False))

    @property
    def neurons(self) -> int:
        return len(self.inputs)

    @property
    def fan_in(self) -> int:
        return int(self.inputs.shape[1])

    def images(self, read: Image) -> list[Image]:
        return [Image(1, 1, self.neurons)]


def group_weights(outputs: int, group: int) -> Weights:
    """Those of a head in which each output counts its own run of `group` neurons."""
    return np.repeat(np.eye(outputs, dtype=np.int8), group, axis=1)
