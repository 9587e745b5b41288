"""A window as a format states it, and as it then lies on the image that a flow carries.

Tensors here have the batch first, then one or two axes of pixels, and the channels last.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.model.folding.refusal import ONE_CHAIN, USE_SUPPORTED, refusal
from xnorforge.model.folding.stage import convolved, max_pooled
from xnorforge.model.importers.flow import Flow, require_small_tensor
from xnorforge.model.reading import Array
from xnorforge.model.windows import Axis, Image, Window

NAMED_PADDINGS = ("valid", "same", "same_lower", "causal")


@dataclass(frozen=True)
class Sliding:
    """Each size is one number, or one for each axis of pixels.

    `padding` is such a size, a pair of before and after for each axis, or a name. Where "same" is
    uneven the extra goes after, and for "same_lower" before. With `ceil`, a last window that is
    only partly inside counts too.
    """

    kernel: ArrayLike
    strides: ArrayLike = 1
    dilations: ArrayLike = 1
    padding: ArrayLike = "valid"
    ceil: bool = False

    def window(self, sizes: Sequence[int]) -> Window:
        """On a tensor with this many pixels along each axis."""
        if len(sizes) not in (1, 2):
            raise refusal(f"it slides in {len(sizes)} dimensions, and not 1 or 2", USE_SUPPORTED)
        given = {"kernel": self.kernel, "stride": self.strides, "dilation": self.dilations}
        table = np.array([_whole(*item, (len(sizes),), least=1) for item in given.items()])
        axes = [Axis(*column) for column in table.T]
        for index, size in enumerate(sizes):
            before, after = self._margins(axes[index], sizes, index)
            axis = replace(axes[index], before=before, after=after)
            spare = before + size + after - axis.span
            count = (-(-spare // axis.stride) if self.ceil else spare // axis.stride) + 1
            count -= self.ceil and (count - 1) * axis.stride >= before + size
            if count < 1:
                raise refusal(
                    f"its window spans {axis.span} pixels, and its input only {size}",
                    "check the input's shape",
                )
            require_small_tensor([count, axis.span])
            axes[index] = _with_outputs(axis, size, count)
        return Window(*[Axis(), *axes][-2:])

    def _margins(self, axis: Axis, sizes: Sequence[int], index: int) -> tuple[int, int]:
        name = self.padding
        if not isinstance(name, str):
            pairs = name if np.ndim(name) == 2 else np.reshape(name, (-1, 1))
            before, after = _whole("padding", pairs, (len(sizes), 2), least=0)[index]
            return before, after
        if name not in NAMED_PADDINGS:
            raise refusal(f"its padding is {name!r}", f"give sizes, or one of {NAMED_PADDINGS}")
        if name in ("valid", "causal"):
            return (axis.span - 1) * (name == "causal"), 0
        needed = max(0, axis.span - 1 - (sizes[index] - 1) % axis.stride)
        before = (needed + (name == "same_lower")) // 2
        return before, needed - before

    def convolve(self, x: Array, kernel: Array, fill: ArrayLike) -> Array:
        """In floats. `kernel` has the neurons first, and is otherwise laid out as `x` is."""
        weights, window = kernel.reshape(len(kernel), -1), self.window(x.shape[1:-1])
        return _with_rank(convolved(_maps(x), window, weights, np.asarray(fill)), x.ndim)

    def pool(self, x: Array) -> Array:
        return _with_rank(max_pooled(_maps(x), self.window(x.shape[1:-1])), x.ndim)


@dataclass(frozen=True, eq=False)
class Placement:
    """A window on an image. The padding of the tensor has become the window's own.

    `places` are those of one sample, as the image's rows, columns and channels. The tensor has
    these `channels` in turn, and if it is `turned`, the image's columns as its rows.
    """

    image: Image
    window: Window
    places: Array
    channels: Array
    turned: bool
    channels_first: bool
    pads_itself: bool
    is_padded: bool

    @classmethod
    def of(cls, sliding: Sliding, x: Flow, is_input: bool) -> "Placement":
        """The model's input is whatever image its first convolution takes it for."""
        window, grid = sliding.window(x.places.shape[1:-1]), _maps(x.places)
        outer = Image(*grid.shape[1:])
        rows, columns = (np.flatnonzero((grid >= 0).any(axis=(0, other, 3))) for other in (2, 1))
        inner = grid[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        down = _inside(window.rows, outer.height, rows)
        across = _inside(window.columns, outer.width, columns)
        flags = window.reads_padding(outer), inner.shape != grid.shape
        # A single column is a signal in one dimension, which is best read as one row.
        is_column = inner.shape[1] > inner.shape[2] == 1
        for turned, channels_first in product((is_column, not is_column), (False, is_input)):
            seen = inner.swapaxes(1, 2) if turned else inner
            image = Image(*seen.shape[1:])
            places = _numbered(len(seen), image, channels_first)
            channels = np.argsort(np.argsort(seen[0, 0, 0]))
            is_whole = image.size == x.image.size if is_input else image == x.image
            if is_whole and np.array_equal(places[..., channels], seen):
                window = Window(across, down) if turned else Window(down, across)
                return cls(image, window, places[0], channels, turned, channels_first, *flags)
        raise refusal(
            f"its input, {x.places.shape}, is not one whole image: something before it crops or "
            "reshapes that, or pads its channels",
            f"{ONE_CHAIN}, with no cropping. For a causal convolution, pad only the start",
        )

    def weights(self, kernel: Array) -> Array:
        """A kernel in the tensor's order, in the image's: by neuron, row, column and channel."""
        taps = _maps(kernel)[..., np.argsort(self.channels)]
        return taps.swapaxes(1, 2) if self.turned else taps

    def result(self, x: Flow, channels: int) -> tuple[Image, Array]:
        """The image that the window makes of `x`, and the places of that as a tensor like `x`."""
        made, batch = self.window.over(self.image, channels), x.segment.batch
        require_small_tensor([batch, *made])
        places = _numbered(batch, made, channels_first=False)
        return made, _with_rank(places.swapaxes(1, 2) if self.turned else places, x.places.ndim)


def _whole(what: str, sizes: ArrayLike, shape: tuple[int, ...], least: int) -> Array:
    array = np.asarray(sizes)
    fits = array.ndim <= len(shape) and all(
        have in (1, need) for have, need in zip(array.shape, shape, strict=False)
    )
    if not (fits and array.dtype.kind in "iu" and array.min() >= least):
        raise refusal(
            f"its {what} is {array.tolist()}",
            f"give a whole number from {least} up, or one for each of its {shape[0]} axes",
        )
    return np.broadcast_to(array.astype(np.int64), shape)


def _with_outputs(axis: Axis, size: int, count: int) -> Axis:
    """With just the padding after it that `count` outputs need."""
    return replace(axis, after=max(0, (count - 1) * axis.stride + axis.span - axis.before - size))


def _inside(axis: Axis, size: int, real: Array) -> Axis:
    """The same window, on only the `real` ones of `size` pixels."""
    moved = replace(axis, before=axis.before + real[0])
    return _with_outputs(moved, real[-1] + 1 - real[0], axis.outputs(size))


def _numbered(batch: int, image: Image, channels_first: bool) -> Array:
    places = np.arange(batch * image.size)
    if channels_first:
        return np.moveaxis(places.reshape(batch, image.channels, *image[:2]), 1, -1)
    return places.reshape(batch, *image)


def _maps(tensor: Array) -> Array:
    return tensor[:, None] if tensor.ndim == 3 else tensor


def _with_rank(maps: Array, rank: int) -> Array:
    return maps[:, 0] if rank == 3 else maps
