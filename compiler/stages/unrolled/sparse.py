"""The form in which a layer pays only for what its neurons read."""

from collections import Counter
from functools import cached_property

from amaranth.lib import wiring

from xnorforge.compiler import cells
from xnorforge.compiler.cells import StockCounts
from xnorforge.compiler.families.family import Family
from xnorforge.compiler.lowering import Lowered, Tables
from xnorforge.compiler.stages.unrolled.drawing import Drawing
from xnorforge.compiler.stages.unrolled.form import Form
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.popcount import Rank
from xnorforge.hw.sparse.layer import SparseLayer, SparseShape
from xnorforge.hw.sparse.schematic import LOW, Adders, Lut, Register
from xnorforge.model import limits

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
        """Tables have no other form or stage, so they must be drawn anyway."""
        if isinstance(self.layer, Tables):
            return self.cells
        bits = self.layer.products.addends * self.layer.input_planes
        return LEAST_CELLS_PER_BIT * int(bits[bits > SHARED_BITS].sum())

    @cached_property
    def shape(self) -> SparseShape:
        return Drawing(self.layer, self.family).shape()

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

    @cached_property
    def registers(self) -> int:
        return sum(isinstance(part, Register) for part in self.shape.parts)

    @cached_property
    def stock_counts(self) -> StockCounts:
        chains = sum(cells.rank_chains(rank, self.family) for rank in self.ranks)
        return StockCounts(chains + cells.maximum_chains(self.shape.classes))

    def component(self, fabric: Fabric) -> wiring.Component:
        return SparseLayer(self.shape, self.layer.readout.output_width, fabric)
