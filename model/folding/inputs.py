"""The encoder: the source's own quantiser, or ours if its first layer takes real numbers."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.blocks import pieces
from xnorforge.model.folding.multiples import ALIKE
from xnorforge.model.folding.padding import padded_inputs, uneven_padding
from xnorforge.model.folding.refusal import refusal
from xnorforge.model.folding.source import Source
from xnorforge.model.folding.steps import PREPROCESS, fold_steps
from xnorforge.model.folding.values import Values
from xnorforge.model.folding.weights import input_sizes
from xnorforge.model.network import CutEncoder, Encoder, IntegerEncoder, Reals
from xnorforge.model.reading import Array

Rounding = Literal["exact", "approximate"]
# `x + (sign(x) - x)` stops being a sign beyond 2**24, and float16 overflows sooner still.
REACHES = (2.0**60, 2.0**22, 2.0**12)
# The step of a feature that the source drops. Any value then gets the code 0.
IGNORING_STEP = 2.0**100
# Enough for 8 bits in each of 128 x 128 x 3 features, and 128 MB of floats.
REPEATED_CUTS = 1 << 24


@dataclass(frozen=True)
class InputRange:
    """The features' bounds as the source sees them.

    If `step` is known, each feature is `origin` plus a whole number of steps. Rounding covers the
    `usual` lows and highs in place of the bounds, if there are such. See `DataRange` for those.
    """

    low: Reals | float
    high: Reals | float
    step: float | None = None
    origin: float = 0
    usual: Reals | None = None
    narrowest: Reals | None = None


def fold_inputs(
    source: Source, find_range: Callable[[], InputRange | None], bits: int | None
) -> tuple[Encoder, Values]:
    """`find_range` is called, and `bits` used, only if the source has no quantiser of its own.

    The values have an entry for each channel, and the encoder for each feature.
    """
    first = source.stages[0]
    if _passes_reals(source, first.channels):
        found = _quantise(source, _required_range(source, find_range()), bits, first.channels)
    else:
        found = padded_inputs(*_own_quantiser(source, first.channels), first)
    if found is None:
        raise uneven_padding(first)
    encoder, values = found
    return _repeated(encoder, source.feature_channels), values


def _own_quantiser(source: Source, channels: int) -> tuple[Encoder, Values]:
    error = _float_error(source)
    for reach in REACHES[:-1]:
        with suppress(InputError):
            return fold_steps(source.prepare, channels, reach, error)
    return fold_steps(source.prepare, channels, REACHES[-1], error)


def _repeated(encoder: Encoder, channels: Array) -> Encoder:
    """An encoder of channels, for features that belong to these `channels`."""
    if isinstance(encoder, CutEncoder):
        zero_until = None if encoder.zero_until is None else encoder.zero_until[channels]
        return CutEncoder(encoder.cuts[channels], zero_until)
    cuts = encoder.cuts
    if cuts is not None and len(cuts) > 1:
        count = len(channels) * cuts.shape[1]
        limits.require_within(count, REPEATED_CUTS, "the number of input thresholds", PREPROCESS)
        cuts = cuts[channels]
    return replace(encoder, origin=encoder.origin[channels], step=encoder.step[channels], cuts=cuts)


def _required_range(source: Source, span: InputRange | None) -> InputRange:
    if span is None and (whole := source.whole_inputs):
        span = InputRange(whole.lowest, whole.highest, whole.step, whole.lowest % -whole.step)
    if span is None:
        raise refusal(
            f"{source.stages[0].name} takes real inputs, which the hardware needs as integers",
            "give their range with --input-range LOW,HIGH, or take it from samples with --data "
            "(`xnorforge convert` keeps it in the model)",
        )
    return span


def _passes_reals(source: Source, channels: int) -> bool:
    """Whether the prelude is a straight line, near 0 and far from it."""
    kind = source.input_type.kind
    near = np.arange(16.0) if kind in "iu" else np.sqrt(np.arange(16.0))
    far = {"u": [255], "i": [-128, 127]}.get(kind, [-2000, -1, 2000])
    if source.input_type.itemsize > 2:
        far = [*far, 10**6, 0 if kind == "u" else -(10**6)]
    points = np.concatenate([far, near])[:, None]
    zero, slope = _line(source, points.max(), channels)
    error = _float_error(source)
    for rows in pieces(len(points), channels):
        outputs, rise = source.prepare(points[rows].repeat(channels, axis=1)), slope * points[rows]
        if not (abs(outputs - zero - rise) <= error * (abs(zero) + abs(rise))).all():
            return False
    return bool(slope.any())


def _float_error(source: Source) -> float:
    """What the prelude's own arithmetic may lose, as a fraction of its result."""
    return 1e-2 if source.stages[0].weights.dtype == np.float16 else ALIKE


def _line(source: Source, far: float, channels: int) -> tuple[Reals, Reals]:
    """What the prelude gives for 0, and its slope from there to `far`."""
    zero, other = source.prepare(np.repeat([[0.0], [far]], channels, axis=1))
    return zero, (other - zero) / far


def _quantise(
    source: Source, span: InputRange, bits: int | None, channels: int
) -> tuple[Encoder, Values] | None:
    """Choose steps that weigh the same in the first layer, since its weights are integers."""
    stage, far = source.stages[0], {1: 64.0, 2: 1024.0}.get(source.input_type.itemsize, 2.0**30)
    zero, gain = _line(source, far, channels)
    live = gain != 0
    weight = (abs(gain) * input_sizes(stage, prefer_equal=bool(span.step)))[live]
    weight = weight / (weight if np.ptp(weight) <= ALIKE * weight.max() else weight.max())

    def of_live(ends: Iterable[Reals | float]) -> tuple[Reals, Reals]:
        rows = [np.broadcast_to(end, len(source.feature_channels)) for end in ends]
        lows, highs = source.pixels_of(np.array(rows, np.float64))[..., live]
        return lows.min(axis=0), highs.max(axis=0)

    def encoding(
        bits: int, signed: bool, origin: Reals | float, step: Reals | float, rounding: Rounding
    ) -> tuple[Encoder, Values] | None:
        origins, steps = np.zeros(channels), np.full(channels, IGNORING_STEP)
        origins[live], steps[live] = origin, step
        encoder = IntegerEncoder(bits, signed, origins, steps, rounding)
        values = Values(zero + gain * origins, gain * steps, encoder.levels, detour=abs(zero))
        return padded_inputs(encoder, values, stage)

    low, high = of_live([span.low, span.high])
    if span.step and (weight == 1).all():
        first, last = (round((end - span.origin) / span.step) for end in (low.min(), high.max()))
        needed = max(1, max(last, -first - 1).bit_length() + (first < 0))
        fits = needed <= (bits or limits.INPUT_BITS)
        if fits and (exact := encoding(bits or needed, first < 0, span.origin, span.step, "exact")):
            return exact
    if span.usual is not None:
        low, high = of_live(span.usual)
    bits = bits or limits.INPUT_BITS
    anchor = 0 if stage.padding is None else ((stage.padding - zero) / gain)[live]
    low, high = (low - anchor) * weight, (high - anchor) * weight
    if stage.padding is not None:
        # Counted from the feature that equals the padding, all channels take the same codes.
        low, high = low.min(keepdims=True, initial=0), high.max(keepdims=True, initial=0)
    # A power of two keeps whole numbers whole, where the bits allow it. And as the origin is a
    # multiple of the step, two ranges with the same step round every value alike.
    grain = 2.0 ** np.ceil(np.log2(((high - low).max() or 1) / (2**bits - 1)))
    step, spare = grain / weight, (2**bits - 1) - (high - low) / grain
    origin = anchor + np.rint(low / grain - spare / 2) * step
    return encoding(bits, False, origin, step, "approximate")
