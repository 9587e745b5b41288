"""Images, and the windows that convolutions and pools slide over them.

A signal in one dimension is an image of one row. A flat vector is an image of one pixel.
"""

from dataclasses import asdict, astuple, dataclass, fields
from operator import index
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xnorforge.model import limits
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
        limits.require_within(max(astuple(self)), limits.WIDTH, f"the largest size in {self}")

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    def padded(self, size: int) -> int:
        return self.before + size + self.after

    def outputs(self, size: int) -> int:
        return (self.padded(size) - self.span) // self.stride + 1

    def places(self, size: int) -> Integers:
        """What each output reads with each tap. Places outside the image are padding."""
        starts = np.arange(self.outputs(size)) * self.stride - self.before
        return starts[:, None] + np.arange(self.kernel) * self.dilation

    def inside(self, size: int) -> NDArray[np.bool_]:
        """Which of the `places` are not padding."""
        places = self.places(size)
        return (places >= 0) & (places < size)


def _once(between: str, first: str, second: str) -> str:
    return first if first == second else first + between + second


@dataclass(frozen=True)
class Window:
    rows: Axis
    columns: Axis

    @classmethod
    def covering(cls, image: Image) -> "Window":
        return cls(Axis(image.height), Axis(image.width))

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Window":
        return cls(Axis(**fields["rows"]), Axis(**fields["columns"]))

    def __str__(self) -> str:
        """Such as "3x3, stride 2, padding 1". Rows come before columns, and 0+1 is one after."""
        axes = self.rows, self.columns
        options = {
            "stride": ([str(axis.stride) for axis in axes], "1"),
            "dilation": ([str(axis.dilation) for axis in axes], "1"),
            "padding": ([_once("+", str(axis.before), str(axis.after)) for axis in axes], "0"),
        }
        words = (
            f", {name} {_once(' by ', *pair)}"
            for name, (pair, plain) in options.items()
            if set(pair) != {plain}
        )
        return self.kernel + "".join(words)

    @property
    def kernel(self) -> str:
        return f"{self.rows.kernel}x{self.columns.kernel}"

    @property
    def taps(self) -> int:
        return self.rows.kernel * self.columns.kernel

    def over(self, image: Image, channels: int) -> Image:
        """The image that it makes."""
        made = Image(self.rows.outputs(image.height), self.columns.outputs(image.width), channels)
        require(min(made) >= 1, f"a window is larger than its image of {image}")
        padded = self.rows.padded(image.height) * self.columns.padded(image.width) * image.channels
        reads = max(made.height * self.rows.kernel, made.width * self.columns.kernel)
        for amount, limit, what in (
            (max(padded, made.size), limits.MAP_VALUES, "the number of values in a layer's image"),
            (reads, limits.MAP_VALUES, "the number of a window's taps along an image"),
            (made.size * self.taps, limits.PRODUCTS, "the number of a window's taps in an image"),
        ):
            limits.require_within(amount, limit, what, "use smaller images")
        return made

    def reads_padding(self, image: Image) -> bool:
        return not (self.rows.inside(image.height).all() and self.columns.inside(image.width).all())

    def always_meets(self, image: Image) -> bool:
        """Whether it reads some pixel wherever it lies."""
        insides = self.rows.inside(image.height), self.columns.inside(image.width)
        return all(each.any(axis=1).all() for each in insides)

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

    def __str__(self) -> str:
        return f"{self.kind} pool {self.window}"

    def to_dict(self) -> dict[str, Any]:
        minima = None if self.minima is None else self.minima.tolist()
        return {"window": asdict(self.window), "kind": self.kind, "minima": minima}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Pool":
        minima = None if fields["minima"] is None else np.array(fields["minima"])
        return cls(Window.from_dict(fields["window"]), fields["kind"], minima)

    def over(self, image: Image) -> Image:
        window, made = self.window, self.window.over(image, image.channels)
        require(self.kind in ("max", "sum"), f"there is no pool of the kind {self.kind!r}")
        if self.minima is not None:
            sound = self.minima.shape == (image.channels,) and self.minima.dtype == bool
            require(
                sound and self.kind == "max", "minima are a flag for each channel of a max pool"
            )
        require(window.always_meets(image), "a pool reads nothing but padding")
        require(self.kind == "max" or not window.reads_padding(image), "a sum cannot be padded")
        return made

    def levels(self, inputs: Levels) -> Levels:
        taps = self.window.taps if self.kind == "sum" else 1
        return Levels(inputs.lowest * taps, inputs.step, (inputs.count - 1) * taps + 1)
