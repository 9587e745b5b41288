"""Choosing how the chip finds a channel's levels: the tables, clocks and cells of each way."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np

from xnorforge.compiler.families.family import Family
from xnorforge.compiler.memories import Memory
from xnorforge.compiler.stages.stage import Roms
from xnorforge.hw import graders
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.graders import CLAMP_LATENCY, TABLE_LATENCY, Grader, Halving, comparison_clocks
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.pipeline import address_width
from xnorforge.model.network import Integers
from xnorforge.model.raw_line import is_line, line_base

# A table of all grades beats a search of this many steps, while it is no deeper than a block RAM.
FEWEST_LOOKED_UP_BITS, MOST_LOOKED_UP_GRADES = 3, 1024


def counter_cells(period: int) -> float:
    """With its flag for the last count."""
    return 2 * address_width(period) + (period > 1)


class Grading(ABC):
    """For grades of `bits` bits, which take the rows of `thresholds` in turn."""

    latency: int

    def __init__(self, thresholds: Integers, bits: int) -> None:
        self.thresholds, self.bits = thresholds, bits
        self.rows, self.cuts = len(thresholds), len(thresholds[0])
        self.level_bits = self.cuts.bit_length()

    @cached_property
    def roms(self) -> Roms:
        return {}

    @cached_property
    def memories(self) -> dict[str, Memory]:
        return {
            name: Memory(max(1, max(words).bit_length()), len(words), clocks=TABLE_LATENCY)
            for name, words in self.roms.items()
        }

    @property
    def chains(self) -> int:
        return 0

    @abstractmethod
    def cells(self, family: Family) -> float:
        """Without those of its memories."""

    @abstractmethod
    def grader(self, memories: Mapping[str, TiledMemory], fabric: Fabric) -> Grader: ...


class Clamp(Grading):
    """The level is the grade less a constant."""

    latency = CLAMP_LATENCY

    @property
    def base(self) -> int:
        return line_base(self.thresholds)

    @property
    def suits(self) -> bool:
        fills_bits = self.cuts > 1 and self.cuts + 1 == 1 << self.level_bits
        return fills_bits and is_line(self.thresholds, 1 << self.bits)

    def cells(self, family: Family) -> float:
        if self.bits <= self.level_bits and not self.base:
            return self.latency * self.bits * family.register_cells
        return self.bits * 1.5 + self.level_bits

    def grader(self, memories: Mapping[str, TiledMemory], fabric: Fabric) -> Grader:
        return partial(graders.clamp, base=self.base, highest=self.cuts)


class LookUp(Grading):
    """A table has the level of every grade."""

    latency = TABLE_LATENCY

    @property
    def suits(self) -> bool:
        is_long = self.level_bits >= FEWEST_LOOKED_UP_BITS
        return self.rows == 1 and is_long and 1 << self.bits <= MOST_LOOKED_UP_GRADES

    @cached_property
    def roms(self) -> Roms:
        levels = np.searchsorted(self.thresholds[0], np.arange(1 << self.bits), side="right")
        return {"levels": levels.tolist()}

    def cells(self, family: Family) -> float:
        return self.level_bits * family.register_cells

    def grader(self, memories: Mapping[str, TiledMemory], fabric: Fabric) -> Grader:
        return partial(graders.look_up, table=memories["levels"], fabric=fabric)


class Search(Grading):
    """A binary search, with a step for each bit of the level.

    In a thermometer all levels from the last cut up look alike, so the steps after that cut need
    no words for them.
    """

    def __init__(self, thresholds: Integers, bits: int, is_thermometer: bool = False) -> None:
        super().__init__(thresholds, bits)
        grades, padding = 1 << bits, (1 << self.level_bits) - self.cuts
        complements = np.pad(grades - thresholds, ((0, 0), (0, padding)))
        #: For each step: a row for each feature, and a column for each level found so far.
        self.tables = []
        for step in range(self.level_bits):
            stride = 1 << (self.level_bits - step)
            found_bits = address_width(-(-self.cuts // stride)) if is_thermometer else step
            self.tables.append(complements[:, stride // 2 - 1 :: stride][:, : 1 << found_bits])
        reading = TABLE_LATENCY * len(self.roms)
        self.latency = reading + self.level_bits * comparison_clocks(bits)

    @cached_property
    def roms(self) -> Roms:
        """A table whose words are all alike keeps one, and so takes no block RAM."""
        return {
            f"cuts{step}": table.ravel()[: table.size if np.ptp(table) else 1].tolist()
            for step, table in enumerate(self.tables)
            if table.size > 1
        }

    @property
    def chains(self) -> int:
        return self.level_bits * comparison_clocks(self.bits)

    def cells(self, family: Family) -> float:
        bits, comparing, reads = self.bits, comparison_clocks(self.bits), len(self.roms)
        waiting = (self.latency - comparing) * (bits + 1 + self.level_bits / 2)
        operands = reads * bits * (1 + (comparing - 1) / 2) + bits * (comparing - 1) / 2
        counters = reads * counter_cells(self.rows)
        adders = self.level_bits * (bits + 2 * comparing)
        return adders + counters + (waiting + operands) * family.register_cells

    def grader(self, memories: Mapping[str, TiledMemory], fabric: Fabric) -> Grader:
        steps = [
            Halving(memories.get(f"cuts{step}", int(table[0, 0])), address_width(table.shape[1]))
            for step, table in enumerate(self.tables)
        ]
        return partial(graders.search, steps=steps, rows=self.rows, fabric=fabric)


def choose_gradings(
    thresholds: Integers, channels: int, bits: int, is_thermometer: bool
) -> list[Grading]:
    """One for each channel. They are of one kind and size, so that they keep in step."""
    own = [thresholds[channel % len(thresholds) :: channels] for channel in range(channels)]
    for kind in (Clamp, LookUp):
        if all(kind(rows, bits).suits for rows in own):
            return [kind(rows, bits) for rows in own]
    return [Search(rows, bits, is_thermometer) for rows in own]
