"""Scores from counts, for the layers whose biases are constants in the logic."""

from collections.abc import Sequence

from amaranth import Const, Module, Value

from xnorforge.hw.pipeline import delay


def sum_latency(addends: int) -> int:
    return (addends - 1).bit_length()


def add_up(m: Module, addends: Sequence[Value], width: int) -> Value:
    """Their sum, cut to `width` bits, `sum_latency` clocks later. Neighbours meet first."""
    while len(addends) > 1:
        sums = [sum(addends[k : k + 2], Const(0, width)) for k in range(0, len(addends), 2)]
        addends = [delay(m, each[:width], name="score") for each in sums]
    return addends[0]
