"""The chip's encoder: its timing, memories, cells, contents and gateware."""

from collections.abc import Mapping
from functools import cached_property
from typing import TypeVar

from xnorforge.compiler.cells import StockCounts, Tally, gearbox_cells
from xnorforge.compiler.families.family import Family
from xnorforge.compiler.graders import choose_gradings
from xnorforge.compiler.memories import Memory
from xnorforge.compiler.stages.stage import Roms, StageOutline
from xnorforge.hw.encoder import Encoder, EncoderShape
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.queue import CREDIT_LATENCY, AnswerQueue
from xnorforge.model.raw_feed import RawFeed

LEVEL_QUEUE = "level_queue"
# The counters of its queue, and its flags.
CONTROL_CELLS = 36

Item = TypeVar("Item")


class Graders:
    """The part that is the same in every plan, and so is worked out once for a feed."""

    def __init__(self, feed: RawFeed) -> None:
        self.feed, self.thermometer = feed, feed.codes_per_feature * (feed.codes_per_feature > 1)
        self.channels = choose_gradings(
            feed.thresholds, feed.channels, feed.format.bits, bool(self.thermometer)
        )

    @property
    def beats(self) -> int:
        return self.feed.features // self.feed.channels

    @cached_property
    def memories(self) -> dict[str, Memory]:
        return _named([grading.memories for grading in self.channels])

    @property
    def roms(self) -> Roms:
        return _named([grading.roms for grading in self.channels])

    def cells(self, family: Family) -> float:
        grades = self.feed.format.bits * family.register_cells
        each = (grading.cells(family) + grades + self.thermometer for grading in self.channels)
        return CONTROL_CELLS + sum(each)


class EncoderOutline:
    """The `graders`, and what turns their levels into the beats of the `first` stage."""

    def __init__(self, graders: Graders, first: StageOutline) -> None:
        feed, format, grading = graders.feed, graders.feed.format, graders.channels[0]
        self.graders = graders
        self.shape = EncoderShape(
            beats=graders.beats,
            channels=feed.channels,
            bits=format.bits,
            flipped=(format.highest if feed.falls else format.lowest) % feed.grades,
            grading=grading.latency,
            level_bits=grading.level_bits,
            thermometer=graders.thermometer,
            code_bits=graders.thermometer or feed.network.encoder.levels.bits,
            word=first.input_width,
            planes=first.planes,
        )
        # It cannot catch up after a clock in which the stage refuses a beat.
        refused = 1 + -(-(first.refusals + 1) // first.batch) if first.refusals else 0
        self.cycles = self.shape.clocks + refused

    @property
    def input_width(self) -> int:
        return self.shape.channels * self.shape.bits

    @property
    def unreserved(self) -> int:
        """The most samples that it holds: in its queue, its gearbox and its planes."""
        return -(-self._queue.depth // self.shape.beats) + 2

    @property
    def memories(self) -> dict[str, Memory]:
        return self.graders.memories | {LEVEL_QUEUE: self._queue}

    @property
    def _queue(self) -> Memory:
        """Deep enough that it never runs dry while a beat comes in every clock."""
        shape = self.shape
        depth = 1 << (shape.level_time + CREDIT_LATENCY).bit_length()
        return Memory(shape.channels * shape.level_bits, depth, "queue")

    def cells(self, family: Family) -> Tally:
        shape = self.shape
        planes = (shape.word + 1) * shape.planes * (shape.planes > 1)
        return {"encoder": self.graders.cells(family) + gearbox_cells(shape.gears, family) + planes}

    def stock_counts(self, family: Family) -> StockCounts:
        return StockCounts(sum(grading.chains for grading in self.graders.channels))

    def component(self, memories: Mapping[str, TiledMemory], fabric: Fabric) -> Encoder:
        graders = [
            grading.grader({name: memories[_name(n, name)] for name in grading.memories}, fabric)
            for n, grading in enumerate(self.graders.channels)
        ]
        queue = memories[LEVEL_QUEUE].tiling
        style = fabric.ram_style(queue.style)
        return Encoder(self.shape, graders, AnswerQueue(queue.width, queue.depth, style))


def _name(channel: int, table: str) -> str:
    return f"channel{channel}_{table}"


def _named(channels: list[dict[str, Item]]) -> dict[str, Item]:
    return {_name(n, name): item for n, own in enumerate(channels) for name, item in own.items()}
