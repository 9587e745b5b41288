"""Choosing the integer levels that stand for a layer's outputs, in the fewest bits."""

import numpy as np

from xnorforge.model.folding.multiples import ALIKE, ROUNDING, as_multiples
from xnorforge.model.folding.padding import padded_outputs, uneven_padding
from xnorforge.model.folding.stage import Stage
from xnorforge.model.folding.turns import no_quantiser
from xnorforge.model.folding.values import Values
from xnorforge.model.folding.weights import weight_bits
from xnorforge.model.network import SIGNS, Levels, Reals


def cheapest_values(stage: Stage, outputs: Reals, reader: Stage | None) -> Values:
    """`outputs` has a column for each neuron, with its lowest first.

    The step is one for the whole layer or each neuron's own, whichever costs the next stage, the
    `reader`, fewer planes.
    """
    rises, size = (outputs - outputs[0]).T, abs(outputs).max(axis=0)
    spans = rises.max(axis=1)
    own = as_multiples(rises, ALIKE * size / np.where(spans, spans, np.inf))
    if not own.found.all():
        raise no_quantiser(stage, int(own.found.argmin()))
    if reader and reader.padding is not None and spans.any():
        if not (choices := padded_outputs(outputs, reader.padding)):
            raise uneven_padding(reader)
        return _cheapest(choices, reader)
    separate = _with_steps(outputs, own.unit)
    tolerance = ALIKE * size[spans > 0].max(initial=0) / (spans.max() or 1)
    shared = as_multiples(rises.reshape(1, -1), tolerance)
    signs_will_do = separate.levels == SIGNS and (reader is None or shared.whole.max() < 2)
    if signs_will_do or not shared.found[0]:
        return separate
    common = _with_steps(outputs, np.where(spans, shared.unit, 0))
    return _cheapest([common, separate], reader) if reader else common


def _cheapest(choices: list[Values], reader: Stage) -> Values:
    return min(choices, key=lambda values: values.levels.bits * weight_bits(reader, values.step))


def _with_steps(outputs: Reals, step: Reals) -> Values:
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
