"""A layer that takes each beat into all its neurons at once, and so ends as its sample does."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from amaranth.lib import wiring

from xnorforge.compiler import cells
from xnorforge.compiler.cells import Parts, StockCounts
from xnorforge.compiler.families.family import Family
from xnorforge.compiler.lowering import Affine, Bits
from xnorforge.compiler.memories import Memory
from xnorforge.compiler.stages import arrays
from xnorforge.compiler.stages.stage import Candidate, Roms, Setting, Size, Stage, StageOutline
from xnorforge.hw.array import ArrayShape
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.streamed import StreamedLayer, StreamedShape

# For latency, its full adders share a clock with the adders above them. An unrolled layer's
# cannot: they are shared, so their wires are long.
LOW_LATENCY_LEVEL_BUDGET = 11
# The counters of beats and the flags.
CONTROL_CELLS = 20


@dataclass(frozen=True, kw_only=True)
class Streamed(Stage):
    """It takes `simd` inputs a clock."""

    kind = "streamed"

    simd: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.layers == 1, "it computes one layer")
        self.require(self.simd % 2 == 0, "inputs come in pairs, so simd must be even")

    def __str__(self) -> str:
        return f"streamed at {self.simd} SIMD"

    @classmethod
    def candidates(cls, layers: Sequence[Affine], setting: Setting) -> Iterator[Candidate]:
        layer, *others = layers
        if not others and len(layer.weights) == 1:
            for simd in arrays.simd_sizes(layers, setting.family):
                yield Candidate(Size(layer.beats(simd), 1, 0, 0), cls(simd=simd))

    def outline(self, layers: Sequence[Affine], setting: Setting, pace: int = 1) -> StageOutline:
        (layer,), pipelining = layers, setting.family.pipelining
        self.require(len(layer.weights) == 1, "weights must be ±1")
        columns = (arrays.column_for(layers),) * layer.neurons
        budget = LOW_LATENCY_LEVEL_BUDGET if setting.low_latency else pipelining.level_budget
        # Each weight has one user and each input has many, so only the inputs need a lead.
        array = ArrayShape(self.simd, 1, columns, budget, x_lead=1, weight_lead=0)
        return StreamedOutline(
            StreamedShape(array, pipelining, layer.readout, layer.inputs, layer.input_planes)
        )


class StreamedOutline(StageOutline):
    takes_beats = True

    def __init__(self, shape: StreamedShape) -> None:
        self.shape, self.cycles, self.latency = shape, shape.beats, shape.latency
        self.input_width, self.output_width = shape.array.simd, shape.readout.output_width

    @property
    def work(self) -> list[float]:
        return [self.cycles]

    @property
    def memories(self) -> dict[str, Memory]:
        array, clocks = self.shape.array, self.shape.pipelining.read_latency
        return {"weights": Memory(array.simd * len(array.columns), self.cycles + 1, clocks=clocks)}

    def roms(self, layers: Sequence[Affine]) -> Roms:
        (layer,) = layers
        rows = arrays.as_integers(self._words(layer)[0].transpose(1, 0, 2))
        idle = (1 << self.input_width * layer.neurons) - 1
        return {"weights": [*rows * layer.input_planes, idle]}

    def cells(self, family: Family) -> Parts:
        return {
            "array": cells.array_cells(self.shape.array, family),
            "unrolled": cells.answer_cells(self.shape.readout, family),
            "control": CONTROL_CELLS + self.input_width * (1 + family.register_cells),
        }

    def stock_counts(self, family: Family) -> StockCounts:
        shape = self.shape
        return StockCounts(
            cells.array_chains(shape.array, family) + cells.answer_chains(shape.readout)
        )

    def components(
        self, layers: Sequence[Affine], memories: Mapping[str, TiledMemory], fabric: Fabric
    ) -> list[wiring.Component]:
        (layer,) = layers
        biases = arrays.array_biases(layer, self._words(layer)) % (1 << layer.readout.width)
        return [StreamedLayer(self.shape, memories["weights"], biases.tolist(), fabric)]

    def _words(self, layer: Affine) -> Bits:
        return arrays.weight_words(layer, arrays.in_order(layer.inputs, self.input_width))
