"""A layer that takes each beat into all its neurons at once, and so ends as its sample does."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from amaranth.lib import wiring

from xnorforge.compiler import cells
from xnorforge.compiler.cells import StockCounts, Tally
from xnorforge.compiler.families.family import Family
from xnorforge.compiler.lowering import Affine, Bits
from xnorforge.compiler.memories import Memory
from xnorforge.compiler.stages import arrays
from xnorforge.compiler.stages.stage import Candidate, Roms, Setting, Size, Stage, StageOutline
from xnorforge.hw.array import ArrayShape, Column
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.streamed import StreamedLayer, StreamedShape

# For latency, its full adders share a clock with the adders above them. An unrolled layer's
# cannot: they are shared, so their wires are long.
LOW_LATENCY_RANK_BUDGET = 11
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
        for simd in () if others else arrays.simd_sizes(layers, setting):
            pair_bits = simd // 2 * layer.neurons * len(layer.format.shifts)
            if _gets_whole_planes(layer, simd, setting):
                yield Candidate(Size(layer.beats(simd), 1, pair_bits, 0), cls(simd=simd))

    def outline(self, layers: Sequence[Affine], setting: Setting, pace: int = 1) -> StageOutline:
        (layer,), pipelining = layers, setting.family.pipelining
        in_order = _gets_whole_planes(layer, self.simd, setting)
        self.require(in_order, "with raw inputs of several planes, simd must hold every input")
        width, doubles = arrays.column_for(layers).width, layer.input_planes > 1
        # The other columns have no bias. A count with its surplus is at most 1.5 a padded input.
        padded = layer.inputs + -layer.inputs % self.simd
        count_width = (3 * padded // 2 * ((1 << layer.input_planes) - 1)).bit_length()
        columns, addends = [], [list[tuple[int, int]]() for _ in range(layer.neurons)]
        for number, (_, neurons, shift) in enumerate(_columns(layer)):
            is_own = number < layer.neurons
            columns.append(
                Column(width if is_own else max(2, min(width - shift, count_width)), doubles)
            )
            for neuron in neurons:
                addends[neuron].append((number, shift))
        budget = LOW_LATENCY_RANK_BUDGET if setting.low_latency else pipelining.rank_budget
        # Each weight has one user and each input has many, so only the inputs need a lead.
        array = ArrayShape(self.simd, 1, tuple(columns), budget, x_lead=1, weight_lead=0)
        sizes = layer.inputs, layer.input_planes, tuple(map(tuple, addends))
        return StreamedOutline(StreamedShape(array, pipelining, layer.readout, *sizes))


def _gets_whole_planes(layer: Affine, simd: int, setting: Setting) -> bool:
    """Its totals double between planes, so each plane must end before the next begins."""
    return not setting.by_words or layer.input_planes == 1 or simd >= layer.inputs


def _columns(layer: Affine) -> Iterator[tuple[int, range, int]]:
    """For each column: its plane of weights, the neurons that use it, and its shift."""
    for plane, shift in reversed(list(enumerate(layer.format.shifts))):
        yield from ((plane, range(n, n + 1), shift) for n in range(layer.neurons))
    if layer.format.has_sum:
        yield len(layer.format.shifts), range(layer.neurons), 0


class StreamedOutline(StageOutline):
    takes_beats = True

    def __init__(self, shape: StreamedShape) -> None:
        self.shape, self.cycles, self.latency = shape, shape.beats, shape.latency
        self.input_width, self.output_width = shape.array.simd, shape.readout.output_width
        self.planes = shape.planes

    @property
    def work(self) -> list[float]:
        return [self.cycles]

    @property
    def memories(self) -> dict[str, Memory]:
        array, clocks = self.shape.array, self.shape.pipelining.read_latency
        width, words = array.simd * len(array.columns), self.cycles // self.planes
        return {"weights": Memory(width, self.cycles + 1, clocks=clocks, free_rows=words)}

    def roms(self, layers: Sequence[Affine]) -> Roms:
        (layer,) = layers
        words = self._words(layer)
        columns = np.array([words[plane, neurons[0]] for plane, neurons, _ in _columns(layer)])
        rows = arrays.as_integers(columns.transpose(1, 0, 2))
        idle = (1 << self.input_width * len(columns)) - 1
        return {"weights": [*rows * layer.input_planes, idle]}

    def cells(self, family: Family) -> Tally:
        readout = self.shape.readout
        return {
            "array": cells.array_cells(self.shape.array, family),
            "paired": self._adders * (readout.width + 2) + cells.answer_cells(readout, family),
            "control": CONTROL_CELLS + self.input_width * (1 + family.register_cells),
        }

    def stock_counts(self, family: Family) -> StockCounts:
        shape = self.shape
        return StockCounts(
            cells.array_chains(shape.array, family)
            + self._adders
            + cells.answer_chains(shape.readout)
        )

    def components(
        self, layers: Sequence[Affine], memories: Mapping[str, TiledMemory], fabric: Fabric
    ) -> list[wiring.Component]:
        (layer,) = layers
        excess = arrays.excess(layer, self._words(layer))
        biases = (layer.biases - excess) % (1 << layer.readout.width)
        for_columns = biases.tolist() + [0] * (len(self.shape.array.columns) - layer.neurons)
        weights = memories["weights"]
        return [StreamedLayer(self.shape, weights, for_columns, layer.staircases, fabric)]

    @property
    def _adders(self) -> int:
        """Those that join the planes of weights."""
        return sum(len(addends) - 1 for addends in self.shape.addends)

    def _words(self, layer: Affine) -> Bits:
        return arrays.weight_words(layer, arrays.in_order(layer.inputs, self.input_width))
