"""A layer counted in planes and pairs, as an array would. Its neurons share the lowest logic."""

from amaranth.lib import wiring

from xnorforge.compiler import cells
from xnorforge.compiler.cells import StockCounts
from xnorforge.compiler.families.family import Family
from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.stages.unrolled.form import Form
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.paired import PairedLayer, PairedShape

# With constant weights a pair bit is one of four functions, so three of them come in 64 kinds.
PAIR_KINDS = 4
LEAF_KINDS = PAIR_KINDS**3
# Cells to compare a count with a constant.
THRESHOLD_CELLS = 2.5


class Paired(Form):
    """It counts each plane of its inputs against its number of `rows` of weights."""

    name = "paired"

    def __init__(self, layer: Affine, family: Family) -> None:
        self.layer, self.family, budget = layer, family, family.pipelining.rank_budget
        self.shape = PairedShape(layer.inputs, layer.terms, layer.readout, budget)
        self.rows = len(layer.format.shifts) * layer.neurons + layer.format.has_sum
        self.has_adders = layer.readout.kind != "bits" or len(layer.terms) > 1

    @property
    def latency(self) -> int:
        return self.shape.latency

    @property
    def cells(self) -> float:
        tree, readout, rows = self.shape.tree, self.shape.readout, self.rows
        # The rows draw their kinds of leaf at random. One more tree counts the unequal pairs.
        distinct_leaves = LEAF_KINDS * (1 - (1 - 1 / LEAF_KINDS) ** rows)
        plane = (PAIR_KINDS + 1) * tree.bits + (distinct_leaves + 1) * 2 * tree.leaves
        plane += (rows + 1) * cells.adder_cells(tree, self.family)
        plane += rows * (readout.width + 2 if self.has_adders else THRESHOLD_CELLS)
        return self.shape.planes * plane + cells.answer_cells(readout, self.family)

    @property
    def stock_counts(self) -> StockCounts:
        shape, rows = self.shape, self.rows
        chains = (rows + 1) * cells.tree_chains(shape.tree, self.family) + rows * self.has_adders
        carries = sum(rank.carries for rank in shape.tree.ranks)
        return StockCounts(
            shape.planes * chains + cells.answer_chains(shape.readout),
            shape.planes * max(0, rows - PAIR_KINDS) * carries,
        )

    def component(self, fabric: Fabric) -> wiring.Component:
        layer = self.layer
        biases = layer.biases.tolist()
        return PairedLayer(self.shape, layer.weights, biases, layer.staircases, fabric)
