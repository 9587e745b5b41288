"""`Schematic`: LUTs, adders and registers as plain data, so that a planner can count them.

It leaves out what is constant, repeated or unused, and puts in the registers that keep its
operands in step. A wire is a number, and the first two are the constants.
"""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from xnorforge.hw.popcount import RANK_DELAY
from xnorforge.hw.sparse.truth import ALWAYS, LUT_INPUTS, VARIABLES, composed, depends_on

Wire = int
Wires = tuple[Wire, ...]
LOW, HIGH = 0, 1


class Lut(NamedTuple):
    table: int
    reads: Wires


class Register(NamedTuple):
    source: Wire

    @property
    def reads(self) -> Wires:
        return (self.source,)


class Adder(NamedTuple):
    """`a + b + carry` in `width` bits. The lowest bits come first."""

    a: Wires
    b: Wires
    carry: Wire
    width: int


class Adders(NamedTuple):
    """They work in the same clock, so they may share carry chains."""

    adders: tuple[Adder, ...]

    @property
    def reads(self) -> Wires:
        return tuple(wire for a, b, carry, _ in self.adders for wire in (*a, *b, carry))


Part = Lut | Register | Adders


class Schematic:
    """Parts share a clock while their delays, in carry cells, sum to `budget` or less."""

    def __init__(self, inputs: int, budget: float) -> None:
        self.budget, self.inputs = budget, tuple(range(HIGH + 1, HIGH + 1 + inputs))
        #: The wires that each part drives. A part comes after all those that it reads.
        self.outputs: dict[Part, Wires] = {}
        self._sums: dict[Adder, Wires] = {}
        self._drivers: list[Part | None] = [None] * (HIGH + 1 + inputs)
        # The clock in which each wire settles, and its delay within that clock.
        self._arrivals = [(0, 0)] * len(self._drivers)

    def lut(self, table: int, reads: Sequence[Wire]) -> Wire:
        """A function of up to four wires. It takes in the LUTs before it where it has room."""
        table, reads = _simplified(table, self._absorbing(reads))
        if not reads:
            return table & HIGH
        if table == VARIABLES[0]:
            return reads[0]
        clock, delay = self._start(reads, RANK_DELAY)
        return self._place(Lut(table, self.at(reads, clock)), 1, clock, delay)[0]

    def inverted(self, wires: Iterable[Wire]) -> Wires:
        return tuple(self.lut(ALWAYS ^ VARIABLES[0], [wire]) for wire in wires)

    def add(self, adders: Sequence[Adder]) -> list[Wires]:
        if not adders:
            return []
        widest = max(adder.width for adder in adders)
        clock, delay = self._start(Adders(tuple(adders)).reads, RANK_DELAY + widest)
        in_step = [
            Adder(self.at(a, clock), self.at(b, clock), self.at([carry], clock)[0], width)
            for a, b, carry, width in adders
        ]
        if new := tuple(adder for adder in dict.fromkeys(in_step) if adder not in self._sums):
            bits = iter(self._place(Adders(new), sum(each.width for each in new), clock, delay))
            self._sums |= {adder: tuple(islice(bits, adder.width)) for adder in new}
        return [self._sums[adder] for adder in in_step]

    def at(self, wires: Iterable[Wire], clock: int) -> Wires:
        """The wires, through as many registers as bring them to `clock`."""
        late = []
        for wire in wires:
            while wire > HIGH and (now := self._arrivals[wire][0]) < clock:
                (wire,) = self._place(Register(wire), 1, now + 1, 0)
            late.append(wire)
        return tuple(late)

    def registered_clock(self, wires: Iterable[Wire]) -> int:
        """The first clock in which all of them can come straight from its own registers."""
        arrivals = (self._arrivals[wire] for wire in wires)
        return max([1, *(clock + (delay > 0) for clock, delay in arrivals)])

    def parts_behind(self, wires: Iterable[Wire]) -> dict[Part, Wires]:
        """Those of `outputs` that the wires depend on."""
        needed, parts = set(wires), []
        for part, outputs in reversed(self.outputs.items()):
            if not needed.isdisjoint(outputs):
                needed.update(part.reads)
                parts.append((part, outputs))
        return dict(reversed(parts))

    def _absorbing(self, reads: Sequence[Wire]) -> list[Lut]:
        """Each operand as a function of the earliest wires that there is room for."""
        operands = [Lut(VARIABLES[0], (w,)) if w > HIGH else Lut(ALWAYS * w, ()) for w in reads]
        for place, wire in enumerate(reads):
            if isinstance(driver := self._drivers[wire], Lut):
                wider = [*operands[:place], driver, *operands[place + 1 :]]
                operands = wider if len(_all_reads(wider)) <= LUT_INPUTS else operands
        return operands

    def _start(self, reads: Iterable[Wire], cost: int) -> tuple[int, int]:
        """When a part that takes `cost` gives its outputs."""
        clock, delay = max(self._arrivals[wire] for wire in reads)
        return (clock + 1, cost) if delay and delay + cost > self.budget else (clock, delay + cost)

    def _place(self, part: Part, width: int, clock: int, delay: int) -> Wires:
        if part not in self.outputs:
            self.outputs[part] = tuple(range(len(self._drivers), len(self._drivers) + width))
            self._drivers += [part] * width
            self._arrivals += [(clock, delay)] * width
        return self.outputs[part]


def _all_reads(operands: Iterable[Lut]) -> list[Wire]:
    return sorted({wire for operand in operands for wire in operand.reads})


def _simplified(table: int, operands: Sequence[Lut]) -> tuple[int, Wires]:
    """`table` of the `operands`, as a function of just those of their wires that matter."""
    wires = _all_reads(operands)
    variables = dict(zip(wires, VARIABLES, strict=False))
    functions = (composed(f, tuple(variables[w] for w in reads)) for f, reads in operands)
    whole = composed(table, tuple(functions))
    needed = tuple(wire for place, wire in enumerate(wires) if depends_on(whole, place))
    if len(needed) == len(wires):
        return whole, needed
    kept = dict(zip(needed, VARIABLES, strict=False))
    return composed(whole, tuple(kept.get(wire, 0) for wire in wires)), needed
