"""Two synapses in one LUT4.

For inputs x0, x1 and weights w0, w1, let px = x0 ^ x1 and pw = w0 ^ w1. Then

    xnor(x0, w0) + xnor(x1, w1) = 2 * pair_bit + px - pw

Every neuron shares the count of px, and the count of pw is a constant that joins the bias. That
leaves each neuron one bit to count for two synapses.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Value
from numpy.typing import NDArray

from xnorforge.hw.pipeline import delay, named, replica
from xnorforge.hw.popcount import Trees


def pair_bit(x0: Any, x1: Any, w0: Any, w1: Any) -> Any:
    match0, match1 = ~(x0 ^ w0), ~(x1 ^ w1)
    return (match0 & match1) | ((match0 | match1) & (w0 ^ w1))


def surplus(weights: NDArray[np.bool_]) -> NDArray[np.int64]:
    """By how much `count_matches` exceeds the true count, for each row of weight bits."""
    return np.asarray((weights[..., 0::2] ^ weights[..., 1::2]).sum(axis=-1), np.int64)


def pair_sides(m: Module, word: Value) -> tuple[Value, Value]:
    """The first and the second bit of each pair."""
    return named(m, word[0::2], "even"), named(m, word[1::2], "odd")


def count_unequal(trees: Trees, x0: Value, x1: Value) -> Value:
    """The count of px, in time for `count_matches`."""
    return trees.count(list(delay(trees.m, x0 ^ x1, name="unequal")))


def count_unequal_and_sum(trees: Trees, x0: Value, x1: Value, adds_sum: Value) -> Value:
    """The count of px, and on `adds_sum` that of the inputs which are -1 too.

    A pair then adds 2 unless both its inputs are +1, so one tree counts either.
    """
    m = trees.m
    count = trees.count(list(delay(m, Mux(adds_sum, ~(x0 & x1), x0 ^ x1), name="unequal")))
    doubles = delay(m, adds_sum, 1 + trees.shape.latency_to_extra)
    return named(m, Mux(doubles, Cat(0, count), count), "shared")


def count_matches(trees: Trees, pair_bits: Sequence[Value], unequal: Value) -> Value:
    """The matches between inputs and weights, plus the weights' `surplus`."""
    # The low bit starts the accumulator's carry, so each neuron has a copy close by.
    return Cat(replica(trees.m, unequal[0]), trees.count_plus(pair_bits, unequal[1:]))
