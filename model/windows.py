"""Images, and the windows that convolutions and pools slide over them.

A signal in one dimension is an image of one row. A flat vector is an image of one pixel.
"""

from dataclasses import dataclass, fields
from operator import index
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xnorforge.model.levels import Levels
from xnorforge.model.validity import Integers, require


class Image(NamedTuple):
    """Its values lie in raster order: row by row, then pixel by pixel, then channel by channel."""

    height: int
    width: int
    channels: int

    def __str__(self) -> str:
        return "x".join(map(str, self))

    @property
    def pixels(self) -> int:
        return self.height * self.width

    @property
    def size(self) -> int:
        return self.pixels * self.channels


@dataclass(frozen=True)
class Axis:
    """A window along one direction, which has padding `before` and `after` the image."""

    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, index(getattr(self, field.name)))
        require(min(self.kernel, self.stride, self.dilation) >= 1, f"{self} has a size below 1")
        require(min(self.before, self.after) >= 0, f"{self} has negative padding")

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    def outputs(self, size: int) -> int:
        return (self.before + size + self.after - self.span) // self.stride + 1

    def places(self, size: int) -> Integers:
        """What each output reads with each tap. Places outside the image are padding."""
        starts = np.arange(self.outputs(size)) * self.stride - self.before
        return starts[:, None] + np.arange(self.kernel) * self.dilation

    def inside(self, size: int) -> NDArray[np.bool_]:
        """Which of the `places` are not padding."""
        places = self.places(size)
        return (places >= 0) & (places < size)


@dataclass(frozen=True)
class Window:
    rows: Axis
    columns: Axis

    @classmethod
    def covering(cls, image: Image) -> "Window":
        return cls(Axis(image.height), Axis(image.width))

    @property
    def taps(self) -> int:
        return self.rows.kernel * self.columns.kernel

    def over(self, image: Image, channels: int) -> Image:
        """The image that it makes."""
        made = Image(self.rows.outputs(image.height), self.columns.outputs(image.width), channels)
        require(min(made) >= 1, f"a window is larger than its image of {image}")
        return made

    def reads_padding(self, image: Image) -> bool:
        return not (self.rows.inside(image.height).all() and self.columns.inside(image.width).all())

    def patches(self, images: NDArray[Any], fill: float) -> NDArray[Any]:
        """From samples, rows, columns and channels, a view with the two taps before the last."""
        rows, columns = self.rows, self.columns
        padding = ((0, 0), (rows.before, rows.after), (columns.before, columns.after), (0, 0))
        padded = np.pad(images, padding, constant_values=fill) if np.any(padding) else images
        spans = np.lib.stride_tricks.sliding_window_view(padded, (rows.span, columns.span), (1, 2))
        taps = spans[:, :: rows.stride, :: columns.stride, :, :: rows.dilation, :: columns.dilation]
        return np.moveaxis(taps, 3, 5)


@dataclass(frozen=True, eq=False)
class Pool:
    """For each channel, the largest level in each window, or the sum of them. Padding is ignored.

    A channel that is set in `minima` takes the smallest. That is what a max pool comes to before a
    batch norm with a negative scale.
    """

    window: Window
    kind: Literal["max", "sum"] = "max"
    minima: NDArray[np.bool_] | None = None

    def over(self, image: Image) -> Image:
        window, made = self.window, self.window.over(image, image.channels)
        require(self.kind in ("max", "sum"), f"there is no pool of the kind {self.kind!r}")
        if self.minima is not None:
            sound = self.minima.shape == (image.channels,) and self.minima.dtype == bool
            require(
                sound and self.kind == "max", "minima are a flag for each channel of a max pool"
            )
        insides = window.rows.inside(image.height), window.columns.inside(image.width)
        require(all(each.any(axis=1).all() for each in insides), "a pool reads nothing but padding")
        require(self.kind == "max" or not window.reads_padding(image), "a sum cannot be padded")
        return made

    def levels(self, inputs: Levels) -> Levels:
        taps = self.window.taps if self.kind == "sum" else 1
        return Levels(inputs.lowest * taps, inputs.step, (inputs.count - 1) * taps + 1)
