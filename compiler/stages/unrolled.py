"""Layers with their weights in the wiring, which take a whole sample in every clock."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from amaranth.lib import wiring

from xnorforge.compiler import cells
from xnorforge.compiler.cells import StockCounts, Tally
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
        stage, family = cls(layers=len(layers)), setting.family
        outline = stage.outline(layers, setting)
        luts = outline.cells(family)["unrolled"] * family.own_flow.factors["unrolled"]
        yield Candidate(Size(1, outline.latency, luts, 0), stage)

    def outline(self, layers: Sequence[Affine], setting: Setting, pace: int = 1) -> StageOutline:
        budget = setting.family.pipelining.rank_budget
        shapes = [UnrolledShape(a.inputs, a.terms, a.readout, budget) for a in layers]
        return UnrolledOutline(
            shapes, [len(a.format.shifts) * a.neurons + a.format.has_sum for a in layers]
        )


class UnrolledOutline(StageOutline):
    """Each layer counts each plane of its inputs against its number of `rows` of weights."""

    takes_beats, cycles = False, 1

    def __init__(self, shapes: Sequence[UnrolledShape], rows: Sequence[int]) -> None:
        self.shapes, self.rows, self.latency = shapes, rows, sum(s.latency for s in shapes)
        self.input_width, self.planes = shapes[0].inputs, shapes[0].planes
        self.output_width = shapes[-1].readout.output_width

    @property
    def work(self) -> list[float]:
        return [1] * len(self.shapes)

    def cells(self, family: Family) -> Tally:
        layers = zip(self.shapes, self.rows, strict=True)
        return {"unrolled": sum(_layer_cells(shape, rows, family) for shape, rows in layers)}

    def stock_counts(self, family: Family) -> StockCounts:
        chains = shared_carries = 0
        for shape, rows in zip(self.shapes, self.rows, strict=True):
            chains += shape.planes * (rows + 1) * cells.tree_chains(shape.tree, family)
            chains += shape.planes * rows * _has_adders(shape) + cells.answer_chains(shape.readout)
            carries = sum(rank.carries for rank in shape.tree.ranks)
            shared_carries += shape.planes * max(0, rows - PAIR_KINDS) * carries
        return StockCounts(chains, shared_carries)

    def components(
        self, layers: Sequence[Affine], memories: Mapping[str, TiledMemory], fabric: Fabric
    ) -> list[wiring.Component]:
        return [
            UnrolledLayer(shape, layer.weights, layer.biases.tolist(), layer.staircases, fabric)
            for shape, layer in zip(self.shapes, layers, strict=True)
        ]


def _has_adders(shape: UnrolledShape) -> bool:
    return shape.readout.kind != "bits" or len(shape.terms) > 1


def _layer_cells(shape: UnrolledShape, rows: int, family: Family) -> float:
    tree, readout = shape.tree, shape.readout
    # The rows draw their kinds of leaf at random. One more tree counts the unequal pairs.
    distinct_leaves = LEAF_KINDS * (1 - (1 - 1 / LEAF_KINDS) ** rows)
    plane = (PAIR_KINDS + 1) * tree.bits + (distinct_leaves + 1) * 2 * tree.leaves
    plane += (rows + 1) * cells.adder_cells(tree, family)
    plane += rows * (readout.width + 2 if _has_adders(shape) else THRESHOLD_CELLS)
    return shape.planes * plane + cells.answer_cells(readout, family)
