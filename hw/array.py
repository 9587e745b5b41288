"""The XNOR-popcount array: `pe` neurons by `lanes` samples, `simd` synapses each a clock."""

import re
from contextlib import nullcontext
from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In

from xnorforge.hw.fabric import Fabric
from xnorforge.hw.pairs import (
    count_matches,
    count_unequal,
    count_unequal_and_sum,
    pair_bit,
    pair_sides,
)
from xnorforge.hw.pipeline import delay, named, replica, spread
from xnorforge.hw.popcount import Trees, TreeShape, tree_shape
from xnorforge.hw.tile import resized

# The placer finds each counter's place in the grid by its module's name.
UNIT_NAME = re.compile(r"lane(\d+)_pe(\d+)")


@dataclass(frozen=True)
class Column:
    """One neuron's accumulators. Only those that `double` can weigh bit planes.

    If the sum doubles after every term of every pass, `doublings` says how often. Such accumulators
    need no choice before their adders, and fill a whole array. If a term has several steps, they
    first add it up on its own, in `term_width` bits.
    """

    width: int
    doubles: bool
    doublings: int = 0
    term_width: int = 0

    @property
    def chooses(self) -> bool:
        return self.doubles and not self.doublings


@dataclass(frozen=True)
class ArrayShape:
    """Inputs and weights arrive `x_lead` and `weight_lead` clocks early, to cross the chip.

    An array that `adds_sums` needs an `x_lead`, in which its lanes choose what to add. All lanes
    share one row of biases, unless `bias_rows` gives each the number of its own.
    """

    simd: int
    lanes: int
    columns: tuple[Column, ...]
    rank_budget: int
    x_lead: int
    weight_lead: int
    adds_sums: bool = False
    bias_rows: tuple[int, ...] = ()

    @property
    def tree(self) -> TreeShape:
        return tree_shape(self.simd // 2, self.rank_budget, self.adds_sums)

    @property
    def count_latency(self) -> int:
        return 1 + self.tree.latency

    @property
    def adds_terms(self) -> bool:
        return self.columns[0].term_width > 0

    @property
    def latency(self) -> int:
        return self.count_latency + self.adds_terms + 2

    def bias_latency(self, fabric: Fabric) -> int:
        return self.count_latency + self.adds_terms + (not fabric.preloads)


class Array(wiring.Component):
    """Sums the matches between `x[lane]` and `weights[column]` over the steps of a pass.

    A step with `first` begins a pass, and one with `double` doubles the sum so far. `latency`
    clocks after a step, `totals[lane][column]` is the sum, plus the weights' surplus, plus the
    column's bias. That bias must stand `bias_latency` clocks after every step of the pass.

    `adds_sum` comes a clock before the inputs, and counts their matches with all -1 too.
    """

    def __init__(self, shape: ArrayShape, fabric: Fabric) -> None:
        self.shape, self.fabric = shape, fabric
        row = data.StructLayout({f"pe{n}": c.width for n, c in enumerate(shape.columns)})
        super().__init__(
            {
                "x": In(shape.simd).array(shape.lanes),
                "weights": In(shape.simd * len(shape.columns)),
                "first": In(1),
                "double": In(1),
                "adds_sum": In(1),
                "biases": In(row.size * (1 + max(shape.bias_rows, default=0))),
            }
        )
        self.row = row
        self.totals = [
            [Signal(c.width, name="total", reset_less=True) for c in shape.columns]
            for _ in range(shape.lanes)
        ]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, simd, pe = self.shape, self.shape.simd, len(self.shape.columns)
        weights = [
            self.operands(m, self.weights.word_select(n, simd), shape.lanes, shape.weight_lead)
            for n in range(pe)
        ]
        first, double = (delay(m, f, shape.count_latency - 2) for f in (self.first, self.double))
        rows, adds = shape.bias_rows or (0,) * shape.lanes, Const(1)
        if shape.adds_terms:
            # A term joins the sum as the next one opens.
            adds = named(m, first | double, "opens")
            was_first = Signal(reset_less=True)
            with m.If(adds):
                m.d.sync += was_first.eq(first)
            first, double = was_first, adds
        biases = [self.column_biases(m, row, first, adds) for row in range(max(rows) + 1)]
        for lane, totals in enumerate(self.totals):
            x = self.operands(m, self.x[lane], pe, shape.x_lead)
            m.submodules[f"lane{lane}_unequal"] = shared = Module()
            # Counting from the early inputs leaves their lead for the count to cross the chip.
            trees = Trees(shared, self.fabric, shape.tree)
            sides = pair_sides(shared, self.x[lane])
            if shape.adds_sums:
                unequal = count_unequal_and_sum(trees, *sides, replica(shared, self.adds_sum))
            else:
                unequal = count_unequal(trees, *sides)
            unequals = spread(m, unequal, pe, shape.x_lead)
            firsts, doubles = (spread(m, flag, pe, 1) for flag in (first, double))
            for n, column in enumerate(shape.columns):
                m.submodules[f"lane{lane}_pe{n}"] = unit = Module()
                bits = self.fabric.bitwise(unit, pair_bit, *x[n], *weights[n][lane])
                bits = delay(unit, bits, name="pairs")
                count = count_matches(Trees(unit, self.fabric, shape.tree), list(bits), unequals[n])
                needs_double = column.chooses or column.term_width
                double_here = replica(unit, doubles[n]) if needs_double else None
                flags, bias = (replica(unit, firsts[n]), double_here), biases[rows[lane]][n]
                total = self.accumulate(unit, column, count, *flags, bias)
                unit.d.sync += totals[n].eq(total)
        return m

    def column_biases(self, m: Module, row: int, first: Value, adds: Value) -> list[Value]:
        """A bias that is preloaded and then doubled starts from its high bits, which come last.

        The low bits come first, one for each term, to fill the places that the doublings leave.
        """
        view = data.View(self.row, self.biases[row * self.row.size :][: self.row.size])
        biases = [view[f"pe{n}"] for n in range(len(self.shape.columns))]
        doublings = self.shape.columns[0].doublings
        if not (doublings and self.fabric.preloads):
            return biases
        step = Signal(doublings, reset_less=True)
        with m.If(delay(m, adds) if self.shape.adds_terms else 1):
            m.d.sync += step.eq(Mux(delay(m, first), 1, step << 1))
        lows = (resized(bias, doublings)[::-1] & step for bias in biases)
        return [
            Cat(delay(m, low.any(), name="low_bias"), resized(bias[doublings:], len(bias)))
            for low, bias in zip(lows, biases, strict=True)
        ]

    @staticmethod
    def operands(m: Module, word: Value, users: int, lead: int) -> list[tuple[Value, Value]]:
        copies = spread(m, word, users, lead)
        split = {id(copy): pair_sides(m, copy) for copy in {id(c): c for c in copies}.values()}
        return [split[id(copy)] for copy in copies]

    def accumulate(
        self,
        m: Module,
        column: Column,
        count: Value,
        first: Value,
        double: Value | None,
        bias: Value,
    ) -> Value:
        fabric, adds = self.fabric, Const(1)
        if column.term_width and double is not None:
            term = Signal(column.term_width, reset_less=True)
            m.d.sync += term.eq(fabric.accumulate(m, term, count, double, None))
            count, adds, double = term, double, None
        running = Signal(column.width, reset_less=True)
        preloaded = fabric.preloads and double is None
        if preloaded:
            carried = Cat(bias[0], running[:-1]) if column.doublings else running
            following = fabric.accumulate(m, carried, count, first, bias[column.doublings > 0 :])
        else:
            carried = running << 1 if column.doubles else running
            carried = (carried if double is None else Mux(double, carried, running))[: column.width]
            following = fabric.accumulate(m, carried, count, first, None)
        with m.If(adds) if column.term_width else nullcontext():
            m.d.sync += running.eq(following)
        return running if preloaded else running + delay(m, bias, fabric.preloads, "bias")
