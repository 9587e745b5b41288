"""A layer with its weights built into the wiring: one sample every clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from amaranth import Cat, Const, Module, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from xnorforge.hw.fabric import Fabric
from xnorforge.hw.pairs import count_matches, count_unequal, pair_bit, pair_sides, surplus
from xnorforge.hw.pipeline import delay, delay_flag, named
from xnorforge.hw.popcount import Trees, TreeShape, tree_shape
from xnorforge.hw.readout import Readout


@dataclass(frozen=True)
class UnrolledShape:
    """A score is its bias plus twice the matches of each plane of weights, shifted left."""

    inputs: int
    shifts: tuple[int, ...]
    readout: Readout
    level_budget: int

    @property
    def tree(self) -> TreeShape:
        return tree_shape(-(-self.inputs // 2), self.level_budget)

    @property
    def latency(self) -> int:
        return 1 + self.tree.latency + len(self.shifts).bit_length() + self.readout.latency


class UnrolledLayer(wiring.Component):
    """`weights` is indexed by plane, neuron and input.

    With constant weights a pair bit is one of four functions of its two inputs. All neurons share
    those, and the full adders above them where they happen to agree.
    """

    def __init__(
        self,
        shape: UnrolledShape,
        weights: NDArray[np.bool_],
        biases: Sequence[int],
        fabric: Fabric,
    ) -> None:
        self.shape, self.biases, self.fabric = shape, biases, fabric
        self.weights = np.pad(weights, ((0, 0), (0, 0), (0, shape.inputs % 2)), constant_values=1)
        super().__init__(
            {
                "i": In(stream.Signature(shape.inputs, always_ready=True)),
                "o": Out(stream.Signature(shape.readout.output_width, always_ready=True)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape = self.shape
        trees = Trees(m, self.fabric, shape.tree)
        x0, x1 = pair_sides(m, Cat(self.i.payload, Const(0, shape.inputs % 2)))
        unequal = count_unequal(trees, x0, x1)
        pair_bits = {}
        for w0, w1 in product((False, True), repeat=2):
            constants = (Const(-int(w), len(x0)) for w in (w0, w1))
            pair_bits[w0, w1] = list(delay(m, pair_bit(x0, x1, *constants), name="pairs"))

        counts: dict[bytes, Value] = {}
        scores = []
        for neuron, bias in enumerate(self.biases):
            terms = []
            for shift, row in zip(shape.shifts, self.weights[:, neuron], strict=True):
                if row.tobytes() not in counts:
                    pairs = row.reshape(-1, 2).tolist()
                    bits = [pair_bits[w0, w1][n] for n, (w0, w1) in enumerate(pairs)]
                    counts[row.tobytes()] = count_matches(trees, bits, unequal)
                terms.append(Cat(Const(0, shift + 1), counts[row.tobytes()]))
                bias -= int(surplus(row)) << (shift + 1)
            scores.append(self.score(m, terms, bias))
        m.d.comb += [
            self.o.payload.eq(shape.readout.answer(m, scores)),
            self.o.valid.eq(delay_flag(m, self.i.valid, shape.latency)),
        ]
        return m

    def score(self, m: Module, terms: list[Value], bias: int) -> Value:
        readout = self.shape.readout
        if readout.kind == "bits" and len(terms) == 1:
            return delay(m, _below(named(m, terms[0], "count"), -bias), name="activation")
        terms = [*terms, Const(bias, readout.width)]
        while len(terms) > 1:
            sums = [sum(terms[k : k + 2], Const(0, readout.width)) for k in range(0, len(terms), 2)]
            terms = [delay(m, term[: readout.width], name="score") for term in sums]
        return terms[0]


def _below(value: Value, limit: int) -> Value:
    """`value < limit` as a few LUTs; synthesis would spend a carry chain on it."""
    if not 0 < limit < 1 << len(value):
        return Const(limit > 0, 1)
    below = Const(0, 1)
    for place, digit in enumerate(value):
        below = ~digit | below if limit >> place & 1 else ~digit & below
    return below
