"""Starting each strip of a station once its pixels have arrived and its outputs have room."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from amaranth import Module, Mux, Signal, Value

from xnorforge.hw.fabric import Addition, Fabric
from xnorforge.hw.pipeline import (
    delay_flag,
    named,
    wrapping_counter,
)
from xnorforge.hw.scanner.loops import Nest, flags_by_value
from xnorforge.hw.scanner.sweep import Sweep
from xnorforge.hw.timers import select


class StripControl:
    """Both its counts are kept one low, so that each test is a sign bit."""

    def __init__(self, m: Module, sweep: Sweep, fabric: Fabric) -> None:
        self.m, self.sweep, self.fabric = m, sweep, fabric
        loops = {name: loop.turns for name, loop in sweep.loops.items()}
        self.running = Signal()
        self.nest = Nest(m, loops, self.running, fabric)
        # A register that starts at 1 can cost a LUT on each side. So the counts start at 0, which
        # says "wait", and this flag adds their first values.
        self.just_reset = Signal(init=1)
        m.d.sync += self.just_reset.eq(0)

    def run(self, completes: Value, i: Any, o: Any) -> Nest:
        """`completes` is set for the last word of each pixel of the feed `i`."""
        m, running, ends = self.m, self.running, self.nest.ends["group"][0]
        go, resting = Signal(), Signal()
        start = named(m, go & (~running | ends), "start")
        # It takes two more clocks from the end of the rest to a start.
        _, rested = wrapping_counter(m, self.sweep.spacing - 2, resting, "rest")
        may_go = self._has_inputs(o.reserves, completes) & o.room & ~resting
        m.d.sync += [
            o.reserves.eq(start),
            running.eq(go | (running & ~ends)),
            resting.eq(start | (resting & ~rested)),
            go.eq(Mux(go, running & ~ends, may_go)),
        ]
        m.d.comb += i.room.eq(self._has_room(i.reserves, ends))
        return self.nest

    def _changes(self, event: Value, totals: Sequence[int]) -> tuple[list[Value], list[int]]:
        """A flag for each amount by which the totals rise. An `event` sets that of its strip."""
        rises = [after - before for before, after in pairwise(totals)]
        flags = flags_by_value(self.nest.indices["strip"], rises)
        flags.pop(0, None)
        return [delay_flag(self.m, event & flag) for flag in flags.values()], list(flags)

    def _has_inputs(self, started: Value, completes: Value) -> Value:
        """`lacking` counts the pixels that the next strip still needs."""
        m, needs = self.m, self.sweep.needs
        flags, rises = self._changes(started, [*needs, self.sweep.source.pixels + needs[0]])
        width = max(1 << self.sweep.ring_width, *rises).bit_length() + 1
        lacking, change = Signal(width), Signal(width)
        # The change is one too low, and a carry makes that up unless a pixel has arrived.
        marks = [~(rise - 1) for rise in (*rises, needs[0] - 1)]
        m.d.sync += change.eq(~select([*flags, self.just_reset], marks, width))
        addition = Addition(lacking, change, delay_flag(m, ~completes), width)
        m.d.sync += lacking.eq(*self.fabric.add(m, [addition]))
        return lacking[-1]

    def _has_room(self, reserves: Value, ends: Value) -> Value:
        """`excess` counts the pixels by which one more reservation would overfill the ring."""
        m, sweep, source = self.m, self.sweep, self.sweep.source
        flags, rises = self._changes(ends, [0, *sweep.frees])
        flags.append(self.just_reset)
        rises.append((1 << sweep.ring_width) - source.margin + 1)
        width, taken = sweep.ring_width + 1, source.reserved
        freed = select(flags, [-rise for rise in rises], width)
        both = select(flags, [(taken - rise) ^ taken for rise in rises], width) ^ taken
        excess, change = Signal(width), Signal(width)
        m.d.sync += change.eq(Mux(delay_flag(m, reserves), both, freed)), excess.eq(excess + change)
        return excess[-1]
