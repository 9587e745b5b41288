"""A scanner's timing, memories, cells, contents and gateware, once its folds are settled."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from amaranth.lib import wiring

from xnorforge.compiler import cells
from xnorforge.compiler.cells import StockCounts, Tally
from xnorforge.compiler.families.family import Family
from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.memories import Memory, MemoryKind
from xnorforge.compiler.stages.scanner.cost import (
    STATION_REGISTERS,
    convolver_cells,
    convolver_registers,
    pooler_cells,
)
from xnorforge.compiler.stages.scanner.folds import Fold, Folded, Scanned
from xnorforge.compiler.stages.scanner.roms import convolver_roms, pooler_roms
from xnorforge.compiler.stages.scanner.stations import Pooling, poolings, stations_of
from xnorforge.compiler.stages.scanner.timeline import timeline
from xnorforge.compiler.stages.stage import Roms, Setting, StageOutline
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.pipeline import address_width
from xnorforge.hw.scanner.pooler import MINIMA_LATENCY
from xnorforge.hw.scanner.scanner import ScannerLayers
from xnorforge.hw.scanner.shapes import TERM_LATENCY, ConvolverShape, StationShape
from xnorforge.hw.scanner.thresholds import table_latency


def fold_layers(layers: Sequence[Affine], folds: Sequence[Fold]) -> list[Folded]:
    scanned = [Scanned.of(layer, layer is layers[-1]) for layer in layers]
    words = [scanned[0].geometry.image.channels, *(fold.word for fold in folds)]
    return [Folded(*each) for each in zip(scanned, folds, words, strict=False)]


def _tasks(layers: Sequence[Folded]) -> Iterator[tuple[Folded, Pooling | None]]:
    """What each station does: a layer, or one of its pools."""
    return (
        (folded, pooling)
        for folded in layers
        for pooling in (None, *poolings(folded.scanned, folded.fold.wide_pools))
    )


class ScannerOutline(StageOutline):
    """Station n's memory `name` is called "n.name"."""

    takes_beats, planes = True, 1

    def __init__(self, layers: Sequence[Folded], setting: Setting, pace: int) -> None:
        self.layers, self.reloadable = layers, setting.reloadable
        stations = list(stations_of(layers, setting.family.pipelining, setting.reloadable))
        pixels = stations[0].sweep.source
        self.cycles = max(pace, pixels.pixels, *(s.sweep.strips * s.sweep.period for s in stations))
        timing = timeline(stations, self.cycles)
        self.stations, self.latency, self.settling, self.unreserved = timing
        self.input_width = pixels.bits
        self.output_width = layers[-1].scanned.layer.readout.output_width

    def under_way(self, later: int, pace: int) -> int:
        last = self.stations[-1]
        return -(-(last.sweep.strip_steps + last.output_time + later) // pace)

    @property
    def work(self) -> list[float]:
        return [folded.strips.cycles for folded in self.layers]

    @property
    def memories(self) -> dict[str, Memory]:
        return {
            f"{number}.{name}": memory
            for number, ((folded, _), shape) in enumerate(self._stations(self.layers))
            for name, memory in self._memories(shape, folded.fold.spram).items()
        }

    def _memories(self, shape: StationShape, spram: bool) -> dict[str, Memory]:
        sweep, source = shape.sweep, shape.sweep.source
        kind: MemoryKind = "loaded" if self.reloadable else "rom"
        memories = {"lines": Memory(source.bits, sweep.depth, "ram", copies=len(sweep.ports))}
        if not isinstance(shape, ConvolverShape):
            minima = Memory(source.word, source.words, kind, MINIMA_LATENCY)
            return memories | ({"minima": minima} if shape.has_minima else {})
        pe, clocks = len(shape.array.columns), shape.pipelining.read_latency
        weights: MemoryKind = "spram" if spram else kind
        memories["weights"] = Memory(pe * shape.array.simd, shape.rows, weights, clocks)
        if len(shape.terms) > 1:
            width = sum(shape.term_fields.values())
            memories["terms"] = Memory(width, len(shape.terms), clocks=TERM_LATENCY)
        for number, depth in enumerate(shape.borders.depths):
            width, clocks = sum(shape.bias_fields.values()), table_latency(shape)
            memories[f"biases{number}"] = Memory(width, depth, kind, clocks)
            if shape.thresholds > 1:
                rows = depth << address_width(shape.thresholds)
                memories[f"gaps{number}"] = Memory(pe * shape.gap_width, rows, kind, clocks)
        return memories

    def _stations(
        self, layers: Sequence[Folded]
    ) -> Iterator[tuple[tuple[Folded, Pooling | None], StationShape]]:
        return zip(_tasks(layers), self.stations, strict=True)

    def roms(self, layers: Sequence[Affine]) -> Roms:
        roms: Roms = {}
        folds = [folded.fold for folded in self.layers]
        for number, (task, shape) in enumerate(self._stations(fold_layers(layers, folds))):
            folded, pooling = task
            if isinstance(shape, ConvolverShape):
                own = convolver_roms(folded, shape)
            elif pooling:
                own = pooler_roms(pooling.pool, pooling.image.channels, folded.fold.word)
            roms |= {f"{number}.{name}": rows for name, rows in own.items()}
        return roms

    def cells(self, family: Family) -> Tally:
        total: Counter[str] = Counter()
        for (folded, pooling), shape in self._stations(self.layers):
            ring_width = shape.sweep.ring_width
            if pooling:
                total.update(pooler_cells(pooling, folded.fold.word, ring_width, family))
            else:
                total.update(convolver_cells(folded, ring_width, family))
        return dict(total)

    def registers(self, family: Family) -> float:
        control = STATION_REGISTERS * len(self.stations)
        return control + sum(convolver_registers(folded, family) for folded in self.layers)

    def stock_counts(self, family: Family) -> StockCounts:
        arrays = [shape.array for shape in self.stations if isinstance(shape, ConvolverShape)]
        return StockCounts(
            sum(cells.array_chains(array, family) for array in arrays),
            copies=sum((array.lanes - 1) * len(array.columns) for array in arrays),
        )

    def components(
        self, layers: Sequence[Affine], memories: Mapping[str, TiledMemory], fabric: Fabric
    ) -> list[wiring.Component]:
        own: list[dict[str, TiledMemory]] = [{} for _ in self.stations]
        for key, memory in memories.items():
            number, _, name = key.partition(".")
            if name:
                own[int(number)][name] = memory
        return [ScannerLayers(self.stations, own, fabric)]
