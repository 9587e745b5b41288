"""A layer's thresholds, from its neurons' turns."""

from dataclasses import replace

import numpy as np

from xnorforge.model.folding.output_levels import cheapest_values
from xnorforge.model.folding.pools import fold_pools
from xnorforge.model.folding.stage import Stage
from xnorforge.model.folding.sums import Sums
from xnorforge.model.folding.ties import tossed_at_zero
from xnorforge.model.folding.turns import Turns, find_turns, require_quantiser
from xnorforge.model.folding.values import Values
from xnorforge.model.network import Layer, Levels, Reals


def fold_layer(
    sums: Sums, sign_of_zero: int | None = None, reader: Stage | None = None
) -> tuple[Layer, Sums, Values]:
    """The layer, its sums with falling neurons negated, and what its outputs stand for.

    `sign_of_zero` decides the neurons that turn at a sum of 0 which the source does not get exact.
    The levels are chosen to suit the next stage, their `reader`.
    """
    sums, turns, outputs = _rising_outputs(sums)
    require_quantiser(sums, turns)
    values = cheapest_values(sums.stage, outputs, reader)
    layer = _layer(sums, turns, outputs, values, sign_of_zero)
    window, pools = sums.stage.window, fold_pools(sums, reader)
    return replace(layer, window=window, fill=sums.inputs.fill, pools=pools), sums, values


def fold_onto_levels(sums: Sums, levels: Levels) -> Layer:
    """For a monotonic chain that is known to give these `levels`. All are kept, reached or not."""
    values = Values.integers(levels, len(sums.weights))
    return _layer(*_rising_outputs(sums, is_monotonic=True), values)


def _rising_outputs(sums: Sums, is_monotonic: bool = False) -> tuple[Sums, Turns, Reals]:
    """The sums with falling neurons negated, their turns, and their outputs.

    Each neuron has a column of its outputs in order. Spare rows repeat the lowest.
    """
    ends = sums.activate(sums.ends)
    sums = sums.negate(ends[0] > ends[1])
    turns = find_turns(sums, is_monotonic)
    outputs = np.tile(ends.min(axis=0), (turns.rank.max(initial=0) + 2, 1))
    outputs[turns.rank + 1, turns.neuron] = turns.after
    return sums, turns, outputs


def _layer(
    sums: Sums, turns: Turns, outputs: Reals, values: Values, sign_of_zero: int | None = None
) -> Layer:
    codes, neurons = values.nearest_codes(outputs), np.arange(len(sums.weights))
    # Row k gets the last sum that leaves the output below level k.
    below = np.tile(sums.steps, (values.levels.count, 1))
    below[codes[turns.rank + 1, turns.neuron], turns.neuron] = turns.below
    below[codes[0], neurons] = -1
    below = np.minimum.accumulate(below[::-1])[-2::-1]
    if sign_of_zero is not None:
        for index in (below, below + 1):
            tossed = tossed_at_zero(sums, sums.dots(index)) & values.live
            below = np.where(tossed, index - (sign_of_zero > 0), below)
    return Layer(sums.weights, np.sort(sums.dots(below).T), values.levels)
