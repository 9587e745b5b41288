"""From the user's data to the codes that the hardware takes."""

import logging
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xnorforge.base.errors import InputError
from xnorforge.model.blocks import blocks
from xnorforge.model.columns import to_features
from xnorforge.model.data_table import as_array
from xnorforge.model.input_range import require_expected_range
from xnorforge.model.network import CutEncoder, IntegerEncoder, Network, Reals
from xnorforge.model.reading import Array

Codes = NDArray[np.integer[Any]]
# How far from a whole code an exact input may lie after scaling in floating point.
WHOLE = 1e-6

log = logging.getLogger(__name__)


class _Checked(np.ndarray[Any, Any]):
    """Samples that are right for `network`. An array made from them is right for none."""

    network: Network | None = None


def as_samples(network: Network, data: ArrayLike) -> Array:
    """The data with one sample along its first axis, checked against the model's input."""
    if isinstance(data, _Checked) and data.network is network:
        return np.asarray(data)
    array = to_features(as_array(data), network.columns)
    features = network.encoder.features
    if array.size == features and math.prod(array.shape[1:]) != features:
        array = array[None]
    shape = array.shape[1:]
    if array.ndim == 0 or math.prod(shape) != features:
        raise InputError(
            f"the model takes {features} values a sample, but the data has shape {array.shape}"
        )
    array = _in_model_order(network, array)
    require_expected_range(network, array)
    return array


def sample_shape(network: Network) -> tuple[int, ...]:
    """The shape that the source declared. If that is flat, an image network still has one."""
    is_flat = len(_long_axes(network.input_shape)) < 2
    if network.image and is_flat:
        return _image_shape(network, network.channels_first)
    return network.input_shape


def _image_shape(network: Network, channels_first: bool) -> tuple[int, ...]:
    height, width, _ = image = network.images[0]
    channels = network.encoder.features // image.pixels
    return (channels, height, width) if channels_first else (height, width, channels)


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size != 1]


def _in_model_order(network: Network, samples: Array) -> Array:
    """Images whose channels can only be at the other end have them moved. Nothing is guessed."""
    shape, own, first = samples.shape[1:], sample_shape(network), network.channels_first
    given, wanted = _long_axes(shape), _long_axes(own)
    if len(given) < 2 or len(wanted) < 2 or given == wanted:
        return samples
    if network.image and wanted == _long_axes(_image_shape(network, first)):
        other = _image_shape(network, not first)
        if given == _long_axes(other):
            return np.moveaxis(samples.reshape(-1, *other), *((3, 1) if first else (1, 3)))
    raise InputError(
        f"the model takes samples of shape {own}, not {shape}; "
        "put the data's axes in the model's order"
    )


def checked(network: Network, data: ArrayLike) -> Array:
    """`as_samples`, for data that several steps will read: none of them checks it again."""
    samples = as_samples(network, data).view(_Checked)
    samples.network = network
    return samples


def scaled(network: Network, data: Array) -> Reals:
    """What the encoder sees. Dividing last makes 51/255 exactly the float nearest to 0.2."""
    seen = data.astype(np.float64)
    scale = network.input_scale or 1
    if scale.numerator != 1:
        seen *= float(scale.numerator)
    if scale.denominator != 1:
        seen /= float(scale.denominator)
    if network.input_offset:
        seen += float(network.input_offset)
    return seen


def code_blocks(network: Network, samples: Array) -> Iterator[Codes]:
    """Encode the result of `as_samples`, a block of rows at a time."""
    return (in_raster_order(network, codes) for codes in _feature_codes(network, samples))


def in_raster_order(network: Network, codes: Codes) -> Codes:
    """From rows of codes in the order of the encoder's features, the same pixel by pixel."""
    if not (network.image and network.channels_first):
        return codes
    pixels, cuts = network.image.pixels, network.encoder.width // network.encoder.features
    return codes.reshape(len(codes), -1, pixels, cuts).swapaxes(1, 2).reshape(codes.shape)


def raster_order(network: Network) -> NDArray[np.intp]:
    """The numbers of the encoder's features, in the order of their codes."""
    features = np.arange(network.encoder.features)
    if not (network.image and network.channels_first):
        return features
    return features.reshape(-1, network.image.pixels).T.ravel()


def _feature_codes(network: Network, samples: Array) -> Iterator[Codes]:
    encoder = network.encoder
    shortcut = _byte_shortcut(network) if samples.dtype == np.uint8 else None
    clipped = 0
    for start, block in blocks(samples, max(network.widths)):
        if shortcut:
            yield shortcut(block)
            continue
        if block.dtype.kind == "f":
            _refuse_non_finite(block, start)
        seen = scaled(network, block)
        if isinstance(encoder, CutEncoder):
            above = seen[:, :, None] > encoder.cuts
            if encoder.zero_until is not None:
                zero = np.asarray((above & (seen[:, :, None] <= encoder.zero_until)).any(axis=2))
                rule = "makes the input's Sign return 0; import with --sign-of-zero 1 or -1"
                refuse_values(zero, block, start, rule)
            yield above.reshape(len(block), -1).view(np.uint8)
        elif encoder.cuts is not None:
            yield _count_cuts(encoder.cuts, seen) + encoder.lowest
        else:
            codes, outside = _round(encoder, seen, block, start)
            clipped += outside
            yield codes
    if clipped:
        log.warning("%d values lie outside the model's input range and were clipped", clipped)


def require_finite_data(data: Array) -> None:
    if data.dtype.kind == "f":
        for start, block in blocks(data):
            _refuse_non_finite(block, start)


def _refuse_non_finite(block: Array, start: int) -> None:
    refuse_values(~np.isfinite(block), block, start, "is not a finite number")


def refuse_values(wrong: Array, block: Array, start: int, rule: str) -> None:
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        place = f"row {start + row + 1}, column {column + 1} of the data"
        raise InputError(f"{place}: {block[row, column]} {rule}")


def _round(encoder: IntegerEncoder, seen: Reals, block: Array, start: int) -> tuple[Codes, int]:
    """The codes, and how many of them we clipped where the source would not."""
    ideal = (seen - encoder.origin) / encoder.step
    codes = np.rint(ideal).clip(encoder.lowest, encoder.highest)
    if encoder.rounding == "exact":
        rule = f"is not one of the model's {encoder.bits}-bit integers; set --input-range"
        refuse_values(abs(ideal - codes) > WHOLE, block, start, rule)
    outside = (abs(ideal - codes) > 1).sum() if encoder.rounding == "approximate" else 0
    return codes.astype(np.int32), int(outside)


def _count_cuts(cuts: Reals, seen: Reals) -> Codes:
    if len(cuts) == 1:
        return np.searchsorted(cuts[0], seen).astype(np.int32)
    columns = [np.searchsorted(row, column) for row, column in zip(cuts, seen.T, strict=True)]
    return np.stack(columns, axis=1).astype(np.int32)


def _byte_shortcut(network: Network) -> Callable[[Array], Codes] | None:
    """Bytes have only 256 values, so the scale and the cuts can be applied to those once."""
    encoder = network.encoder
    seen = scaled(network, np.arange(256))
    if isinstance(encoder, IntegerEncoder):
        if encoder.cuts is None or len(encoder.cuts) > 1:
            return None
        return (_count_cuts(encoder.cuts, seen) + encoder.lowest).take
    if seen[0] > seen[-1] or encoder.zero_until is not None:
        return None
    highest_off = np.searchsorted(seen, encoder.cuts, side="right") - 1
    limit = highest_off.astype(np.int16 if highest_off.min() < 0 else np.uint8)
    return lambda block: (block[:, :, None] > limit).reshape(len(block), -1).view(np.uint8)
