"""A layer from its neurons' turns: the fewest levels that hold its outputs, with thresholds."""

import numpy as np

from xnorforge.model.folding.multiples import ALIKE, ROUNDING, as_multiples
from xnorforge.model.folding.source import Stage
from xnorforge.model.folding.sums import Sums
from xnorforge.model.folding.ties import tossed_at_zero
from xnorforge.model.folding.turns import find_turns, no_quantiser
from xnorforge.model.folding.values import Values
from xnorforge.model.folding.weights import weight_bits
from xnorforge.model.network import SIGNS, Layer, Levels, Reals


def fold_layer(
    sums: Sums, sign_of_zero: int | None = None, reader: Stage | None = None
) -> tuple[Layer, Sums, Values]:
    """The layer, its sums with falling neurons negated, and what its outputs stand for.

    `sign_of_zero` decides the neurons that turn at a sum of 0 which the source does not get exact.
    The levels are chosen to cost the next stage, their `reader`, the fewest planes.
    """
    ends = sums.activate(sums.ends)
    sums = sums.negate(ends[0] > ends[1])
    turns = find_turns(sums)
    # A column for each neuron, of its outputs in order. Spare rows repeat the lowest.
    outputs = np.tile(ends.min(axis=0), (turns.rank.max(initial=0) + 2, 1))
    outputs[turns.rank + 1, turns.neuron] = turns.after
    values = _cheapest_values(sums.stage, outputs, reader)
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
    return Layer(sums.weights, np.sort(sums.dots(below).T), values.levels), sums, values


def _cheapest_values(stage: Stage, outputs: Reals, reader: Stage | None) -> Values:
    """With one step for the whole layer, or with each neuron's own."""
    rises, size = (outputs - outputs[0]).T, abs(outputs).max(axis=0)
    spans = rises.max(axis=1)
    own = as_multiples(rises, ALIKE * size / np.where(spans, spans, np.inf))
    if not own.found.all():
        raise no_quantiser(stage, int(own.found.argmin()))
    apart = _values(outputs, own.unit)
    tolerance = ALIKE * size[spans > 0].max(initial=0) / (spans.max() or 1)
    shared = as_multiples(rises.reshape(1, -1), tolerance)
    signs_will_do = apart.levels == SIGNS and (reader is None or shared.whole.max() < 2)
    if signs_will_do or not shared.found[0]:
        return apart
    together = _values(outputs, np.where(spans, shared.unit, 0))
    if reader is None:
        return together
    return min(together, apart, key=lambda v: v.levels.bits * weight_bits(reader, v.step))


def _values(outputs: Reals, step: Reals) -> Values:
    """Each neuron's levels lie `step` apart, and the next layer's thresholds absorb their origin.

    They keep the source's own numbers, unless counting from each neuron's lowest saves a bit.
    """
    low, high, live = outputs[0], outputs.max(axis=0), step != 0
    first, spans = np.rint(np.stack([low, high - low]) / np.where(live, step, np.inf)).astype(int)
    if spans.max() < 2:
        return Values((high + low) / 2, (high - low) / 2, SIGNS, stuck=np.where(high > 0, 1, -1))
    lowest = first[live].min()
    levels = Levels(lowest, 1, (first + spans)[live].max() - lowest + 1)
    shifted = Levels(0, 1, spans.max() + 1)
    if shifted.bits < levels.bits:
        levels, first = shifted, 0 * first
    origin = low - step * first
    origin[abs(origin) <= ROUNDING * abs(outputs).max(axis=0)] = 0
    return Values(origin, step, levels, stuck=int(np.clip(0, levels.lowest, levels.highest)))
