"""The range of data that a model expects, in the data's units, and the scale that leads there."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from xnorforge.model.network import CutEncoder, IntegerEncoder, Network, Reals

# A sample with fewer features is taken for a row of a table.
SMALLEST_IMAGE = 256
# In widths of the range. A quantiser may be meant to clip a good deal.
FAR_BEYOND_DATA, FAR_BEYOND_QUANTISER = 0.5, 4
BYTES = (0, 255)
BYTE_SCALES = (Fraction(1, 255), Fraction(2, 255))
# A model of bytes may cut them low, but its quantiser has its middle near theirs.
LOWEST_BYTE_CUT, LOWEST_BYTE_MIDDLE = 16, 100
USUAL_RANGES = ((0, 1), (-1, 1), BYTES, (0, 65535))


@dataclass(frozen=True)
class Expected:
    """Each feature lies from `low` to `high`, or at most `margin` times that width outside."""

    low: Reals
    high: Reals
    margin: float
    least_peak: float
    usual_range: tuple[int, int] | None


def expected_range(network: Network) -> Expected:
    if known := network.training_range:
        low, high = np.sort(unscaled(network, np.array([known.low, known.high])), axis=0)
        peak = abs(float(unscaled(network, np.array(known.least_peak))))
        return Expected(low, high, FAR_BEYOND_DATA, peak, usual_range(low.min(), high.max()))
    if network.input_scale in BYTE_SCALES:
        return Expected(np.zeros(1), np.full(1, 255.0), FAR_BEYOND_DATA, 255, BYTES)
    low, high = turns(network)
    known_ends = np.isfinite(low) & np.isfinite(high)
    if not known_ends.any():
        return Expected(low, high, np.inf, 0, None)
    turn = np.median((low + high)[known_ends]) / 2
    peak = float(np.median(np.maximum(low, -high)[known_ends]))
    usual = usual_range(low[known_ends].min(), high[known_ends].max())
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
    return Expected(low, high, margin, peak, usual)


def turns(network: Network) -> tuple[Reals, Reals]:
    """For each feature, or for all, the values beyond which its code changes no more."""
    encoder = network.encoder
    if isinstance(encoder, IntegerEncoder) and encoder.cuts is None:
        seen = encoder.origin[:, None] + np.outer(encoder.step, [encoder.lowest, encoder.highest])
    else:
        seen = np.asarray(encoder.cuts)
    cuts = unscaled(network, seen)
    finite = np.isfinite(cuts)
    return cuts.min(1, where=finite, initial=np.inf), cuts.max(1, where=finite, initial=-np.inf)


def unscaled(network: Network, seen: Reals) -> Reals:
    return (seen - float(network.input_offset)) / float(network.input_scale or 1)


def advice(network: Network, rows: Reals, expected: Expected) -> str:
    """How to bring data like `rows` into the expected range."""
    found, usual = usual_range(rows.min(), rows.max()), expected.usual_range
    if not found or not usual or found == usual:
        return "Give the data in the units of the training data, or convert it with --input-scale"
    gain = Fraction(usual[1] - usual[0], found[1] - found[0])
    scale = network.input_scale or 1
    offset = network.input_offset + scale * (usual[0] - gain * found[0])
    flags = f"--input-scale {scale * gain}"
    if offset or network.input_offset:
        flags += f" --input-offset {offset}"
    return "Give `{}` to turn {} to {} into {} to {}".format(flags, *found, *usual)


def usual_range(low: float, high: float) -> tuple[int, int] | None:
    """The usual range of pixels that these ends fill for the most part, if there is one."""
    for bottom, top in USUAL_RANGES:
        if bottom <= low and high <= top and high - low > 0.6 * (top - bottom):
            return bottom, top
    return None
