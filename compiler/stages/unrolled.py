"""Layers with their weights in the wiring, which take a whole sample in every clock."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from amaranth.lib import wiring

from xnorforge.compiler import cells
from xnorforge.compiler.cells import Parts, StockCounts
from xnorforge.compiler.families.family import Family
from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.stages.stage import Candidate, Setting, Size, Stage, StageOutline
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.unrolled import UnrolledLayer, UnrolledShape

# With constant weights a pair bit is one of four functions, so three of them come in 64 kinds.
PAIR_KINDS = 4
LEAF_KINDS = PAIR_KINDS**3
# Cells to compare a count with a constant.
THRESHOLD_CELLS = 2.5


@dataclass(frozen=True, kw_only=True)
class Unrolled(Stage):
    kind = "unrolled"

    def __str__(self) -> str:
        return self.kind

    @classmethod
    def candidates(cls, layers: Sequence[Affine], setting: Setting) -> Iterator[Candidate]:
        if all(layer.input_planes == 1 for layer in layers):
            stage, family = cls(layers=len(layers)), setting.family
            outline = stage.outline(layers, setting)
            luts = outline.cells(family)["unrolled"] * family.own_flow.factors["unrolled"]
            yield Candidate(Size(1, outline.latency, luts, 0), stage)

    def outline(self, layers: Sequence[Affine], setting: Setting, pace: int = 1) -> StageOutline:
        self.require(all(layer.input_planes == 1 for layer in layers), "inputs must be bits")
        budget = setting.family.pipelining.level_budget
        return UnrolledOutline(
            [
                UnrolledShape(a.inputs, tuple(term.shift for term in a.terms), a.readout, budget)
                for a in layers
            ]
        )


class UnrolledOutline(StageOutline):
    takes_beats, cycles = False, 1

    def __init__(self, shapes: Sequence[UnrolledShape]) -> None:
        self.shapes, self.latency = shapes, sum(shape.latency for shape in shapes)
        self.input_width, self.output_width = shapes[0].inputs, shapes[-1].readout.output_width

    @property
    def work(self) -> list[float]:
        return [1] * len(self.shapes)

    def cells(self, family: Family) -> Parts:
        return {"unrolled": sum(_layer_cells(shape, family) for shape in self.shapes)}

    def stock_counts(self, family: Family) -> StockCounts:
        chains = shared_carries = 0
        for shape in self.shapes:
            counts, readout = shape.readout.count * len(shape.shifts), shape.readout
            chains += (counts + 1) * cells.tree_chains(shape.tree, family)
            chains += counts * (readout.kind != "bits") + cells.answer_chains(readout)
            carries = sum(level.carries for level in shape.tree.levels)
            shared_carries += max(0, counts - PAIR_KINDS) * carries
        return StockCounts(chains, shared_carries)

    def components(
        self, layers: Sequence[Affine], memories: Mapping[str, TiledMemory], fabric: Fabric
    ) -> list[wiring.Component]:
        return [
            UnrolledLayer(
                shape,
                layer.weights[[term.weight_plane for term in layer.terms]],
                layer.biases.tolist(),
                fabric,
            )
            for shape, layer in zip(self.shapes, layers, strict=True)
        ]


def _layer_cells(shape: UnrolledShape, family: Family) -> float:
    tree, readout = shape.tree, shape.readout
    counts = readout.count * len(shape.shifts)
    # The neurons draw their kinds of leaf at random. One more tree counts the unequal pairs.
    distinct_leaves = LEAF_KINDS * (1 - (1 - 1 / LEAF_KINDS) ** counts)
    total = (PAIR_KINDS + 1) * tree.bits + (distinct_leaves + 1) * 2 * tree.leaves
    total += (counts + 1) * cells.adder_cells(tree, family)
    per_count = THRESHOLD_CELLS if readout.kind == "bits" else readout.width + 2
    return total + counts * per_count + cells.answer_cells(readout, family)
