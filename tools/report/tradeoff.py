"""What other plans would give on the same chip, as points on a chart with logarithmic axes."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xnorforge.base.errors import CheckError
from xnorforge.compiler.design import Design
from xnorforge.compiler.estimate import estimate, link_cells
from xnorforge.compiler.outline import Outline
from xnorforge.compiler.planning.planner import choose_outline
from xnorforge.compiler.planning.target import Surcharge, Target

STEPS = 6


class Point(NamedTuple):
    """`x` and `y` run from 0 to 1 along the axes."""

    plan: str
    cycles: int
    cells: int
    rate: float
    chosen: bool
    x: float
    y: float


class Chart(NamedTuple):
    """Each tick maps its value to its place."""

    points: list[Point]
    x_ticks: dict[float, float]
    y_ticks: dict[float, float]


def tradeoff(design: Design, clock_hz: float, link: Surcharge) -> Chart:
    """Cells are estimates, and every rate is at this build's clock."""
    by_plan = {outline.plan: outline for outline in [*_others(design, link), design.outline]}
    outlines = sorted(by_plan.values(), key=_cells)
    cells = [_cells(outline) + link.cells for outline in outlines]
    rates = [clock_hz / outline.cycles_per_inference for outline in outlines]
    (xs, x_ticks), (ys, y_ticks) = _axis(cells), _axis(rates)
    points = [
        Point(str(o.plan), o.cycles_per_inference, size, rate, o.plan == design.plan, x, y)
        for o, size, rate, x, y in zip(outlines, cells, rates, xs, ys, strict=True)
    ]
    return Chart(points, x_ticks, y_ticks)


def _others(design: Design, link: Surcharge) -> list[Outline]:
    """The smallest design, the fastest, and the smallest for some rates between theirs."""
    network, like = design.network, replace(Target.like(design.plan), link=link)
    ends = [choose_outline(network, replace(like, goal=goal)) for goal in ("throughput", "area")]
    fewest, most = (end.cycles_per_inference for end in ends)
    limits = np.geomspace(fewest, most, STEPS + 1)[1:-1]
    between = []
    for cycles in sorted({round(limit) for limit in limits}):
        with suppress(CheckError):
            between.append(choose_outline(network, replace(like, cycles=cycles, goal="area")))
    return ends + between


def _cells(outline: Outline) -> int:
    return estimate(outline).luts + link_cells(outline)


def _axis(values: list[int] | list[float]) -> tuple[list[float], dict[float, float]]:
    """The place of each value, and the round numbers in reach."""
    low, high = min(values) / 1.6, max(values) * 1.6
    steps = (1,) if high / low > 300 else (1, 2, 5)
    ticks = [step * 10.0**power for power in range(-1, 11) for step in steps]

    def place(value: float) -> float:
        return math.log(value / low) / math.log(high / low)

    return list(map(place, values)), {tick: place(tick) for tick in ticks if low <= tick <= high}
