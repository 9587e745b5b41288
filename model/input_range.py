"""Refusing data that a model plainly was not made for. The rules are in docs/data.md.

A foreign model does not say whether it wants pixels as 0..255, 0..1 or -1..1, so two rules apply
only until the user gives a scale. The others rest on most of the samples, so that no outlier
decides them. All values here are in the data's units, before the input scale.
"""

import logging
from typing import NamedTuple

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model.blocks import blocks, spread_rows
from xnorforge.model.expected_range import (
    FAR_BEYOND_DATA,
    SMALLEST_IMAGE,
    Expected,
    advice,
    expected_range,
    turns,
    usual_range,
)
from xnorforge.model.network import Network, Reals
from xnorforge.model.reading import Array

JUDGED_VALUES, FEWEST_JUDGED_ROWS = 1 << 16, 64
# Fewer rows may all be outliers, unless each is as large as an image.
FEWEST_ROWS = 3
FAR_SHARE_OF_ROW = 0.05
LARGEST_NORMALISED = 4
# Data with more negative values than this share lies around 0.
CENTRED_SHARE = 0.25
# Data that is scaled or standardised is never cut this high.
LOWEST_RAW_CUT = 2
# Whole numbers that stay below this may be counts, or 4-bit pixels that need no scale.
LOWEST_WHITE = 17

log = logging.getLogger(__name__)


class _Fault(NamedTuple):
    finding: str
    remedy: str
    may_be_outliers: bool = False


def require_expected_range(network: Network, samples: Array) -> None:
    if network.any_range or not samples.size:
        return
    has_scale = network.input_scale is not None
    rules = [_out_of_range] if has_scale else [_raw_pixels, _out_of_range, _one_sided]
    fault = next(filter(None, (rule(network, samples) for rule in rules)), None)
    if fault and fault.may_be_outliers:
        log.warning("%s", fault.finding)
    elif fault:
        raise InputError(
            f"{fault.finding}. {fault.remedy}; if the data is right as it is, give --any-range"
        )


def _raw_pixels(network: Network, samples: Array) -> _Fault | None:
    """Pixels as a file holds them, for a model that does not show that it takes them so."""
    _, cut, turn = _cuts(network)
    if not (top := _top_of_raw_pixels(samples, cut)):
        return None
    white = 100 if top == 100 else 255 if top <= 255 else 65535
    unit = f"`--input-scale 1/{white}` if it was trained on 0..1"
    centred = f"`--input-scale 2/{white} --input-offset -1` if it was trained on -1..1"
    first, second = (centred, unit) if cut is not None and cut < 0.25 else (unit, centred)
    return _Fault(
        f"the data holds whole numbers up to {top}, and the model does not say what range it "
        f"expects{turn}",
        f"Give {first}, {second}, or `--input-scale 1` to change nothing",
    )


def _out_of_range(network: Network, samples: Array) -> _Fault | None:
    count = max(FEWEST_JUDGED_ROWS, JUDGED_VALUES // network.encoder.features)
    rows = spread_rows(samples, count).astype(np.float64)
    # Encoding names the place of such a value.
    if not np.isfinite(rows).all():
        return None
    with np.errstate(all="ignore"):
        expected = expected_range(network)
        finding = (
            _normalised(rows, samples.dtype.kind, expected)
            or _far_outside(rows, expected, network)
            or _standardised(rows, expected)
            or _not_centred(rows, network)
        )
    are_few = len(rows) < FEWEST_ROWS and not _is_image(rows)
    return _Fault(finding, advice(network, rows, expected), are_few) if finding else None


def _one_sided(network: Network, samples: Array) -> _Fault | None:
    """Samples that differ, yet cross none of the model's cuts."""
    cuts, cut, turn = _cuts(network)
    if cut is None or len(samples) < FEWEST_ROWS or samples.size < SMALLEST_IMAGE:
        return None
    # Bytes that stay below a cut among bytes are dark images.
    if cut >= LOWEST_RAW_CUT and samples.dtype == np.uint8:
        return None
    low, high = np.inf, -np.inf
    for _, block in blocks(samples):
        low, high = min(low, float(block.min())), max(high, float(block.max()))
        if high > cuts.min() and low <= cuts.max():
            return None
    if low >= high:
        return None
    likely = "255" if cut >= LOWEST_RAW_CUT else "2 --input-offset -1"
    return _Fault(
        f"the data runs from {low:g} to {high:g}, which all looks the same to the model{turn}",
        f"Give the scale that it was trained with, such as `--input-scale {likely}`",
    )


def _normalised(rows: Reals, kind: str, expected: Expected) -> str | None:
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


def _far_outside(rows: Reals, expected: Expected, network: Network) -> str | None:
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
        f"{feature_name(network, feature)} runs from {values.min():.4g} to {values.max():.4g}, "
        f"far outside the {low[feature]:.4g} to {high[feature]:.4g} that the model was made for"
    )


def _standardised(rows: Reals, expected: Expected) -> str | None:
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
    if not _is_image(rows) or usual_range(rows.min(), rows.max()) != (0, 1):
        return None
    highest_turn = turns(network)[1].max()
    if not -1 < highest_turn < 0:
        return None
    return f"the data runs from 0 to 1, and every input of the model is on above {highest_turn:.2f}"


def _cuts(network: Network) -> tuple[Array, float | None, str]:
    """The encoder's cuts, the middle one, and that in words."""
    cuts = np.ravel([] if network.encoder.cuts is None else network.encoder.cuts)
    cuts = cuts[np.isfinite(cuts)]
    if not cuts.size:
        return cuts, None, ""
    cut = float(np.median(cuts))
    return cuts, cut, f" (its inputs turn at {round(cut, 3) + 0:g})"


def _top_of_raw_pixels(data: Array, cut: float | None) -> int | None:
    """The largest value, if the data looks like pixels that this model may not take as they are."""
    if data.dtype == np.uint16 and (cut or 0) < 256 and data.max() > 255:
        return int(data.max())
    if cut is not None and cut >= LOWEST_RAW_CUT:
        return None
    top = 0
    for _, block in blocks(data):
        if not 0 <= block.min() <= block.max() <= 255:
            return None
        if block.dtype.kind == "f" and (block != np.rint(block)).any():
            return None
        top = max(top, int(block.max()))
    if data.dtype == np.uint8:
        return top if top > 1 else None
    is_small_table = cut is None and data[0].size < SMALLEST_IMAGE
    return None if top < LOWEST_WHITE or is_small_table else top


def _is_image(rows: Reals) -> bool:
    return bool(rows.shape[1] >= SMALLEST_IMAGE)


def feature_name(network: Network, feature: int) -> str:
    names = [column.name for column in network.columns for _ in range(column.features)]
    return f"column {names[feature]!r}" if any(names) else f"feature {feature + 1} of the data"
