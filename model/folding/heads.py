"""The last stage as a class or as scores."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xnorforge.model import limits
from xnorforge.model.folding.multiples import ROUNDING, as_multiples, snapped
from xnorforge.model.folding.ordering import comparisons, integer_form
from xnorforge.model.folding.refusal import CHECK_TRAINING, refusal
from xnorforge.model.folding.sums import Sums
from xnorforge.model.network import ClassHead, Integers, Reals, ValueHead
from xnorforge.model.reading import Array

# Scores in a table: the most where nothing else will do, and where the real numbers will.
LARGEST_TABLE, QUICK_TABLE = 1 << 22, 1 << 18
# A straight line in floating point strays by a few epsilons of its largest value.
STRAY = 32
# As fine as float32 can tell scores apart.
SCORE_PRECISION = 2.0**23
# Keeps the order of offsets that differ, and makes equal those that only float64 tells apart.
OFFSET_PRECISION = 2.0**-20

Form = tuple[Integers, Integers]


class Line(NamedTuple):
    """Scores are `scales * dots + offsets`, and are `seen` at the dot products `anchors`."""

    scales: Reals
    offsets: Reals
    anchors: Integers
    seen: Reals


def score_line(sums: Sums) -> Line | None:
    """The line that takes dot products to scores, if there is one."""
    dots = sums.dots(sums.spread(257))
    scores = sums.activate(dots)
    scales = (scores[-1] - scores[0]) / (dots[-1] - dots[0]).clip(1)
    # A sum near 0 is rounded least.
    anchors = (-sums.shift).clip(*sums.ends).astype(np.int64)
    seen = sums.activate(anchors[None])[0]
    offsets = seen - scales * anchors
    epsilon = np.finfo(np.promote_types(sums.stage.weights.dtype, np.float16)).eps
    tolerance = STRAY * max(float(epsilon), 2.0**-23) * abs(scores).max(axis=0)
    fits = (abs(scales * dots + offsets - scores) <= tolerance).all()
    return Line(scales, offsets, anchors, seen) if fits else None


def require_line(sums: Sums) -> Line:
    line = score_line(sums)
    if line is None:
        raise refusal(
            f"{sums.stage.name}: its scores are not a scale and an offset of its sums",
            "export the model without its last activation, and apply that on the host",
        )
    return line


def fold_scores(sums: Sums) -> ValueHead:
    line = require_line(sums)
    return ValueHead(sums.weights.astype(np.int64), line.scales, line.offsets)


def fold_classes(sums: Sums, last_wins: bool, approximate: bool) -> tuple[ClassHead, Sums]:
    """The head, and its sums with falling classes negated so that no scale is negative."""
    name, classes = sums.stage.name, len(sums.weights)
    ends = sums.activate(sums.ends)
    if not np.isfinite(ends).all():
        raise refusal(f"{name}: its scores are not finite", CHECK_TRAINING)
    sums = sums.negate(ends[0] > ends[1])
    line = score_line(sums)
    priority = np.arange(classes)[::-1] if last_wins else np.arange(classes)
    rows, reach = int(sums.steps.max()) + 1, int(abs(sums.ends).max())
    longest = min(32, limits.SCORE_BITS - 4 - reach.bit_length())

    def table() -> Integers:
        return sums.dots(np.minimum(np.arange(rows)[:, None], sums.steps))

    def search(scores: Array, slopes: Reals, bits: int) -> Form | None:
        if not (np.diff(scores, axis=0) >= 0).all():
            return None
        needed = comparisons(table(), scores, priority, sums.weights if sums.is_binary else None)
        return integer_form(needed, slopes, bits)

    form, is_settled = None, sums.is_settled and not approximate
    is_listed = rows * classes <= (QUICK_TABLE if line and not sums.is_binary else LARGEST_TABLE)
    if is_listed and (is_settled or not line):
        slopes = abs(ends[1] - ends[0]) / sums.steps.clip(1)
        form = search(sums.activate(table()), slopes, longest)
    if form is None and line and not (is_listed and is_settled and sums.is_binary):
        # Runtimes settle near ties differently, or so many sums make some that only the last bit
        # of a float orders. Follow the real numbers.
        scales, offsets, form = _real_form(line, reach, priority)
        if rows * classes <= QUICK_TABLE:
            bits = min(longest, int(form[0].max()).bit_length())
            form = search(table() * scales + offsets, scales, bits) or form
        sums = replace(sums, stage=replace(sums.stage, reproducible=False))
    if form is None:
        raise refusal(
            f"{name}: no integer scales order its scores exactly as the source does",
            "import it with --scores and take the largest on the host",
        )
    return ClassHead(sums.weights, *form, (), *(line[:2] if line else (None, None))), sums


def _real_form(line: Line, reach: int, priority: Array) -> tuple[Reals, Reals, Form]:
    """Scales and offsets that order the classes as the line does: as floats, and as integers."""
    (multiples,), (unit,), (found,) = as_multiples(line.scales[None], ROUNDING)
    if not (found and unit):
        return line.scales, line.offsets, _fixed_point(line.scales, line.offsets, reach, priority)
    # The scales are multiples of one unit. Then the order of the scores repeats with each unit,
    # and a few of them show all of it.
    seen = snapped(line.seen / unit, line.seen / unit)
    offsets = np.rint(seen / OFFSET_PRECISION) * OFFSET_PRECISION - multiples * line.anchors
    whole = np.floor(offsets)
    dots = np.tile(np.arange(-2, 3)[:, None], len(whole))
    needed = comparisons(dots, dots + (offsets - whole), priority, None)
    finer = integer_form(needed, np.ones(len(whole)), len(whole).bit_length() + 1)
    if finer is None:
        return multiples, offsets, _fixed_point(multiples, offsets, reach, priority)
    scales, rest = finer
    return (
        multiples,
        offsets,
        ((scales * multiples).astype(np.int64), (scales * whole + rest).astype(np.int64)),
    )


def _fixed_point(scales: Reals, offsets: Reals, reach: int, priority: Array) -> Form:
    offsets = offsets - offsets.max()
    size = max(scales.max(), abs(offsets).max() / reach) or 1
    room = len(priority) if priority[0] else 1
    factor = min(SCORE_PRECISION, 2.0 ** (limits.SCORE_BITS - 3) / reach / room) / size
    whole = np.rint(np.stack([scales, offsets]) * factor).astype(np.int64)
    whole = whole // (math.gcd(*whole.ravel().tolist()) or 1) * room
    return whole[0], whole[1] - priority * (room > 1)
