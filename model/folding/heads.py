"""The last stage as a class or as scores."""

import math

import numpy as np

from xnorforge.model import limits
from xnorforge.model.folding.ordering import comparisons, integer_form
from xnorforge.model.folding.refusal import CHECK_TRAINING, refusal
from xnorforge.model.folding.sums import Sums
from xnorforge.model.network import ClassHead, Reals, ValueHead
from xnorforge.model.reading import Array

TABLE_LIMIT = 1 << 22
CLASS_LIMIT = 1 << 12
# A straight line in floating point strays by a few epsilons of its largest value.
STRAY = 32
# Finer than float32 can tell scores apart.
SCORE_PRECISION = 2.0**26


def fold_scores(sums: Sums) -> ValueHead:
    line = _line(sums)
    if line is None:
        raise refusal(
            f"{sums.stage.name}: its scores are not a scale and an offset of its sums",
            "export the model without its last activation, and apply that on the host",
        )
    return ValueHead(sums.signs.astype(np.int64), *line)


def fold_classes(sums: Sums, last_wins: bool, approximate: bool) -> tuple[ClassHead, Sums]:
    """The head, and its sums with falling classes negated so that no scale is negative."""
    name, classes = sums.stage.name, len(sums.signs)
    limits.require_within(classes, CLASS_LIMIT, "the number of classes")
    ends = sums.activate(sums.dots(np.array([[0], [sums.steps]])))
    if not np.isfinite(ends).all():
        raise refusal(f"{name}: its scores are not finite", CHECK_TRAINING)
    sums = sums.negate(ends[0] > ends[1])
    line = _line(sums)
    slopes = abs(ends[1] - ends[0]) if line is None else line[0]
    priority = np.arange(classes)[::-1] if last_wins else np.arange(classes)
    reach = int(abs(sums.dots(np.array([[0], [sums.steps]]))).max())
    longest = min(32, limits.SCORE_BITS - 4 - reach.bit_length())
    listed = (sums.steps + 1) * classes <= TABLE_LIMIT
    signs = sums.signs if listed and sums.inputs.stride == 2 else None

    def search(dots: Array, scores: Array) -> tuple[Array, Array] | None:
        if not (np.diff(scores, axis=0) >= 0).all():
            return None
        return integer_form(comparisons(dots, scores, priority, signs), slopes, longest)

    form = None
    if listed:
        dots = sums.dots(np.arange(sums.steps + 1)[:, None])
        form = search(dots, sums.activate(dots))
    if form is None and line is not None and (approximate or not sums.is_settled):
        # The source itself settles near ties differently on each runtime: follow the real numbers.
        form = scales, offsets = _fixed_point(*line, reach, priority)
        if listed:
            form = search(dots, dots * scales + offsets) or form
        elif scales.all() and np.ptp(scales) == 0:
            # With one scale the order repeats, so a few sums around one crossing show all of it.
            dots = np.arange(-2, 3)[:, None] - offsets // scales
            form = search(dots, dots * scales + offsets) or form
    if form is None:
        raise refusal(
            f"{name}: no integer scales order its scores exactly as the source does",
            "import it with --scores and take the largest on the host",
        )
    return ClassHead(sums.signs, *form, (), *(line or (None, None))), sums


def _line(sums: Sums) -> tuple[Reals, Reals] | None:
    """The scale and offset that take dot products to scores, if there are such."""
    dots = sums.dots(np.linspace(0, sums.steps, 257).round()[:, None])
    scores = sums.activate(dots)
    scales = (scores[-1] - scores[0]) / (dots[-1] - dots[0])
    offsets = np.median(scores - scales * dots, axis=0)
    epsilon = np.finfo(np.promote_types(sums.stage.weights.dtype, np.float16)).eps
    tolerance = STRAY * max(float(epsilon), 2.0**-23) * abs(scores).max(axis=0)
    return (scales, offsets) if (abs(scales * dots + offsets - scores) <= tolerance).all() else None


def _fixed_point(scales: Reals, offsets: Reals, reach: int, priority: Array) -> tuple[Array, Array]:
    offsets = offsets - offsets.max()
    size = max(scales.max(), abs(offsets).max() / reach) or 1
    room = len(priority) if priority[0] else 1
    factor = min(SCORE_PRECISION, 2.0 ** (limits.SCORE_BITS - 3) / reach / room) / size
    whole = np.rint(np.stack([scales, offsets]) * factor).astype(np.int64)
    whole = whole // (math.gcd(*whole.ravel().tolist()) or 1) * room
    return whole[0], whole[1] - priority * (room > 1)
