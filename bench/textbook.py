"""The baseline: our array with one XNOR for each synapse, in place of one pair bit for two.

It has the same fabric, adder trees, accumulators and stages of registers. Apart, three XNORs and
their full adder would take five LUTs, so it merges them.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from xnorforge.hw.fabric import Fabric
from xnorforge.hw.pipeline import delay, named, replica
from xnorforge.hw.popcount import Trees, majority, parity, tree_shape


class Synapses(NamedTuple):
    x: Value
    w: Value

    def pick(self, m: Module, places: Sequence[int]) -> "Synapses":
        return Synapses(*(named(m, Cat(word[n] for n in places), "picked") for word in self))


#: A row of full adders. It gives the low and high bits of each count of matches, a clock later.
Leaves = Callable[[Module, Fabric, Synapses, Synapses, Synapses], tuple[Value, Value]]


def xnor(x: Any, w: Any) -> Any:
    return ~(x ^ w)


def four_luts(
    m: Module, fabric: Fabric, a: Synapses, b: Synapses, c: Synapses
) -> tuple[Value, Value]:
    """Both LUTs of the full adder have a spare input, so they take in the third XNOR."""
    operands = fabric.bitwise(m, xnor, *a), fabric.bitwise(m, xnor, *b), *c
    low = fabric.bitwise(m, lambda p, q, x, w: parity(p, q, xnor(x, w)), *operands)
    high = fabric.bitwise(m, lambda p, q, x, w: majority(p, q, xnor(x, w)), *operands)
    return delay(m, low), delay(m, high)


def three_luts(
    m: Module, fabric: Fabric, a: Synapses, b: Synapses, c: Synapses
) -> tuple[Value, Value]:
    """If `a` and `b` agree, either is the high bit. Otherwise it is the opposite of the low bit."""
    differ = fabric.bitwise(m, lambda x, w, y, v: xnor(x, w) ^ xnor(y, v), *a, *b)
    low = delay(m, fabric.bitwise(m, lambda d, x, w: d ^ xnor(x, w), differ, *c))
    earlier = (delay(m, value) for value in (differ, *a))
    return low, fabric.bitwise(m, lambda s, d, x, w: (d & ~s) | (~d & xnor(x, w)), low, *earlier)


# Whichever does more for each cell. A lone register counts as a cell only on an iCE40.
LEAVES: dict[str, Leaves] = {"ice40": four_luts, "ecp5": three_luts}


class TextbookArray(wiring.Component):
    """The ports of `hw.array.Array` with one lane. Biases must stand throughout a pass."""

    def __init__(
        self, simd: int, pe: int, width: int, rank_budget: int, fabric: Fabric, leaves: Leaves
    ) -> None:
        self.simd, self.fabric, self.leaves = simd, fabric, leaves
        # A tree's last adder serves the pair identity, and is left out. With a multiple of four
        # bits, one would be its carry.
        self.tree = tree_shape(simd + (simd % 4 == 0), rank_budget)
        self.count_latency = 1 + self.tree.latency_to_extra
        super().__init__(
            {
                "x": In(simd).array(1),
                "weights": In(simd * pe),
                "first": In(1),
                "biases": In(width * pe),
            }
        )
        self.totals = [[Signal(width, reset_less=True) for _ in range(pe)]]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        first = delay(m, self.first, self.count_latency - 1)
        for n, total in enumerate(self.totals[0]):
            m.submodules[f"lane0_pe{n}"] = unit = Module()
            count = self.count(unit, self.weights.word_select(n, self.simd))
            bias, running = self.biases.word_select(n, len(total)), Signal.like(total)
            start = bias if self.fabric.preloads else None
            summed = self.fabric.accumulate(unit, running, count, replica(unit, first), start)
            unit.d.sync += running.eq(summed)
            unit.d.sync += total.eq(running if self.fabric.preloads else running + bias)
        return m

    def count(self, m: Module, weights: Value) -> Value:
        simd, tree, in_leaves = self.simd, self.tree, 3 * self.tree.leaves
        # Leaves are filled up with a synapse that never matches.
        synapses = Synapses(Cat(self.x[0], 0), named(m, Cat(weights, 1), "weights"))
        order = np.argsort(np.argsort(tree.order[:simd])).tolist() + [simd] * (in_leaves - simd)
        columns = (synapses.pick(m, order[n:in_leaves:3]) for n in range(3))
        digits = (
            delay(m, d, tree.leaves_registered) for d in self.leaves(m, self.fabric, *columns)
        )
        terms: list[Value] = [Cat(count) for count in zip(*digits, strict=True)]
        matches = self.fabric.bitwise(m, xnor, *synapses.pick(m, order[in_leaves:]))
        carries = Cat(delay(m, matches), Const(0, 1))
        count = Trees(m, self.fabric, tree).add_up(terms, carries, tree.ranks[:-1], [])
        return count[: simd.bit_length()]
