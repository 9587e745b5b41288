"""A prelude that quantises its features, read as cuts by bisection."""

import numpy as np

from xnorforge.model import limits
from xnorforge.model.blocks import pieces
from xnorforge.model.folding.bisection import crossings
from xnorforge.model.folding.multiples import ALIKE
from xnorforge.model.folding.refusal import refusal
from xnorforge.model.folding.stage import Chain
from xnorforge.model.folding.values import Values
from xnorforge.model.network import CutEncoder, Encoder, IntegerEncoder, Levels, Reals
from xnorforge.model.reading import Array

CUT_LIMIT = 1 << 20
# In steps: how far float32 leaves a level of a 16-bit quantiser from its place.
MOST_UNEVEN = 0.02
UNEVEN = "the input is neither a sign, nor evenly quantised, nor merely scaled and shifted"
PREPROCESS = "export the model without that preprocessing, and apply it to the data"


def fold_steps(prepare: Chain, features: int, reach: float, error: float) -> tuple[Encoder, Values]:
    """The encoder for a prelude that is constant beyond `reach` in both directions.

    Its levels must be evenly spaced, but for this `error`, as a fraction of the largest.
    """
    sides = np.geomspace(reach, 2.0**-12, 128)
    grid = np.concatenate([-sides, sides[::-1]])[:, None]
    start, end = prepare(grid[[0, -1]].repeat(features, axis=1))
    span = np.where(start == end, 1, end - start)

    def progress(values: Array) -> Array:
        """0 at the first level and 1 at the last, whichever way the prelude runs."""
        return np.asarray((prepare(values) - start) / span)

    reached = np.zeros((1, features))
    for rows in pieces(len(grid), features):
        reached = np.concatenate([reached[-1:], progress(grid[rows].repeat(features, axis=1))])
        if not (np.diff(reached, axis=0) >= -ALIKE).all():
            raise refusal(UNEVEN, PREPROCESS)
    first, last = crossings(progress, np.tile([[ALIKE], [1 - ALIKE]], features), reach)
    rise = np.where(start == end, 1, progress(np.nextafter(first, np.inf)[None])[0])
    counts = np.rint(1 / rise.clip(2.0**-20)).astype(np.int64)
    allowed = (error * np.maximum(abs(start), abs(end)) * counts / abs(span)).clip(max=MOST_UNEVEN)
    if ((counts == 1) & (1 - rise > allowed)).any():
        raise refusal(UNEVEN, PREPROCESS)
    # A Sign passes through a middle level at one point, give or take rounding.
    is_point = (counts == 2) & (last - first <= 1e-5 * np.maximum(abs(first), 1e-2))
    if ((counts == 1) | is_point).all():
        zero_until = last[:, None] if is_point.any() else None
        values = Values((start + end) / 2, (end - start) / 2, stuck=-1)
        return CutEncoder(first[:, None], zero_until), values
    count = int(counts.max())
    if count >> limits.INPUT_BITS:
        raise refusal(f"{UNEVEN}, or it has more than {limits.INPUT_BITS} bits", PREPROCESS)
    alike = all(np.ptp(part) == 0 for part in (start, end, counts)) and (
        (first == first[0]).all() and (last == last[0]).all()
    )
    cuts = _all_cuts(progress, counts, alike, reach, allowed)
    step = np.where(counts > 1, (last - first) / np.maximum(counts - 1, 1), 1)
    origin = np.nan_to_num(first - step / 2, posinf=0)
    encoder = IntegerEncoder(count.bit_length(), False, origin, step + (step == 0), cuts=cuts)
    return encoder, Values(start, (end - start) / counts, Levels(0, 1, count + 1))


def _all_cuts(progress: Chain, counts: Array, alike: bool, reach: float, allowed: Reals) -> Reals:
    """A row for each feature, or one for all. `alike` says that their ends are the same."""
    count, features = int(counts.max()), len(counts)

    def search(levels: Array) -> Reals:
        cuts = crossings(progress, (levels + 0.5) / counts, reach)
        for side in _sides(cuts, reach):
            reached = progress(side) * counts
            if (abs(reached - np.rint(reached)) > allowed).any():
                raise refusal(UNEVEN, PREPROCESS)
        return cuts

    if alike:
        # The features share the search, each taking some of the levels.
        shared = search(np.resize(np.arange(count), (-(-count // features), features)))
        cuts = shared.ravel()[:count]
        if _suit_all_features(progress, cuts, features, reach):
            return cuts[None]
    limits.require_within(count * features, CUT_LIMIT, "the number of input thresholds", PREPROCESS)
    return search(np.repeat(np.arange(count)[:, None], features, axis=1)).T


def _suit_all_features(progress: Chain, cuts: Reals, features: int, reach: float) -> bool:
    """Tries every cut, or where they are too many to list for each feature, an even spread."""
    tried = cuts[:: -(-len(cuts) * features // CUT_LIMIT), None]
    return not any(
        np.ptp(progress(side[rows].repeat(features, axis=1)), axis=1).any()
        for side in _sides(tried, reach)
        for rows in pieces(len(tried), features)
    )


def _sides(cuts: Reals, reach: float) -> Reals:
    """The last value before each turn, and the first after it."""
    return np.stack([cuts, np.nextafter(cuts, np.inf)]).clip(-reach, reach)
