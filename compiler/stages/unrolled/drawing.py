"""Drawing a layer in a schematic, neuron by neuron."""

import math
from collections.abc import Sequence

from xnorforge.compiler.families.family import Family
from xnorforge.compiler.lowering import Lowered, Tables
from xnorforge.compiler.products import Products
from xnorforge.hw.popcount import RANK_DELAY
from xnorforge.hw.sparse.functions import level, look_up
from xnorforge.hw.sparse.knockout import knockout
from xnorforge.hw.sparse.layer import SparseShape
from xnorforge.hw.sparse.schematic import Schematic, Wires
from xnorforge.hw.sparse.sums import Number, WeightedSum
from xnorforge.model import limits

# A table of six inputs is three LUTs deep, and two of those always fit in a clock.
LEAST_BUDGET = 2 * RANK_DELAY


class Drawing:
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
