"""Choosing a model's `RawFormat`. The rules are in docs/raw-inputs.md.

A model does not say whether its data was whole numbers, so we judge that from its cuts and its
range. A wrong guess changes no answer: it only makes the format less handy.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.encoders import is_rounding
from xnorforge.model.encoding import raster_order
from xnorforge.model.expected_range import (
    BYTE_SCALES,
    BYTES,
    SMALLEST_IMAGE,
    expected_range,
    turns,
    unscaled,
)
from xnorforge.model.input_range import LARGEST_NORMALISED, LOWEST_RAW_CUT, feature_name
from xnorforge.model.network import CutEncoder, IntegerEncoder, Network, Reals
from xnorforge.model.raw_format import RawFormat, RawOptions

Flags = NDArray[np.bool_]
# Unless the inputs are pixels, they get the first of these that will do.
USUAL_BITS = (16, limits.RAW_BITS)
# Whole numbers are fine enough for a feature whose range is this wide.
WIDE_RANGE = 128
# Fixed point leaves room for values this many times as large as the range's ends.
HEADROOM = 2
# Undoing the input scale may move a number by this share of itself.
ROUNDING_ERROR = 1e-12


def choose_format(network: Network, options: RawOptions) -> RawFormat:
    with np.errstate(all="ignore"):
        return _Chooser(network, options).choose().of_features(raster_order(network))


class _Chooser:
    """Its arrays are in the order of the encoder's features, and in the data's units."""

    def __init__(self, network: Network, options: RawOptions) -> None:
        self.network, self.encoder, self.options = network, network.encoder, options
        self.zeros = np.zeros(self.encoder.features)
        self.is_trained = network.training_range is not None
        self.is_image = bool(network.image) or self.encoder.features >= SMALLEST_IMAGE
        self.expected = expected_range(network)
        first, last = turns(network)
        self.first_cut, self.last_cut = (
            np.where(first <= last, end, 0) + self.zeros for end in (first, last)
        )

    def choose(self) -> RawFormat:
        encoder, bits, scale = self.encoder, self.options.bits, self.options.scale
        if scale is not None:
            return self.at_scale(scale)
        if self.takes_pixels and (bits or 8) >= 8:
            return self.pixels(bits or 8)
        if is_rounding(encoder):
            keeps_codes = encoder.rounding == "exact" or encoder.bits > 8
            if keeps_codes and (bits or encoder.bits) >= encoder.bits:
                return self.as_codes(encoder)
        self.require_units()
        for each in (bits,) if bits else USUAL_BITS:
            chosen, good = self.in_bits(each)
            if good.all() and (self.holds(self.whole(each), *self.range) | ~self.are_whole).all():
                break
        if not good.all():
            more = "more --raw-bits, or " * (chosen.bits < limits.RAW_BITS)
            raise InputError(
                f"{feature_name(self.network, int(good.argmin()))} has cuts so close together "
                f"that raw inputs of {chosen.bits} bits cannot tell them apart; give {more}"
                "your sensor's own --raw-scale"
            )
        return chosen

    @cached_property
    def takes_pixels(self) -> bool:
        network, encoder = self.network, self.encoder
        if isinstance(encoder, IntegerEncoder) and encoder.bits > 8:
            rules = np.unique([encoder.origin, encoder.step], axis=1).shape[1]
            if rules > (network.image.channels if network.image else 1):
                return False  # each pixel would need a large table of its own
        if abs(network.input_scale or 1) in BYTE_SCALES:
            return True
        if not self.is_image or self.expected.usual_range != BYTES:
            return False
        is_coarse = encoder.levels.bits <= 8
        return is_coarse and (not self.is_trained or bool(self.reaches_codes(self.pixels(8)).all()))

    def pixels(self, bits: int) -> RawFormat:
        """Unsigned whole numbers as they are."""
        return RawFormat(bits, False, self.zeros, self.zeros + 1)

    def as_codes(self, encoder: IntegerEncoder) -> RawFormat:
        """The model's own integers."""
        scales = float(self.network.input_scale or 1) / encoder.step
        origins = unscaled(self.network, encoder.origin)
        bits = self.options.bits or encoder.bits
        return RawFormat(bits, encoder.signed, _tidied(origins), _tidied(scales))

    def at_scale(self, scale: float) -> RawFormat:
        low, high = (self.zeros, self.zeros + 255) if self.takes_pixels else self.range
        usual = (8, *USUAL_BITS) if self.takes_pixels else USUAL_BITS
        for bits in (self.options.bits,) if self.options.bits else usual:
            chosen = RawFormat(bits, bool((low < 0).any()), self.zeros, self.zeros + scale)
            if (fits := self.holds(chosen, low, high)).all():
                return chosen
        # Only training tells what the data holds. Another model may have cuts to spare.
        if not self.is_trained and self.options.bits:
            return chosen
        feature = int(fits.argmin())
        raise InputError(
            f"{feature_name(self.network, feature)} runs from {low[feature]:.6g} to "
            f"{high[feature]:.6g}, which at --raw-scale {scale:g} is beyond {chosen.bits} bits; "
            "lower the scale" + ", or give more --raw-bits" * (chosen.bits < limits.RAW_BITS)
        )

    def require_units(self) -> None:
        peak = max(-self.first_cut.min(), self.last_cut.max())
        if self.network.input_scale is None and self.is_image and peak <= LARGEST_NORMALISED:
            raise InputError(
                "--raw-inputs must know how pixels become the model's inputs, and the model does "
                "not say; give --input-scale, such as 1/255, or 1 if your data is already scaled"
            )

    def whole(self, bits: int) -> RawFormat:
        """Whole numbers as they are."""
        return RawFormat(bits, bool((self.range[0] < 0).any()), self.zeros, self.zeros + 1)

    def in_bits(self, bits: int) -> tuple[RawFormat, Flags]:
        """The plainest format that suits each feature, and whether one does."""
        (low, high), whole = self.range, self.whole(bits)
        peak = HEADROOM * np.maximum(-low, high)
        fixed = replace(whole, scales=_power_of_two(max(1, whole.highest) / peak))
        # Far from 0, a narrow range would leave most of the bits unused.
        is_fine = ((high - low) * fixed.scales >= 2 ** (bits / 2)) | (low == high)
        ways = [
            (whole, self.are_whole & self.holds(whole, low, high)),
            (fixed, is_fine),
            (_centred(whole, low, high), np.True_),
            (_centred(whole, self.first_cut, self.last_cut), np.True_),
        ]
        good = [suits & self.reaches_codes(way) for way, suits in ways]
        origins = np.select(good, [way.origins for way, _ in ways])
        scales = np.select(good, [way.scales for way, _ in ways], 1)
        return replace(whole, origins=origins, scales=scales), np.asarray(np.any(good, axis=0))

    @cached_property
    def range(self) -> tuple[Reals, Reals]:
        """What the training data and the cuts cover. A lone cut gets room on both sides."""
        low, high = self.first_cut, self.last_cut
        if self.is_trained:
            return np.minimum(low, self.expected.low), np.maximum(high, self.expected.high)
        room = np.where(abs(low) >= LOWEST_RAW_CUT, abs(low), LARGEST_NORMALISED) * (low == high)
        return low - room, high + room

    @cached_property
    def are_whole(self) -> Flags:
        """Whether each feature looks as if it were whole numbers."""
        low, high = self.range
        if not self.is_trained:
            is_scaled_down = abs(float(self.network.input_scale or 1)) < 1
            is_wide = is_scaled_down | (high - low >= WIDE_RANGE)
            is_lone = self.first_cut == self.last_cut
            return np.where(is_lone, abs(self.first_cut) >= LOWEST_RAW_CUT, is_wide)
        if isinstance(self.encoder, CutEncoder) and self.encoder.cuts.shape[1] > 1:
            # Training puts a thermometer's cuts midway between values.
            return np.asarray(_is_whole(2 * self.cuts).all(axis=1))
        has_whole_ends = _is_whole(self.expected.low) & _is_whole(self.expected.high)
        is_normalised = self.is_image & (high - low <= LARGEST_NORMALISED)
        return np.asarray(has_whole_ends & ~is_normalised | (high - low >= WIDE_RANGE))

    @cached_property
    def cuts(self) -> Reals:
        """Where the codes change: a sorted row for each feature, or one for all."""
        encoder = self.encoder
        if is_rounding(encoder):
            halves = np.arange(encoder.lowest, encoder.highest) + 0.5
            require_few_cuts(encoder.features * len(halves))
            seen = encoder.origin[:, None] + np.outer(encoder.step, halves)
        else:
            seen = np.asarray(encoder.cuts)
        return np.sort(unscaled(self.network, seen), axis=1)

    def reaches_codes(self, way: RawFormat) -> Flags:
        """Whether each feature has a raw input between any two cuts, and beyond both ends."""
        cuts = self.cuts.T
        below = np.floor(way.positions(cuts))
        is_real = np.isfinite(cuts)
        outside = is_real & ~((way.lowest <= below) & (below < way.highest))
        merged = is_real[1:] & (cuts[1:] > cuts[:-1]) & (below[1:] == below[:-1])
        return np.asarray(~outside.any(axis=0) & ~merged.any(axis=0))

    @staticmethod
    def holds(way: RawFormat, low: Reals, high: Reals) -> Flags:
        return (way.positions(low) > way.lowest - 1) & (way.positions(high) < way.highest + 1)


def require_few_cuts(count: int) -> None:
    remedy = "leave out --raw-bits and --raw-scale, or give the model fewer --input-bits"
    limits.require_within(count, limits.RAW_CUTS, "the number of cuts for --raw-inputs", remedy)


def _centred(like: RawFormat, low: Reals, high: Reals) -> RawFormat:
    """With the range in the middle of the raw inputs, and some to spare at each end."""
    scales = _power_of_two(max(1, like.highest - like.lowest - 3) / (high - low))
    middle = np.floor((low + high) / 2 * scales) - (like.lowest + like.highest) // 2
    return replace(like, origins=middle / scales, scales=scales)


def _power_of_two(most: Reals) -> Reals:
    """The largest that is at most this, or 1 where there is no limit."""
    return np.where(np.isfinite(most), 2 ** np.floor(np.log2(most)), 1)


def _is_whole(numbers: Reals) -> Flags:
    return np.asarray(abs(numbers - np.rint(numbers)) <= ROUNDING_ERROR * abs(numbers))


def _tidied(numbers: Reals) -> Reals:
    return np.where(_is_whole(numbers), np.rint(numbers), numbers)
