"""Thresholds on a *line*: the level is the grade less a constant, so it needs no table.

That constant is the line's *base*, the grade of level 0. It may lie outside the grades that there
are. `raw_feed.py` says what levels and grades are.
"""

import numpy as np

from xnorforge.model.network import Integers


def line_thresholds(base: int, cuts: int, grades: int) -> Integers:
    """One row: the least grade that passes each cut, or `grades` if none does."""
    return (base + 1 + np.arange(cuts))[None].clip(0, grades)


def line_base(thresholds: Integers) -> int:
    """That of the only line which could have these thresholds."""
    always_passed = int((thresholds[0] == 0).sum())
    return -always_passed if always_passed else int(thresholds[0, 0]) - 1


def is_line(thresholds: Integers, grades: int) -> bool:
    line = line_thresholds(line_base(thresholds), len(thresholds[0]), grades)
    return np.array_equal(thresholds, line)
