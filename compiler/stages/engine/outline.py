"""An engine's timing, memories, cells, contents and gateware, once its shape is settled."""

from collections.abc import Mapping, Sequence

from amaranth.lib import wiring

from xnorforge.compiler.cells import StockCounts, Tally
from xnorforge.compiler.families.family import Family
from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.memories import Memory, MemoryKind
from xnorforge.compiler.stages.engine.cost import (
    engine_cells,
    engine_registers,
    engine_stock_counts,
)
from xnorforge.compiler.stages.engine.roms import engine_roms
from xnorforge.compiler.stages.stage import Roms, StageOutline
from xnorforge.hw.engine.engine import EngineLayers
from xnorforge.hw.engine.shape import START_LATENCY, TERM_LATENCY, EngineShape
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory


def as_run(layers: Sequence[Affine], adds_sums: bool) -> Sequence[Affine]:
    """The layers as an engine runs them."""
    return [layer.with_shared_sum for layer in layers] if adds_sums else layers


class EngineOutline(StageOutline):
    takes_beats = True

    def __init__(self, shape: EngineShape, spram: bool, reloadable: bool) -> None:
        self.shape, self.spram, self.reloadable = shape, spram, reloadable
        array, program = shape.datapath.array, shape.program
        self.input_width, self.output_width = array.simd, shape.datapath.readout.output_width
        self.planes = shape.planes
        self.batch, self.cycles = array.lanes, program.frame // array.lanes
        self.latency, self.refusals = shape.latency, program.stored_words + START_LATENCY

    def under_way(self, later: int, pace: int) -> int:
        # At full rate a sample may wait a whole frame for its turn, then for the lanes before it.
        frame = self.shape.program.frame
        longest_stay = frame + self.latency - self.shape.beats + self.batch + later
        return self.batch * -(-longest_stay // frame) - 1

    @property
    def work(self) -> list[float]:
        return [job.length / self.batch for job in self.shape.program.jobs]

    @property
    def memories(self) -> dict[str, Memory]:
        shape, program, datapath = self.shape, self.shape.program, self.shape.datapath
        kind: MemoryKind = "loaded" if self.reloadable else "rom"
        row_width = datapath.array.simd * len(datapath.array.columns)
        clocks = datapath.pipelining.read_latency
        memories = {
            "weights": Memory(row_width, program.rows, "spram" if self.spram else kind, clocks),
            "passes": Memory(
                sum(shape.pass_fields.values()), program.passes, kind, heading="biases"
            ),
            "lane": Memory(datapath.array.simd, shape.lane_depth, "ram", copies=self.batch),
        }
        if datapath.several_terms:
            width = sum(program.term_fields.values())
            memories["terms"] = Memory(width, program.terms, clocks=TERM_LATENCY, heading="biases")
        for table in shape.gap_tables:
            memories[table.name] = Memory(*shape.size_of(table), kind, heading="biases")
        return memories

    def roms(self, layers: Sequence[Affine]) -> Roms:
        return engine_roms(as_run(layers, self.shape.datapath.array.adds_sums), self.shape)

    def cells(self, family: Family) -> Tally:
        return engine_cells(self.shape, family)

    def registers(self, family: Family) -> float:
        return engine_registers(self.shape, family)

    def stock_counts(self, family: Family) -> StockCounts:
        return engine_stock_counts(self.shape, family)

    def components(
        self, layers: Sequence[Affine], memories: Mapping[str, TiledMemory], fabric: Fabric
    ) -> list[wiring.Component]:
        return [EngineLayers(self.shape, memories, fabric)]
