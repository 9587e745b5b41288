"""The chip's encoder: its timing, memories, cells, contents and gateware."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from xnorforge.compiler.cells import StockCounts, Tally
from xnorforge.compiler.families.family import Family
from xnorforge.compiler.graders import Grading, Search, choose_gradings, counter_cells
from xnorforge.compiler.memories import Memory
from xnorforge.compiler.stages.stage import Roms, StageOutline
from xnorforge.hw.encoder import Encoder, EncoderShape, GradingShape
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.queue import CREDIT_LATENCY, AnswerQueue
from xnorforge.model.raw_feed import RawFeed

LEVEL_QUEUE = "level_queue"
# With more comparators than this for one thermometer, a search is smaller.
MOST_COMPARATORS = 8
# The counters of its queue, and its flags.
CONTROL_CELLS = 30

Item = TypeVar("Item")


class Graders:
    """One way to find a feed's codes, whatever the stages. Each beat takes so many `rounds`."""

    def __init__(self, feed: RawFeed, gradings: Sequence[Grading], rounds: int = 1) -> None:
        self.feed, self.gradings, format = feed, gradings, feed.format
        cuts = feed.codes_per_feature * feed.channels // (len(gradings) * rounds)
        self.shape = GradingShape(
            beats=feed.beats,
            channels=feed.channels,
            bits=format.bits,
            flipped=(format.highest if feed.falls else format.lowest) % feed.grades,
            graders=len(gradings),
            rounds=rounds,
            latency=gradings[0].latency,
            level_bits=gradings[0].level_bits,
            code_bits=cuts * feed.network.encoder.levels.bits,
            is_thermometer=cuts > 1,
        )

    @cached_property
    def memories(self) -> dict[str, Memory]:
        """The queue is deep enough that it never runs dry while a round starts in every clock."""
        shape = self.shape
        depth = 1 << (shape.queue_time + CREDIT_LATENCY).bit_length()
        queue = Memory(shape.graders * shape.level_bits, depth, "queue")
        return _named([grading.memories for grading in self.gradings]) | {LEVEL_QUEUE: queue}

    @property
    def roms(self) -> Roms:
        return _named([grading.roms for grading in self.gradings])

    def cells(self, family: Family) -> float:
        shape = self.shape
        grades = shape.channels * shape.bits * family.register_cells
        skid = shape.graders * shape.level_bits * (1 + family.register_cells)
        own = CONTROL_CELLS + counter_cells(shape.rounds) + grades + skid
        return own + sum(grading.cells(family) for grading in self.gradings)


def ways_to_grade(feed: RawFeed) -> list[Graders]:
    """From the smallest to the quickest. A few comparators may take a thermometer in rounds."""
    bits, cuts, ways = feed.format.bits, feed.codes_per_feature, []
    for count in range(1, min(cuts, MOST_COMPARATORS + 1)) if not feed.network.image else ():
        if cuts % count == 0:
            columns = feed.thresholds.reshape(-1, count).T
            ways.append(Graders(feed, [Search(c[:, None], bits) for c in columns], cuts // count))
    return [*ways, Graders(feed, choose_gradings(feed.thresholds, feed.channels, bits, cuts > 1))]


class EncoderOutline:
    """The `graders`, and what turns their levels into the beats of the `first` stage."""

    def __init__(self, graders: Graders, first: StageOutline) -> None:
        self.graders, self.first = graders, first
        self.shape = EncoderShape(graders.shape, first.input_width, first.planes)
        self.input_width, self.memories = graders.feed.beat_bits, graders.memories

    @classmethod
    def before(cls, first: StageOutline, ways: Sequence[Graders], pace: int) -> "EncoderOutline":
        """The smallest that keeps the pace, or else the quickest."""
        every = (cls(way, first) for way in ways)
        sound = (each for each in every if not each.shape.splits_parts)
        return min(sound, key=lambda each: max(each.cycles, pace))

    @property
    def cycles(self) -> int:
        """It cannot catch up after a clock in which the stage refuses a beat."""
        refusals, batch = self.first.refusals, self.first.batch
        return self.shape.clocks + (1 + -(-(refusals + 1) // batch) if refusals else 0)

    @property
    def unreserved(self) -> int:
        """The most samples that it holds: in its queue, and in the registers at both ends."""
        return -(-(self.memories[LEVEL_QUEUE].depth + 3) // self.graders.shape.parts) + 2

    def cells(self, family: Family) -> Tally:
        shape, grading = self.shape, self.graders.shape
        held = shape.per_word * grading.part_bits
        short = grading.parts % shape.per_word * grading.part_bits
        counters = counter_cells(shape.per_word) + bool(short) * counter_cells(grading.parts)
        gathering = held * family.register_cells + short + counters
        decoding = grading.part_bits * grading.is_thermometer
        splitting = (held + shape.planes + counter_cells(shape.words * shape.planes)) * (
            shape.planes > 1
        )
        return {"encoder": self.graders.cells(family) + gathering + decoding + splitting}

    def stock_counts(self, family: Family) -> StockCounts:
        return StockCounts(sum(grading.chains for grading in self.graders.gradings))

    def component(self, memories: Mapping[str, TiledMemory], fabric: Fabric) -> Encoder:
        graders = [
            grading.grader({name: memories[_name(n, name)] for name in grading.memories}, fabric)
            for n, grading in enumerate(self.graders.gradings)
        ]
        queue = memories[LEVEL_QUEUE].tiling
        style = fabric.ram_style(queue.style)
        return Encoder(self.shape, graders, AnswerQueue(queue.width, queue.depth, style))


def _name(grader: int, table: str) -> str:
    return f"grader{grader}_{table}"


def _named(graders: list[dict[str, Item]]) -> dict[str, Item]:
    return {_name(n, name): item for n, own in enumerate(graders) for name, item in own.items()}
