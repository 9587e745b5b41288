"""An engine's dimensions and its timing.

Times count from the clock in which the frame's counter shows a step.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from xnorforge.hw.array import ArrayShape
from xnorforge.hw.drain import Drain
from xnorforge.hw.engine.program import Program
from xnorforge.hw.head import HeadShape
from xnorforge.hw.pipeline import Pipelining
from xnorforge.hw.readout import Readout

#: Clocks to read the table of terms.
TERM_LATENCY = 2
#: Clocks between a lone sample's last beat and the first step of its frame.
START_LATENCY = 3


@dataclass(frozen=True)
class Datapath:
    """The part of an engine that is settled before its program is.

    Hidden totals fit in `sign_width` bits. It `quantises` if any neuron has several thresholds.
    """

    array: ArrayShape
    pipelining: Pipelining
    readout: Readout
    hidden: Drain
    head: Drain
    several_terms: bool
    sign_width: int
    quantises: bool

    @property
    def parts_per_word(self) -> int:
        return self.hidden.parts_per_word(self.array.simd)

    @cached_property
    def head_shape(self) -> HeadShape:
        return HeadShape(self.readout, self.head, self.pipelining.wire_registers)

    @property
    def address_time(self) -> int:
        """Counting terms and reading their table take clocks, if any job has several."""
        return 2 + (3 + TERM_LATENCY) * self.several_terms

    @property
    def operand_time(self) -> int:
        return self.address_time + self.pipelining.read_latency + self.array.x_lead

    @cached_property
    def total_time(self) -> int:
        return self.operand_time + self.array.latency

    @property
    def part_time(self) -> int:
        """When the first part of a hidden pass is out of the array."""
        return self.total_time + (self.hidden.parts > 1)

    @property
    def level_time(self) -> int:
        """When the quantiser has made a comparison and counted it."""
        return self.part_time + 2

    @property
    def store_time(self) -> int:
        """A quantiser first gathers its planes, and then chooses one."""
        return self.level_time + 2 if self.quantises else self.part_time

    @property
    def head_steps(self) -> int:
        """The clocks in which the head's last pass drains."""
        if self.readout.kind != "levels":
            return self.head.parts
        return self.head.last_parts(self.readout.count) * self.readout.thresholds

    @property
    def turnaround(self) -> int:
        """Steps from one that completes a word of activations to the first that may read it."""
        return self.store_time + 2 - self.address_time

    @property
    def result_time(self) -> int:
        if self.readout.kind == "levels":
            return self.level_time + self.head_steps
        return self.total_time + self.head_shape.latency

    @property
    def collect_latency(self) -> int:
        return 2 + self.pipelining.wire_registers


class GapTable(NamedTuple):
    """The memory `name` has a row for each comparison of these `layers`, in the order of work.

    A row holds a gap of `gap_width` bits for each column of a part.
    """

    name: str
    layers: tuple[int, ...]
    gap_width: int


@dataclass(frozen=True)
class EngineShape:
    """A sample is `planes` planes of `inputs` bits. They come one by one, or `by_words`."""

    datapath: Datapath
    program: Program
    inputs: int
    planes: int
    by_words: bool = False
    gap_tables: tuple[GapTable, ...] = ()

    @property
    def beats(self) -> int:
        return self.program.jobs[0].input_words

    @property
    def lane_depth(self) -> int:
        """Two buffers, of which one takes the next sample."""
        return 2 << self.program.ring.width

    @property
    def result_step(self) -> int:
        """When a frame's answers are whole, which may be after it has ended."""
        return self.program.jobs[-1].end - 1 + self.datapath.result_time

    @property
    def latency(self) -> int:
        """Clocks from a lone sample's first beat to its answer."""
        waited = self.beats + START_LATENCY + self.program.lag * self.program.frame
        return waited + self.result_step + self.datapath.collect_latency

    def size_of(self, table: GapTable) -> tuple[int, int]:
        """Its width and depth."""
        drain, jobs = self.datapath.hidden, self.program.jobs
        rows = sum(jobs[layer].comparisons(drain.parts) for layer in table.layers)
        return drain.width * table.gap_width, rows

    @cached_property
    def pass_fields(self) -> dict[str, int]:
        """The array counts whole matches. A score's unit is half of one, which `odd_biases` add."""
        datapath = self.datapath
        return {
            "biases": sum(column.width for column in datapath.array.columns),
            "odd_biases": datapath.head.columns * (datapath.readout.kind in ("class", "values")),
            "head": 1,
        }
