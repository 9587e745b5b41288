"""From a score to a level, by thresholds that are constants in the logic or come one a clock."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value

from xnorforge.hw.fabric import Fabric
from xnorforge.hw.pipeline import delay, increment, named

# Two LUTs in a row take the parity of this many bits.
PARITY_BITS = 16


class Staircase(NamedTuple):
    """A level counts the `gaps` after which a score is still below zero, or else `inverted`, not.

    Each gap adds twice its number to the score, and the first is 0.
    """

    gaps: Sequence[int]
    inverted: bool


def staircase_latency(thresholds: int) -> int:
    return 1 + -(-(thresholds - 1).bit_length() // (PARITY_BITS - 1).bit_length())


def climb(m: Module, score: Value, staircase: Staircase) -> list[Value]:
    """The bits of the level for a signed score, the lowest first, `staircase_latency` later."""
    unsigned, middle = named(m, Cat(score[:-1], ~score[-1]), "unsigned"), 1 << len(score) - 1
    passed = [below(unsigned, middle - 2 * rise) for rise in accumulate(staircase.gaps)]
    if staircase.inverted:
        passed = [~each for each in reversed(passed)]
    thermometer, bits = delay(m, Cat(passed), name="thermometer"), []
    for place in (1 << bit for bit in range(len(passed).bit_length())):
        # A bit of the level changes at each multiple of its place.
        changes = thermometer[place - 1 :: place]
        for _ in range(staircase_latency(len(passed)) - 1):
            groups = range(0, len(changes), PARITY_BITS)
            changes = delay(
                m, Cat(changes[k : k + PARITY_BITS].xor() for k in groups), name="level"
            )
        bits.append(changes)
    return bits


def climb_gaps(
    m: Module, fabric: Fabric, total: Value, gap: Value, opening: Value, bits: int
) -> Value:
    """On `opening` a total starts to climb, by one gap a clock. Its level is there two clocks after
    the last gap, and is the number of clocks in which it stayed below zero.
    """
    climbing = Signal(len(total), reset_less=True)
    m.d.sync += climbing.eq(fabric.accumulate(m, climbing, gap, opening, total))
    level = Signal(bits, reset_less=True)
    m.d.sync += level.eq(increment(Mux(delay(m, opening), 0, level), climbing[-1]))
    return level


def below(value: Value, limit: int) -> Value:
    """`value < limit` as a few LUTs; synthesis would spend a carry chain on it."""
    if not 0 < limit < 1 << len(value):
        return Const(limit > 0, 1)
    is_below = Const(0, 1)
    for place, digit in enumerate(value):
        is_below = ~digit | is_below if limit >> place & 1 else ~digit & is_below
    return is_below
