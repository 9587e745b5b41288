"""Refusing data that a model plainly was not made for. The rules are in docs/data.md.

Each verdict rests on most of the samples, so that no outlier decides it. All values here are in the
data's units, before the input scale.
"""

import logging
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model.blocks import spread_rows
from xnorforge.model.network import CutEncoder, IntegerEncoder, Network, Reals
from xnorforge.model.reading import Array

OVERRIDE = "if the data is right as it is, give --any-range"
JUDGED_VALUES, FEWEST_JUDGED_ROWS = 1 << 16, 64
# Fewer rows may all be outliers, unless each is as large as an image.
FEWEST_ROWS, SMALLEST_IMAGE = 3, 256
# In widths of the range. A quantiser may be meant to clip a good deal.
FAR_BEYOND_DATA, FAR_BEYOND_QUANTISER = 0.5, 4
FAR_SHARE_OF_ROW = 0.05
LARGEST_NORMALISED = 4
# Data with more negative values than this share lies around 0.
CENTRED_SHARE = 0.25
BYTES = (0, 255)
BYTE_SCALES = (Fraction(1, 255), Fraction(2, 255))
# A model of bytes may cut them low, but its quantiser has its middle near theirs.
LOWEST_BYTE_CUT, LOWEST_BYTE_MIDDLE = 16, 100
USUAL_RANGES = ((0, 1), (-1, 1), BYTES, (0, 65535))

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Expected:
    """Each feature lies from `low` to `high`, or at most `margin` times that width outside."""

    low: Reals
    high: Reals
    margin: float
    least_peak: float
    usual_range: tuple[int, int] | None


def require_expected_range(network: Network, samples: Array) -> None:
    count = max(FEWEST_JUDGED_ROWS, JUDGED_VALUES // network.encoder.features)
    rows = spread_rows(samples, count).astype(np.float64)
    # Encoding names the place of such a value.
    if not np.isfinite(rows).all():
        return
    with np.errstate(all="ignore"):
        expected = _expected(network)
        fault = (
            _normalised(rows, samples.dtype.kind, expected)
            or _far_outside(rows, expected, network)
            or _standardised(rows, expected)
            or _not_centred(rows, network)
        )
    if fault and (len(rows) >= FEWEST_ROWS or _is_image(rows)):
        raise InputError(f"{fault}. {_remedy(network, rows, expected)}; {OVERRIDE}")
    if fault:
        log.warning("%s", fault)


def _expected(network: Network) -> _Expected:
    if known := network.training_range:
        low, high = np.sort(_unscaled(network, np.array([known.low, known.high])), axis=0)
        peak = abs(float(_unscaled(network, np.array(known.least_peak))))
        return _Expected(low, high, FAR_BEYOND_DATA, peak, _usual_range(low.min(), high.max()))
    if network.input_scale in BYTE_SCALES:
        return _Expected(np.zeros(1), np.full(1, 255.0), FAR_BEYOND_DATA, 255, BYTES)
    low, high = _turns(network)
    known_ends = np.isfinite(low) & np.isfinite(high)
    if not known_ends.any():
        return _Expected(low, high, np.inf, 0, None)
    turn = np.median((low + high)[known_ends]) / 2
    peak = float(np.median(np.maximum(low, -high)[known_ends]))
    usual = _usual_range(low[known_ends].min(), high[known_ends].max())
    encoder = network.encoder
    lowest_turn = LOWEST_BYTE_CUT if isinstance(encoder, CutEncoder) else LOWEST_BYTE_MIDDLE
    if encoder.features >= SMALLEST_IMAGE and lowest_turn <= turn <= 255:
        peak, usual = 255, BYTES
    elif 127 <= turn <= 128:
        usual = BYTES
    if isinstance(encoder, CutEncoder):
        has_ends = encoder.cuts.shape[1] > 2
    else:
        # Exact inputs are refused one by one.
        has_ends = encoder.rounding != "exact"
    margin = FAR_BEYOND_QUANTISER if has_ends else np.inf
    return _Expected(low, high, margin, peak, usual)


def _turns(network: Network) -> tuple[Reals, Reals]:
    """For each feature, or for all, the values beyond which its code changes no more."""
    encoder = network.encoder
    if isinstance(encoder, IntegerEncoder) and encoder.cuts is None:
        seen = encoder.origin[:, None] + np.outer(encoder.step, [encoder.lowest, encoder.highest])
    else:
        seen = np.asarray(encoder.cuts)
    cuts = _unscaled(network, seen)
    finite = np.isfinite(cuts)
    return cuts.min(1, where=finite, initial=np.inf), cuts.max(1, where=finite, initial=-np.inf)


def _unscaled(network: Network, seen: Reals) -> Reals:
    return (seen - float(network.input_offset)) / float(network.input_scale or 1)


def _normalised(rows: Reals, kind: str, expected: _Expected) -> str | None:
    """Small fractions, where the model takes large numbers. A dark image has whole numbers."""
    sizes = abs(rows)
    # Standardising each pixel by itself leaves a few large values in every image.
    is_centred = (rows < 0).mean() > CENTRED_SHARE
    peaks = np.quantile(sizes, 0.95, axis=1) if is_centred else sizes.max(axis=1)
    peak = np.median(peaks)
    if not 0 < peak <= LARGEST_NORMALISED or expected.least_peak < 2 * max(peak, 1):
        return None
    is_binarised = peak == 1 and _is_image(rows) and (len(rows) >= FEWEST_ROWS or kind in "bf")
    if not is_binarised and (rows == np.rint(rows)).all():
        return None
    takes = "{} to {}".format(*expected.usual_range) if expected.usual_range else "larger values"
    return (
        f"the data runs from {rows.min():.3g} to {rows.max():.3g}, as if it were already "
        f"normalised, and the model takes {takes}"
    )


def _far_outside(rows: Reals, expected: _Expected, network: Network) -> str | None:
    """Most of one feature lies far outside its range, or a good share of most rows does."""
    low, high = (np.broadcast_to(end, rows.shape[1]) for end in (expected.low, expected.high))
    if len(rows) < FEWEST_JUDGED_ROWS and _is_image(rows):
        # A few images may be bright where no training image was.
        low, high = np.full_like(low, low.min()), np.full_like(high, high.max())
    room = np.where(high > low, expected.margin * (high - low), np.inf)
    far = (rows < low - room) | (rows > high + room)
    most = max(len(rows) // 2 + 1, min(len(rows), FEWEST_ROWS))
    has_far_rows = (far.mean(axis=1) >= FAR_SHARE_OF_ROW).sum() >= most
    has_far_feature = len(rows) >= FEWEST_ROWS and far.sum(axis=0).max() >= most
    if not has_far_rows and not has_far_feature:
        return None
    feature = int(far.sum(axis=0).argmax())
    values = rows[:, feature]
    return (
        f"{_feature_name(network, feature)} runs from {values.min():.4g} to {values.max():.4g}, "
        f"far outside the {low[feature]:.4g} to {high[feature]:.4g} that the model was made for"
    )


def _standardised(rows: Reals, expected: _Expected) -> str | None:
    """A long tail widens a range so much that values around 0 are not far outside it."""
    if expected.margin > FAR_BEYOND_DATA or len(rows) < FEWEST_ROWS:
        return None
    amounts = (expected.low >= 0) & (expected.high > LARGEST_NORMALISED)
    watched = rows[:, np.broadcast_to(amounts, rows.shape[1])]
    if not watched.size or np.quantile(abs(rows), 0.95) > LARGEST_NORMALISED:
        return None
    if np.median((watched < 0).mean(axis=0)) <= CENTRED_SHARE:
        return None
    return "the data lies around 0, as if it were already normalised, and the model takes 0 or more"


def _not_centred(rows: Reals, network: Network) -> str | None:
    """Images of 0 to 1 lie within a range of -1 to 1, but may leave every input on."""
    if not _is_image(rows) or _usual_range(rows.min(), rows.max()) != (0, 1):
        return None
    highest_turn = _turns(network)[1].max()
    if not -1 < highest_turn < 0:
        return None
    return f"the data runs from 0 to 1, and every input of the model is on above {highest_turn:.2f}"


def _remedy(network: Network, rows: Reals, expected: _Expected) -> str:
    found, usual = _usual_range(rows.min(), rows.max()), expected.usual_range
    if not found or not usual or found == usual:
        return "Give the data in the units of the training data, or convert it with --input-scale"
    gain = Fraction(usual[1] - usual[0], found[1] - found[0])
    scale = network.input_scale or 1
    offset = network.input_offset + scale * (usual[0] - gain * found[0])
    flags = f"--input-scale {scale * gain}"
    if offset or network.input_offset:
        flags += f" --input-offset {offset}"
    return "Give `{}` to turn {} to {} into {} to {}".format(flags, *found, *usual)


def _usual_range(low: float, high: float) -> tuple[int, int] | None:
    """The usual range of pixels that these ends fill for the most part, if there is one."""
    for bottom, top in USUAL_RANGES:
        if bottom <= low and high <= top and high - low > 0.6 * (top - bottom):
            return bottom, top
    return None


def _is_image(rows: Reals) -> bool:
    return bool(rows.shape[1] >= SMALLEST_IMAGE)


def _feature_name(network: Network, feature: int) -> str:
    names = [column.name for column in network.columns for _ in range(column.features)]
    return f"column {names[feature]!r}" if any(names) else f"feature {feature + 1} of the data"
