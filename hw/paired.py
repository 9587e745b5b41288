"""An unrolled layer with dense weights, built into the wiring: one sample every clock."""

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
from xnorforge.hw.scores import add_up, sum_latency
from xnorforge.hw.staircase import Staircase, below
from xnorforge.hw.terms import Term


@dataclass(frozen=True)
class PairedShape:
    """A score is its bias plus its `terms`, over planes of `inputs` bits."""

    inputs: int
    terms: tuple[Term, ...]
    readout: Readout
    rank_budget: int

    @property
    def planes(self) -> int:
        return self.terms[-1].input_plane + 1

    @property
    def tree(self) -> TreeShape:
        return tree_shape(-(-self.inputs // 2), self.rank_budget)

    @property
    def latency(self) -> int:
        return 1 + self.tree.latency + sum_latency(len(self.terms) + 1) + self.readout.latency


class _Plane:
    """Counts the matches of one plane of inputs with rows of constant weights."""

    def __init__(self, trees: Trees, inputs: Value) -> None:
        m, self.trees = trees.m, trees
        x0, x1 = pair_sides(m, Cat(inputs, Const(0, len(inputs) % 2)))
        self.unequal, self.pair_bits = count_unequal(trees, x0, x1), {}
        for w0, w1 in product((False, True), repeat=2):
            constants = (Const(-int(w), len(x0)) for w in (w0, w1))
            self.pair_bits[w0, w1] = list(delay(m, pair_bit(x0, x1, *constants), name="pairs"))
        self.counts: dict[bytes, Value] = {}

    def count(self, row: NDArray[np.bool_]) -> Value:
        if row.tobytes() not in self.counts:
            pairs = row.reshape(-1, 2).tolist()
            bits = [self.pair_bits[w0, w1][n] for n, (w0, w1) in enumerate(pairs)]
            self.counts[row.tobytes()] = count_matches(self.trees, bits, self.unequal)
        return self.counts[row.tobytes()]


class PairedLayer(wiring.Component):
    """`weights` is indexed by plane, neuron and input.

    With constant weights a pair bit is one of four functions of its two inputs. All neurons share
    those, and the full adders above them where they happen to agree.
    """

    def __init__(
        self,
        shape: PairedShape,
        weights: NDArray[np.bool_],
        biases: Sequence[int],
        staircases: Sequence[Staircase],
        fabric: Fabric,
    ) -> None:
        self.shape, self.biases, self.staircases, self.fabric = shape, biases, staircases, fabric
        self.weights = np.pad(weights, ((0, 0), (0, 0), (0, shape.inputs % 2)), constant_values=1)
        super().__init__(
            {
                "i": In(stream.Signature(shape.inputs * shape.planes, always_ready=True)),
                "o": Out(stream.Signature(shape.readout.output_width, always_ready=True)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, shape = Module(), self.shape
        trees = Trees(m, self.fabric, shape.tree)
        words = (self.i.payload.word_select(n, shape.inputs) for n in range(shape.planes))
        planes = [_Plane(trees, word) for word in words]
        # The last plane may be the same for all neurons. Coming first, its sums are shared too.
        terms = sorted(shape.terms, key=lambda term: -term.weight_plane)
        scores = []
        for neuron, bias in enumerate(self.biases):
            addends = []
            for shift, weight_plane, input_plane, _ in terms:
                row = self.weights[weight_plane, neuron]
                addends.append(Cat(Const(0, shift + 1), planes[input_plane].count(row)))
                bias -= int(surplus(row)) << (shift + 1)
            scores.append(self.score(m, addends, bias))
        m.d.comb += [
            self.o.payload.eq(shape.readout.answer(m, scores, self.staircases)),
            self.o.valid.eq(delay_flag(m, self.i.valid, shape.latency)),
        ]
        return m

    def score(self, m: Module, addends: list[Value], bias: int) -> Value:
        """Or its sign alone, where that is all that counts and needs no adder."""
        readout = self.shape.readout
        if readout.kind == "bits" and len(addends) == 1:
            return delay(m, below(named(m, addends[0], "count"), -bias), name="activation")
        return add_up(m, [*addends, Const(bias, readout.width)], readout.width)
