"""The dimensions and timing of convolvers and poolers.

Times count from the clock in which the loops show a step.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from xnorforge.hw.array import ArrayShape
from xnorforge.hw.head import HeadShape
from xnorforge.hw.pipeline import Pipelining, address_width
from xnorforge.hw.scanner.sweep import READ_TIME, Place, Raster, Sweep
from xnorforge.hw.terms import Term

#: Clocks to read the table of terms.
TERM_LATENCY = 2


class Borders(NamedTuple):
    """Where padding is no level of the input, a pixel near an edge has thresholds of its own.

    Lanes that meet the same edges share a table, the one of `tables` with their number. A pixel's
    entries start at the sum of `rows[its row]` and `columns[its table][its group in the row]`.
    """

    tables: tuple[int, ...]
    rows: tuple[int, ...]
    columns: tuple[tuple[int, ...], ...]
    depths: tuple[int, ...]


@dataclass(frozen=True)
class ConvolverShape:
    """Each of the array's lanes is one output pixel, and takes a word from each of its `taps`.

    The sweep's loops are, from the inside: "word", "across", "down", "term", "again", "pass",
    "burst", "group" and "strip". A pass is done "again" until the one before it has drained.
    With `held_columns`, the ports read so many columns into registers for each group, and the
    array works from those. A last layer that gives a class or values has a `head`.
    """

    sweep: Sweep
    output: Raster
    array: ArrayShape
    pipelining: Pipelining
    taps: tuple[tuple[Place, ...], ...]
    held_columns: int
    terms: tuple[Term, ...]
    borders: Borders
    thresholds: int
    gap_width: int
    head: HeadShape | None = None

    def count(self, loop: str) -> int:
        return self.sweep.loops[loop].turns

    @property
    def passes(self) -> int:
        return self.count("pass") * self.count("burst")

    @property
    def term_steps(self) -> int:
        return self.count("word") * self.count("across") * self.count("down")

    @property
    def weight_planes(self) -> int:
        return self.terms[-1].weight_plane + 1

    @property
    def rows(self) -> int:
        """Its words of weights: by plane, pass and step."""
        return self.weight_planes * self.passes * self.term_steps

    @cached_property
    def term_fields(self) -> dict[str, int]:
        return {
            "plane": address_width(self.sweep.source.planes),
            "double": int(self.array.columns[0].chooses),
            "adds_sum": int(self.array.adds_sums),
            "row": address_width(self.rows) * (self.weight_planes > 1),
        }

    @property
    def bias_fields(self) -> dict[str, int]:
        """The array counts whole matches. A head needs the halves too, which `odd_biases` add."""
        pe = len(self.array.columns)
        return {"biases": pe * self.array.columns[0].width, "odd_biases": pe * bool(self.head)}

    @property
    def word_time(self) -> int:
        """When a step's words are there, with their padding filled in."""
        return READ_TIME + self.pipelining.read_latency + self.sweep.is_padded

    @property
    def input_time(self) -> int:
        """When they are held if need be, and their plane is chosen."""
        return self.word_time + self.held_columns + (self.sweep.source.planes > 1)

    @property
    def operand_time(self) -> int:
        return self.input_time + self.array.x_lead

    @property
    def total_time(self) -> int:
        return self.operand_time + self.array.latency

    @property
    def level_time(self) -> int:
        return self.total_time + (self.thresholds + 1 if self.thresholds > 1 else 0)

    @property
    def output_time(self) -> int:
        """When a burst's first word goes out, counted from its last step."""
        return (self.total_time + self.head.latency if self.head else self.level_time) + 1


@dataclass(frozen=True)
class PoolerShape:
    """It takes the largest code in each window, or if it `sums`, their sum.

    The sweep's loops are "across", "down", "word", "group" and "strip". One that `has_minima` reads
    from a table which channels take the smallest.
    """

    sweep: Sweep
    output: Raster
    pipelining: Pipelining
    sums: bool
    has_minima: bool

    @property
    def word_time(self) -> int:
        """Codes of several bits get a register, before the carry chain that they meet."""
        return READ_TIME + self.pipelining.read_latency + (self.output.planes > 1)

    @property
    def offer_time(self) -> int:
        """When the best of its ports' words is known."""
        return self.word_time + address_width(len(self.sweep.ports))

    @property
    def output_time(self) -> int:
        return self.offer_time + 1


StationShape = ConvolverShape | PoolerShape
