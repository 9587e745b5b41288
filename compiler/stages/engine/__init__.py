"""One array that runs several layers in turn, for a batch of samples at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from xnorforge.compiler.families.family import Family
from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.memories import in_blocks
from xnorforge.compiler.stages.arrays import column_for
from xnorforge.compiler.stages.engine.candidates import EngineCandidates
from xnorforge.compiler.stages.engine.outline import EngineOutline, as_run
from xnorforge.compiler.stages.engine.schedule import schedule
from xnorforge.compiler.stages.stage import Candidate, Setting, Stage, StageOutline
from xnorforge.hw.array import ArrayShape
from xnorforge.hw.drain import Drain
from xnorforge.hw.engine.shape import Datapath, EngineShape, GapTable
from xnorforge.hw.pipeline import Pipelining


@dataclass(frozen=True, kw_only=True)
class Engine(Stage):
    """An array of `pe` neurons by `lanes` samples by `simd` synapses.

    Its first `head_pe` columns compute its last layer. A pass's results leave it over `drain`
    clocks, or over `head_drain` clocks if they are classes. With `spram`, a host loads its weights
    into the chip's SPRAM. With `adds_sums`, a layer that needs the sum of its inputs gets it from
    a little more logic in each lane, and not from one more plane of weights.
    """

    kind, can_reload = "engine", True

    simd: int
    pe: int = 1
    lanes: int = 1
    head_pe: int = 1
    drain: int = 1
    head_drain: int = 1
    spram: bool = False
    adds_sums: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.simd % 2 == 0, "inputs come in pairs, so simd must be even")
        self.require(max(self.head_pe, self.drain) <= self.pe, "head_pe or drain exceeds pe")
        self.require(self.head_pe % self.head_drain == 0, "head_drain must divide head_pe")
        fits = self.layers == 1 or self.pe <= self.drain * self.simd
        self.require(fits, "pe / drain activations a clock must fit in a word of simd")

    def __str__(self) -> str:
        return f"engine of {self.pe} PE x {self.simd} SIMD x {self.lanes} lanes"

    @property
    def uses_spram(self) -> bool:
        return self.spram

    @property
    def buses(self) -> tuple[int, int]:
        return self.simd * self.pe, self.simd * self.lanes

    @classmethod
    def candidates(cls, layers: Sequence[Affine], setting: Setting) -> Iterator[Candidate]:
        spram_choices = {False, setting.device.sprams > 0}
        sum_choices = {False, any(layer.format.has_sum for layer in layers)}
        for spram, adds_sums in product(sorted(spram_choices), sorted(sum_choices)):
            make = partial(cls, layers=len(layers), spram=spram, adds_sums=adds_sums)
            yield from EngineCandidates(as_run(layers, adds_sums), setting, spram, make)

    def outline(self, layers: Sequence[Affine], setting: Setting, pace: int = 1) -> StageOutline:
        self.require(setting.device.sprams or not self.spram, "the chip has no SPRAM")
        layers = as_run(layers, self.adds_sums)
        datapath = self._datapath(layers, setting.family.pipelining)
        program = schedule(layers, datapath, setting.low_latency, pace)
        sample = layers[0].inputs, layers[0].input_planes, setting.by_words
        shape = EngineShape(datapath, program, *sample)
        if datapath.quantises:
            shape = replace(shape, gap_tables=_gap_tables(layers, shape, setting.family))
        return EngineOutline(shape, self.spram, setting.reloadable)

    def _datapath(self, layers: Sequence[Affine], pipelining: Pipelining) -> Datapath:
        readout = layers[-1].readout
        hidden, head = Drain(self.pe, self.drain), Drain(self.head_pe, self.head_drain)
        if readout.kind == "class":
            # A class's index is its part's number followed by its column's.
            numbered = head.width >= readout.count or head.width.bit_count() == 1
            self.require(numbered, "head_pe / head_drain must be a power of 2, or hold every class")
        elif readout.kind == "levels":
            self.require(head == Drain(1), "levels leave by pe and drain, so head_pe must be 1")
            head = hidden
        else:
            self.require(head.parts == 1, "bits and values need a head_drain of 1")

        # Where a hidden layer leaves columns spare, they hold a sum with no bias to centre it.
        uneven = [layer.span // 2 for layer in layers[:-1] if layer.neurons % self.pe]
        least = max([1, *uneven]).bit_length() + 1
        drained = layers if readout.kind == "levels" else layers[:-1]
        narrow = column_for(drained, least)
        columns = (column_for(layers, least),) * self.head_pe + (narrow,) * (self.pe - self.head_pe)
        lead, budget = pipelining.wire_registers, pipelining.rank_budget
        x_lead = max(lead, int(self.adds_sums))
        array = ArrayShape(self.simd, self.lanes, columns, budget, x_lead, lead, self.adds_sums)
        several_terms = any(len(layer.terms) > 1 for layer in layers)
        sizes = several_terms, narrow.width, any(a.readout.kind == "levels" for a in layers)
        return Datapath(array, pipelining, readout, hidden, head, *sizes)


def _gap_tables(
    layers: Sequence[Affine], shape: EngineShape, family: Family
) -> tuple[GapTable, ...]:
    """One for all the layers, unless their gaps differ so in width that one each saves blocks."""
    drained = [n for n in shape.program.order if shape.program.jobs[n].thresholds]
    apart = tuple(GapTable(f"gaps{n}", (n,), layers[n].gap_width) for n in drained)
    together = (GapTable("gaps", tuple(drained), max(table.gap_width for table in apart)),)

    def blocks(tables: Sequence[GapTable]) -> int:
        return sum(in_blocks(family, *shape.size_of(table)).tiles for table in tables)

    return min(together, apart, key=blocks)
