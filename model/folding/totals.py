"""A global sum or average, joined to the matrix next to it where nothing between them bends.

An importer gives it as a stage of its own, whose weights pass on each channel's total. That stays
only where a quantiser lies on both sides of it, or where the totals are the scores.
"""

from dataclasses import replace

import numpy as np

from xnorforge.model.folding.source import Source
from xnorforge.model.folding.stage import Stage, in_turn
from xnorforge.model.windows import Axis, Window

# The sizes of input on which a chain is tried: near enough to show a quantiser's steps, and far
# enough to show any clipping.
EXTENTS = (16.0, 2.0**16)
# As a fraction of the largest output: above a few roundings, and far below a step of 8 bits.
STRAIGHT = 1e-5
POINTWISE = Window(Axis(), Axis())


def with_totals_joined(source: Source) -> Source:
    for index in reversed(range(1, len(source.stages))):
        earlier, stage, *later = source.stages[index - 1 :]
        if not (stage.total and stage.image):
            continue
        pixels = stage.image.pixels
        if pixels == 1:
            chain = in_turn([earlier.chain, stage.chain])
            exact = earlier.reproducible and stage.reproducible
            source = source.joined(index, replace(earlier, chain=chain, reproducible=exact))
        elif index > 1 and _is_pointwise(earlier) and _is_straight(earlier, 1):
            source = source.joined(index, _on_averages(earlier, stage, pixels))
        elif later and not later[0].total and _is_straight(stage, pixels):
            exact = stage.reproducible and later[0].reproducible
            reader = replace(later[0], image=stage.image, total=stage.chain, reproducible=exact)
            source = source.joined(index + 1, reader)
    return source


def _on_averages(pointwise: Stage, total: Stage, pixels: int) -> Stage:
    """The average of a straight line is the same line of the average."""
    chain = in_turn([pointwise.chain, lambda means: means * pixels, total.chain])
    return replace(
        pointwise, chain=chain, reproducible=False, window=None, total=lambda sums: sums / pixels
    )


def _is_pointwise(stage: Stage) -> bool:
    return stage.window == POINTWISE and not stage.pools


def _is_straight(stage: Stage, terms: int) -> bool:
    """Whether its chain is a line, for sums of this many `terms`."""
    reach = abs(stage.weights).sum(axis=1, dtype=np.float64) * terms
    # Cubes crowd round 0, where a quantiser has its steps.
    fractions = np.linspace(-1, 1, 65)[:, None] ** 3
    for extent in EXTENTS:
        outputs = stage.activate(fractions * reach * extent)
        chord = outputs[0] + (outputs[-1] - outputs[0]) * (fractions + 1) / 2
        if not (abs(outputs - chord) <= STRAIGHT * abs(outputs).max(axis=0)).all():
            return False
    return True
