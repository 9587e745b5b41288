"""Choosing how features become the first layer's inputs."""

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.network import CutEncoder, Encoder, IntegerEncoder, Reals
from xnorforge.model.reading import Array

# A thermometer code aims at this many inputs in all, within the range of cuts below.
THERMOMETER_WIDTH = 256
FEWEST_CUTS, MOST_CUTS = 4, 64
INTEGER_BITS = 4
# The share at each end of a feature's values that its integer range may leave out.
OUTLIERS = 0.001


def fit_encoder(data: Array, images: bool, encoding: str | None, bits: int | None) -> Encoder:
    """All pixels of an image share one rule, so that their codes can be shifted."""
    features = data[0].size
    columns = data.reshape(1, -1) if images else data.reshape(len(data), -1).T
    encoding = encoding or _choose(columns, images, bits)
    if encoding == "integer":
        bits = bits or INTEGER_BITS
        limits.require_within(bits, limits.INPUT_BITS, "the number of bits in an integer input")
        low, high = (np.broadcast_to(ends, features) for ends in feature_ranges(columns))
        step = np.where(high > low, (high - low) / (2**bits - 1), 1)
        return IntegerEncoder(bits, False, low.copy(), step)
    if encoding == "cut":
        if bits not in (None, 1):
            raise InputError(f"the cut encoding has 1 bit a feature, not {bits}; use thermometer")
        cuts = columns.mean(axis=1, dtype=np.float64, keepdims=True)
    else:
        bits = bits or default_cuts(features)
        limits.require_within(features * bits, limits.WIDTH, "the number of inputs")
        cuts = np.array([_even_cuts(column, bits) for column in columns])
    return CutEncoder(np.broadcast_to(cuts, (features, cuts.shape[1])).copy())


def default_cuts(features: int) -> int:
    return min(max(THERMOMETER_WIDTH // features, FEWEST_CUTS), MOST_CUTS)


def are_two_valued(samples: Array) -> bool:
    return bool(((samples == samples.min(axis=0)) | (samples == samples.max(axis=0))).all())


def feature_ranges(columns: Array) -> tuple[Reals, Reals]:
    """The low and the high end of each, leaving out outliers."""
    low, high = np.array([_range(column) for column in columns]).T
    return low, high


def _choose(columns: Array, images: bool, bits: int | None) -> str:
    if bits in (None, 1) and (images or are_two_valued(columns.T)):
        return "cut"
    return "thermometer" if len(columns) * FEWEST_CUTS <= THERMOMETER_WIDTH else "integer"


def _range(column: Array) -> Reals:
    values = column.astype(np.float64)
    low, high = np.quantile(values, [OUTLIERS, 1 - OUTLIERS])
    return np.array([low, high] if low < high else [values.min(), values.max()])


def _even_cuts(column: Array, count: int) -> Reals:
    """Cuts that share out the distinct values evenly, each midway between two of them."""
    values = np.unique(column).astype(np.float64)
    gaps = values[:-1] / 2 + values[1:] / 2 if len(values) > 1 else values
    return gaps[np.arange(1, count + 1) * len(gaps) // (count + 1)]
