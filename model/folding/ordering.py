"""The smallest integer scales and offsets that order class scores exactly as a table does.

Given the scales, each comparison bounds the difference of two offsets. That is a system of
difference constraints, which longest paths solve. So we search the scales, shortest first.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from xnorforge.model.network import Integers, Reals, Weights
from xnorforge.model.reading import Array

PAIRWISE_LIMIT = 1 << 21
MULTIPLIERS = 2048
# Comparisons spent on each length of scale.
EFFORT = 1 << 21
UNBOUNDED = -(1 << 62)


@dataclass(frozen=True)
class Comparisons:
    """Class `winner` with the dot product `high` must beat class `loser` with `low`."""

    winner: Array
    high: Array
    loser: Array
    low: Array


def comparisons(dots: Array, scores: Array, priority: Array, signs: Weights | None) -> Comparisons:
    """Comparisons that imply all others. Tables have a rising column for each class.

    `priority` is lower for the class that wins a tie. With the `signs` of a head whose inputs are
    binary, pairs of dot products that no input can give are left out, which shortens the scales.
    """
    rows, classes = scores.shape
    order = np.lexsort((np.broadcast_to(-priority, scores.shape).ravel(), scores.ravel()))
    if signs is None or classes * scores.size > PAIRWISE_LIMIT:
        owner, dot = order % classes, dots.ravel()[order]
        keep = owner[1:] != owner[:-1]
        return Comparisons(owner[1:][keep], dot[1:][keep], owner[:-1][keep], dot[:-1][keep])
    ranks = np.argsort(order).reshape(rows, classes)
    inputs = rows - 1
    distance = (inputs - signs.astype(np.int64) @ signs.T) // 2
    # Axes: loser, the winner's number of matching inputs, winner.
    matches, apart = np.arange(rows)[:, None], distance[:, None, :]
    beaten = np.stack([np.searchsorted(column, ranks) - 1 for column in ranks.T])
    most = np.minimum(beaten, np.minimum(matches + apart, 2 * inputs - apart - matches))
    most -= (most + matches + apart) % 2
    possible = (most >= abs(matches - apart)) & ~np.eye(classes, dtype=bool)[:, None, :]
    loser, row, winner = np.nonzero(possible)
    return Comparisons(winner, dots[row, winner], loser, dots[most[possible], loser])


def integer_form(
    needed: Comparisons, slopes: Reals, longest: int
) -> tuple[Integers, Integers] | None:
    """Scales of at most `longest` bits and their offsets, or None if the search finds none."""
    classes = len(slopes)
    pair = needed.winner * classes + needed.loser
    order = np.argsort(pair, kind="stable")
    winner, high, loser, low = (
        part[order] for part in (needed.winner, needed.high, needed.loser, needed.low)
    )
    starts = np.unique(pair[order], return_index=True)[1]
    if not len(starts):
        return np.ones(classes, np.int64), np.zeros(classes, np.int64)
    tries = int(np.clip(EFFORT // len(pair), 2, 24))
    for scales in _candidates(slopes, longest, tries):
        # The hardware gives a tie to the first index, so a later class needs one more.
        lead = scales[loser] * low - scales[winner] * high + (winner > loser)
        offsets = _solve(classes, winner[starts], loser[starts], np.maximum.reduceat(lead, starts))
        if offsets is not None:
            return scales, offsets - (offsets.max() + offsets.min()) // 2
    return None


def _candidates(slopes: Reals, longest: int, tries: int) -> Iterator[Integers]:
    """For each length, the integer vectors that are most nearly in the slopes' proportions."""
    ratios = slopes / (slopes.max() or 1)
    yield np.ones(len(slopes), np.int64)
    for bits in range(1, longest + 1):
        multipliers = np.linspace(1 << (bits - 1), (1 << bits) - 0.51, MULTIPLIERS)[:, None]
        ideal = ratios * multipliers
        odd = np.where(ratios > 0, 2 * (ideal // 2) + 1, 0)
        for vectors, count in ((odd, tries // 4), (np.rint(ideal), tries)):
            vectors = vectors[np.diff(vectors, axis=0, prepend=-1).any(axis=1)]
            fit = (vectors @ ratios / (ratios @ ratios or 1))[:, None]
            errors = abs(vectors - fit * ratios).max(axis=1) / vectors.max(axis=1).clip(1)
            yield from vectors[np.argsort(errors.round(15), kind="stable")[:count]].astype(np.int64)


def _solve(classes: int, winner: Array, loser: Array, lead: Array) -> Integers | None:
    """The least offsets with `offsets[winner] >= offsets[loser] + lead`, by Bellman and Ford."""
    back = np.full((classes, classes), UNBOUNDED)
    back[loser, winner] = lead
    if (back[winner, loser] + lead > 0).any():
        return None
    offsets = np.zeros(classes, np.int64)
    for _ in range(classes + 1):
        raised = np.maximum(offsets, (offsets[:, None] + back).max(axis=0))
        if (raised == offsets).all():
            return offsets
        if raised.min() > 0:
            break  # The least solution leaves some offset at 0.
        offsets = raised
    return None
