"""A layer drawn neuron by neuron, so that what it does not read costs nothing."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from amaranth.lib import wiring

from xnorforge.compiler import cells
from xnorforge.compiler.cells import StockCounts
from xnorforge.compiler.families.family import Family
from xnorforge.compiler.lowering import Lowered, Tables
from xnorforge.compiler.products import Products
from xnorforge.compiler.stages.unrolled.form import Form
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.popcount import RANK_DELAY, Rank
from xnorforge.hw.sparse.functions import level, look_up
from xnorforge.hw.sparse.knockout import knockout
from xnorforge.hw.sparse.layer import SparseLayer, SparseShape
from xnorforge.hw.sparse.schematic import LOW, Adders, Lut, Register, Schematic, Wires
from xnorforge.hw.sparse.sums import Number, WeightedSum
from xnorforge.model import limits

# A table of six inputs is three LUTs deep, and two of those always fit in a clock.
LEAST_BUDGET = 2 * RANK_DELAY
# Adding takes a cell for each bit, but neurons may share the first half of that. A sum of few bits
# may be a table, or be shared whole.
LEAST_CELLS_PER_BIT, SHARED_BITS = 0.5, 24


class Sparse(Form):
    """It is drawn only when asked about, as that takes time in proportion to its cells."""

    name = "sparse"

    def __init__(self, layer: Lowered, family: Family) -> None:
        self.layer, self.family = layer, family

    @cached_property
    def may_gain(self) -> bool:
        """Where every weight is ±1, pairs share more than this form can, unless it is tiny."""
        layer = self.layer
        is_tiny = layer.inputs * layer.input_planes <= limits.FAN_IN
        return isinstance(layer, Tables) or is_tiny or len(layer.weights) > 1

    @property
    def least_latency(self) -> int:
        return 1

    @cached_property
    def least_cells(self) -> float:
        """After pruning, a table that takes no cell is rare."""
        if isinstance(self.layer, Tables):
            return self.layer.neurons / 2
        bits = self.layer.products.addends * self.layer.input_planes
        return LEAST_CELLS_PER_BIT * int(bits[bits > SHARED_BITS].sum())

    @cached_property
    def shape(self) -> SparseShape:
        return _Drawing(self.layer, self.family).shape()

    @property
    def latency(self) -> int:
        return self.shape.latency

    @cached_property
    def ranks(self) -> list[Rank]:
        rows = (part.adders for part in self.shape.parts if isinstance(part, Adders))
        return [
            Rank(tuple(a.width for a in row), sum(a.carry != LOW for a in row), 0, registered=False)
            for row in rows
        ]

    @cached_property
    def cells(self) -> float:
        shape, family = self.shape, self.family
        luts = sum(isinstance(part, Lut) for part in shape.parts)
        adders = sum(map(family.adder_cells, self.ranks))
        # The cell that starts a carry chain has a register to spare.
        lone = max(0, self.lone_registers - sum(rank.carries for rank in self.ranks))
        choosing = cells.maximum_cells(shape.classes, shape.score_width, family)
        return luts + adders + lone * family.register_cells + choosing

    @property
    def lone_registers(self) -> int:
        """Those that cannot share a cell with the logic before them, which must feed no other."""
        parts = self.shape.parts
        readers = Counter(wire for part in parts for wire in part.reads)
        logic = (outputs for part, outputs in parts.items() if not isinstance(part, Register))
        paired = {wire for outputs in logic for wire in outputs if readers[wire] == 1}
        return sum(isinstance(part, Register) and part.source not in paired for part in parts)

    @property
    def registers(self) -> int:
        return sum(isinstance(part, Register) for part in self.shape.parts)

    @property
    def stock_counts(self) -> StockCounts:
        chains = sum(cells.rank_chains(rank, self.family) for rank in self.ranks)
        return StockCounts(chains + cells.maximum_chains(self.shape.classes))

    def component(self, fabric: Fabric) -> wiring.Component:
        return SparseLayer(self.shape, self.layer.readout.output_width, fabric)


class _Drawing:
    def __init__(self, layer: Lowered, family: Family) -> None:
        self.layer, self.family = layer, family
        budget = max(family.pipelining.rank_budget, LEAST_BUDGET)
        self.schematic = Schematic(layer.inputs * layer.input_planes, budget)

    def bits(self, input: int) -> Wires:
        """Those of one input, the lowest first. The planes come the other way round."""
        return self.schematic.inputs[input :: self.layer.inputs][::-1]

    def shape(self) -> SparseShape:
        layer, schematic = self.layer, self.schematic
        if isinstance(layer, Tables):
            neurons = zip(layer.table.entries.tolist(), layer.table.inputs.tolist(), strict=True)
            bits = (
                look_up(schematic, entries, tuple(schematic.inputs[n] for n in inputs))
                for entries, inputs in neurons
            )
            return SparseShape.of(schematic, tuple(bits))
        products, readout = layer.products, layer.readout
        if readout.kind == "class":
            return self.best_class(products)
        if readout.kind == "values":
            return SparseShape.of(schematic, self.values(products, readout.field_width))
        levels = [self.level(products, neuron) for neuron in range(layer.neurons)]
        planes = reversed(list(zip(*levels, strict=True)))
        return SparseShape.of(schematic, tuple(bit for plane in planes for bit in plane))

    def terms(self, products: Products, neuron: int) -> tuple[list[tuple[Number, int]], int]:
        """Its inputs with their weights, and the factor that has been taken out of those."""
        row, most = products.row(neuron), products.reads.count - 1
        factor = math.gcd(*row.values()) or 1
        return [(Number(self.bits(n), most), weight // factor) for n, weight in row.items()], factor

    def level(self, products: Products, neuron: int) -> Wires:
        terms, factor = self.terms(products, neuron)
        cuts = [rise // factor + 1 for rise in products.rises(neuron)]
        address = tuple(bit for number, _ in terms for bit in number.bits)
        if len(address) > limits.FAN_IN:
            added = WeightedSum(self.schematic, terms)
            return level(self.schematic, [cut - added.base for cut in cuts], added.total().padded())
        levels = [sum(cut <= total for cut in cuts) for total in _every_sum(terms)]
        return tuple(
            look_up(self.schematic, [bool(each >> place & 1) for each in levels], address)
            for place in range(len(cuts).bit_length())
        )

    def scaled_sum(self, products: Products, neuron: int, divisor: int = 1) -> WeightedSum:
        """A factor with several digits multiplies the whole sum, and not each input."""
        terms, factor = self.terms(products, neuron)
        factor = factor // divisor or 1
        if factor.bit_count() == 1:
            return WeightedSum(self.schematic, [(each, weight * factor) for each, weight in terms])
        inner = WeightedSum(self.schematic, terms)
        return WeightedSum(self.schematic, [(inner.total(), factor)], inner.base * factor)

    def values(self, products: Products, width: int) -> Wires:
        bits: list[int] = []
        for neuron, bias in enumerate(products.biases):
            added = self.scaled_sum(products, neuron)
            bits += added.total((bias + added.base) % (1 << width)).padded(width)
        return tuple(bits)

    def best_class(self, products: Products) -> SparseShape:
        """Only the order of the scores counts, so they lose what they have in common."""
        biases = [bias - products.biases[0] for bias in products.biases]
        weights = (weight for n in range(len(biases)) for weight in products.row(n).values())
        divisor = math.gcd(*biases, *weights) or 1
        sums = [self.scaled_sum(products, neuron, divisor) for neuron in range(len(biases))]
        bases = [bias // divisor + added.base for bias, added in zip(biases, sums, strict=True)]
        totals = [added.total(base - min(bases)) for added, base in zip(sums, bases, strict=True)]
        width = max(1, *(len(total.padded()) for total in totals))
        scores = [total.padded(width) for total in totals]
        if self.family.register_cells:
            index = knockout(self.schematic, scores, self.layer.readout.field_width)
            return SparseShape.of(self.schematic, index)
        return SparseShape.of(self.schematic, sum(scores, ()), len(scores))


def _every_sum(terms: Sequence[tuple[Number, int]]) -> list[int]:
    """For each address that the terms' bits make."""
    sums = [0]
    for number, weight in terms:
        sums = [total + weight * code for code in range(1 << len(number.bits)) for total in sums]
    return sums
