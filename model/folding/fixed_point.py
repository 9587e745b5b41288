"""A last layer in fixed point: its weights rounded to a given number of bits."""

import numpy as np

from xnorforge.model import limits
from xnorforge.model.folding.heads import require_line
from xnorforge.model.folding.stage import Stage
from xnorforge.model.folding.sums import Sums
from xnorforge.model.folding.values import Values
from xnorforge.model.network import ClassHead, Reals, largest_sums
from xnorforge.model.reading import Array

# Bits of a score that are left for its offset to be larger than any sum.
OFFSET_ROOM = 4


def finest_bits(inputs: Values) -> int:
    """As many as a float32 has, if the scores then fit."""
    reach = len(inputs.step) * inputs.levels.largest
    return min(limits.HEAD_BITS, limits.SCORE_BITS - OFFSET_ROOM - reach.bit_length())


def rounded_sums(stage: Stage, inputs: Values, bits: int) -> Sums:
    """Each neuron's weights fill the bits."""
    return Sums.rounded(stage, inputs, _largest_weights(stage, inputs) / _top(bits))


def rounded_classes(
    stage: Stage, inputs: Values, bits: int, last_wins: bool
) -> tuple[ClassHead, Sums]:
    """Any scale of a class is rounded into its weights, so that the head's scales are all 1."""
    finest = rounded_sums(stage, inputs, finest_bits(inputs))
    gains = require_line(finest).scales / np.where(finest.unit, finest.unit, np.inf)
    step = (abs(gains) * _largest_weights(stage, inputs)).max() / _top(bits)
    sums = Sums.rounded(stage, inputs, step / np.where(gains, gains, np.inf))
    offsets, ones = require_line(sums).offsets, np.ones(len(gains), np.int64)
    # A class that is masked by a huge negative bias loses just as surely from here.
    hopeless = -2 * largest_sums(sums.weights, inputs.levels).max() - 1
    whole = np.rint((offsets - offsets.max()) / step).clip(hopeless).astype(np.int64)
    if last_wins:
        whole -= _is_repeated_later(np.column_stack([sums.weights, whole]))
    return ClassHead(sums.weights, ones, whole, (), step * ones, offsets), sums


def _is_repeated_later(rows: Array) -> Array:
    """With float weights, only classes that are copies of each other tie."""
    last_copies = len(rows) - 1 - np.unique(rows[::-1], axis=0, return_index=True)[1]
    return ~np.isin(np.arange(len(rows)), last_copies)


def _largest_weights(stage: Stage, inputs: Values) -> Reals:
    return np.asarray(abs(stage.weights * inputs.step).max(axis=1))


def _top(bits: int) -> int:
    return (1 << (bits - 1)) - 1
