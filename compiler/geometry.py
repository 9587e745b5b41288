"""How a layer reads an image: its window, its pools, and what its padding does to its sums."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xnorforge.model.network import Integers, Network, Weights
from xnorforge.model.windows import Axis, Image, Pool, Window


class Kinds(NamedTuple):
    """Along one axis: the kind of each output, and for each kind, which taps lie in the image."""

    of_outputs: tuple[int, ...]
    inside: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Geometry:
    """The hardware reads padding as the code `fill`, which is `unread` below its true value.

    That is 0 if the padding is a level of the input. If not, as with 0 among signs, pixels are of
    different *kinds*, by which of their taps are padding, and each kind has its own thresholds.
    """

    image: Image
    window: Window
    pools: tuple[Pool, ...] = ()
    fill: int = 0
    unread: int = 0

    @classmethod
    def dense(cls, image: Image) -> "Geometry":
        return cls(image, Window.covering(image))

    @property
    def is_dense(self) -> bool:
        return self.window == Window.covering(self.image) and not self.pools

    @property
    def padding(self) -> tuple[int, bool]:
        """What of the padding is built into the hardware."""
        return self.fill, bool(self.unread)

    @cached_property
    def is_padded(self) -> bool:
        return self.window.reads_padding(self.image)

    @cached_property
    def outputs(self) -> Image:
        """Of one channel, before the pools."""
        return self.window.over(self.image, 1)

    @cached_property
    def row_kinds(self) -> Kinds:
        return self._kinds(self.window.rows, self.image.height)

    @cached_property
    def column_kinds(self) -> Kinds:
        return self._kinds(self.window.columns, self.image.width)

    def _kinds(self, axis: Axis, size: int) -> Kinds:
        """The kind with the most taps inside comes first."""
        padded = ~axis.inside(size) & bool(self.unread)
        kinds, of_outputs = np.unique(padded, axis=0, return_inverse=True)
        return Kinds(tuple(of_outputs.ravel().tolist()), ~kinds)

    def unread_sums(self, weights: Weights) -> Integers:
        """What each neuron's sum lacks, for each kind of pixel: by kind of column, then of row."""
        rows, columns = self.row_kinds.inside, self.column_kinds.inside
        taps = weights.reshape(len(weights), self.window.taps, -1).sum(axis=2, dtype=np.int64)
        inside = columns[:, None, None, :] & rows[None, :, :, None]
        return np.asarray(self.unread * ~inside.reshape(-1, self.window.taps) @ taps.T)


def geometry_of(network: Network, index: int) -> Geometry | None:
    """That of one of its layers. There is none for a dense layer that reads a dense layer."""
    image, window = network.images[index], network.windows[index]
    if window is None:
        return Geometry.dense(image) if index and network.windows[index - 1] else None
    layer, levels = network.convolutions[index], network.input_levels[index]
    above_lowest = layer.fill - levels.lowest if window.reads_padding(image) else 0
    code, off_level = divmod(above_lowest, levels.step)
    if off_level or not 0 <= code < levels.count:
        return Geometry(image, window, layer.pools, unread=above_lowest)
    return Geometry(image, window, layer.pools, code)
