"""Nested loops that take a step every clock, and the addresses that follow them.

Times count from the clock in which the counters show a step.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import groupby
from operator import xor

from amaranth import Cat, Const, Module, Mux, Signal, Value

from xnorforge.hw.fabric import Fabric
from xnorforge.hw.pipeline import Taps, delay, delay_flag, wrapping_counter
from xnorforge.hw.staircase import below
from xnorforge.hw.timers import any_of, select

#: Any track can stand at this time, or later.
TRACK_TIME = 2


class Nest:
    """The loops have these `counts`, the innermost first. They step while `running` is set.

    `turns[name]` is set for a step after which that loop's index changes or starts again, and
    `ends[name]` for the last step of its last turn. `lasts[name]` is set throughout that turn.
    """

    def __init__(
        self, m: Module, counts: Mapping[str, int], running: Value, fabric: Fabric
    ) -> None:
        self.m, self.counts, self.running = m, counts, running
        self.indices: dict[str, Value] = {}
        self.lasts: dict[str, Value] = {}
        self.turns: dict[str, Taps] = {}
        self.ends: dict[str, Taps] = {}
        flag, lasts = Taps(m, running, 0), []
        for name, count in counts.items():
            self.turns[name] = flag
            self.indices[name], self.lasts[name] = wrapping_counter(m, count, flag[0], name)
            if count > 1:
                lasts.append(self.lasts[name])
                # The outer loops rest for two clocks at least, so their flags have one to meet in.
                outer = delay_flag(m, Cat(lasts[1:]).all(), int(len(lasts) > 2))
                # Left to synthesis, these would share logic, and be several LUTs deep.
                ends = fabric.bitwise(m, lambda a, b, c: a & b & c, running, lasts[0], outer)
                flag = Taps(m, ends, 0)
            self.ends[name] = flag
        self.wraps = flag

    def opens(self, name: str, time: int) -> Value:
        """Set for the first step of that loop, and while the loops rest."""
        ends = self.ends[name][0]
        if ends is self.running:
            return Const(1)
        return delay(self.m, ends | ~self.running, time + 1, f"opens_{name}")

    def track(self, strides: Mapping[str, int], width: int, time: int) -> Value:
        """The sum of each loop's index times its stride, in `width` bits.

        The stride of "wrap" is added each time that all the loops start again.
        """
        m, changes, jump, wound = self.m, [], 0, 0
        loops = [(self.turns[name], name, count) for name, count in self.counts.items()]
        for flag, name, count in [*loops, (self.wraps, "wrap", 2)]:
            if count > 1:
                # Each flag implies those before it, so it has only to mend their jump.
                before, jump = jump, (strides.get(name, 0) - wound) % (1 << width)
                changes += [(flag, jump ^ before)] if jump != before else []
                wound += (count - 1) * strides.get(name, 0)
        if not changes:
            return Const(0, width)
        value = Signal(width, name="track")
        if len(changes) == 1:
            ((flag, jump),) = changes
            with m.If(flag[time]):
                m.d.sync += value.eq(value + jump)
        else:
            step = Signal(width, name="jump")
            m.d.sync += step.eq(reduce(xor, (Mux(f[time - 1], k, 0) for f, k in changes)))
            m.d.sync += value.eq(value + step)
        return value


def flags_by_value(index: Value, values: Sequence[int]) -> dict[int, Value]:
    """For each different one of the `values`, whether `index` points at it."""
    runs: dict[int, list[Value]] = {}
    start = 0
    for value, run in groupby(values):
        stop = start + len(list(run))
        before_stop = below(index, stop) if stop < len(values) else Const(1)
        runs.setdefault(value, []).append(before_stop & ~below(index, start))
        start = stop
    return {value: any_of(flags) for value, flags in runs.items()}


def look_up(m: Module, index: Value, values: Sequence[int]) -> Value:
    """`values[index]` a clock later, for values that are mostly 0."""
    flags = flags_by_value(index, values)
    chosen = select(list(flags.values()), list(flags), max(values).bit_length())
    return delay(m, chosen, name="looked_up")
