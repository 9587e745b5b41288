"""A design's dimensions and timing, without its contents. The planner weighs thousands of these.

A stage that takes beats leads a *section*, which ends in a queue. A sample enters a section only
when that queue has room for it, so nothing in between ever stalls.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import lcm
from typing import NamedTuple

from xnorforge.compiler.device import Device
from xnorforge.compiler.encoder import EncoderOutline, Graders
from xnorforge.compiler.families import FAMILIES
from xnorforge.compiler.families.family import Family
from xnorforge.compiler.lowering import Lowered, Tables
from xnorforge.compiler.memories import Memory, place_memories
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages.stage import StageOutline
from xnorforge.hw.copies import CopiesShape
from xnorforge.hw.core import joint_gears
from xnorforge.hw.gearbox import Gears
from xnorforge.hw.memory import Tiling
from xnorforge.hw.queue import CREDIT_LATENCY, QUEUE_LATENCY
from xnorforge.hw.tile import BLOCK, SPRAM
from xnorforge.model.feed import CODES, Feed

QUEUE = "queue"
#: The memory in which samples wait for one of several copies.
BUFFER = "buffer"


class PlacedMemory(NamedTuple):
    """The memory `name` of stage number `stage`. A section's queue goes with its last stage."""

    stage: int
    name: str
    memory: Memory
    tiling: Tiling


@dataclass(frozen=True)
class Outline:
    """`sections` holds the numbers of each one's stages, and `joints` lie between them.

    The memories of an `encoder` go with the first stage. With `copies`, those four describe one.
    """

    plan: Plan
    device: Device
    stages: tuple[StageOutline, ...]
    sections: tuple[range, ...]
    joints: tuple[Gears, ...]
    memories: tuple[PlacedMemory, ...]
    cycles_per_inference: int
    latency_cycles: int
    encoder: EncoderOutline | None = None
    copies: CopiesShape | None = None

    @property
    def family(self) -> Family:
        return FAMILIES[self.device.family]

    @property
    def feed(self) -> Feed:
        return self.encoder.graders.feed if self.encoder else CODES

    @property
    def parts(self) -> tuple[EncoderOutline | StageOutline, ...]:
        return (self.encoder, *self.stages) if self.encoder else self.stages

    @property
    def input_width(self) -> int:
        return self.copies.gears.source if self.copies else self.parts[0].input_width

    @property
    def takes_planes(self) -> bool:
        """Whether it takes a whole plane in every clock, for as long as its answers leave."""
        waits = self.encoder or self.copies or any(stage.takes_beats for stage in self.stages)
        return not waits

    @property
    def batch(self) -> int:
        """At full rate, the timing of the answers repeats after this many."""
        return self.plan.copies * lcm(*(stage.batch for stage in self.stages))

    @property
    def settling(self) -> int:
        """The answers that may come before that timing sets in."""
        batches = 2 * (len(self.sections) + bool(self.copies)) - 1
        return self.batch * batches + sum(stage.settling for stage in self.stages)

    @property
    def capacity(self) -> int:
        """The most samples that can be inside. Each joint holds one."""
        queues = (each.memory.depth for each in self.memories if each.name == QUEUE)
        in_one = sum(queues) + len(self.joints) + sum(part.unreserved for part in self.parts)
        return self.plan.copies * in_one + (self.copies.added_capacity if self.copies else 0)

    @property
    def brams(self) -> int:
        return self._tiles(BLOCK)

    @property
    def sprams(self) -> int:
        return self._tiles(SPRAM)

    def _tiles(self, style: str) -> int:
        return self.plan.copies * sum(
            m.tiling.tiles * m.memory.copies for m in self.memories if m.tiling.style == style
        )


def outline(layers: Sequence[Lowered], plan: Plan, graders: Sequence[Graders] = ()) -> Outline:
    """Refuses a plan that cannot compute these layers. For raw inputs it picks among `graders`."""
    setting, runs = plan.setting, list(zip(plan.stages, plan.split(layers), strict=True))
    for number, (stage, run) in enumerate(runs):
        tables = any(isinstance(layer, Tables) for layer in run)
        stage.require(stage.suits(run) or not tables, "only an unrolled stage can compute tables")
        suits = stage.suits(run) and not (number and stage.reads_images)
        stage.require(suits, "one scanner must take a network's convolutions and its next layer")
    first = setting._replace(raw_beats=graders[0].feed.beats) if graders else setting
    settings = [first, *[setting] * (len(runs) - 1)]
    stages = [stage.outline(run, own) for (stage, run), own in zip(runs, settings, strict=True)]
    # All keep the pace of the slowest, which makes the timing repeat exactly.
    pace, encoder = max(stages[0].planes, *(stage.cycles for stage in stages)), None
    if graders:
        encoder = EncoderOutline.before(stages[0], graders, 0 if plan.low_latency else pace)
        pace = max(pace, encoder.cycles)
    copies = _copies(plan.copies, pace, stages[0], layers[0].inputs) if plan.copies > 1 else None
    pace = copies.pace * copies.count if copies else pace
    stages = [
        alone if alone.cycles == pace else stage.outline(run, own, pace)
        for alone, (stage, run), own in zip(stages, runs, settings, strict=True)
    ]
    leaders = [n for n, stage in enumerate(stages) if n == 0 or stage.takes_beats]
    sections = tuple(range(*ends) for ends in pairwise([*leaders, len(stages)]))
    joints = tuple(
        joint_gears(stages[n - 1].output_width, stages[n].planes, stages[n].input_width)
        for n in leaders[1:]
    )

    wanted = [(n, *item) for n, stage in enumerate(stages) for item in stage.memories.items()]
    wanted += _queues(stages, sections, pace, bool(copies))
    if copies:
        wanted.append((0, BUFFER, Memory(copies.gears.source, copies.buffer_depth, "queue")))
    wanted += [(0, *item) for item in encoder.memories.items()] if encoder else []
    blocks = setting.device.brams if plan.max_brams is None else plan.max_brams
    blocks = min(blocks, setting.device.brams) // plan.copies
    tilings = place_memories(setting.family, [memory for *_, memory in wanted], blocks)
    placed = tuple(PlacedMemory(*each, t) for each, t in zip(wanted, tilings, strict=True))

    latency = sum(_section_latency(stages[s.start : s.stop]) for s in sections)
    latency += sum(joint.shifts for joint in joints)
    latency += encoder.shape.added_latency if encoder else 0
    latency += copies.added_latency if copies else 0
    parts = tuple(stages), sections, joints, placed
    return Outline(plan, setting.device, *parts, pace // plan.copies, latency, encoder, copies)


def _copies(count: int, cycles: int, first: StageOutline, inputs: int) -> CopiesShape:
    """For cores that each need `cycles` clocks, and whose `first` stage takes so many `inputs`."""
    pace = max(-(-cycles // count), first.planes + 1)
    words = -(-inputs // first.input_width)
    return CopiesShape.of(count, pace, first.planes, words, first.input_width)


def _section_latency(stages: Sequence[StageOutline]) -> int:
    """A section that takes whole samples first gathers their planes."""
    gathering = 0 if stages[0].takes_beats else stages[0].planes - 1
    return gathering + sum(stage.latency for stage in stages) + QUEUE_LATENCY


def _queues(
    stages: Sequence[StageOutline], sections: Sequence[range], pace: int, is_copied: bool
) -> Iterator[tuple[int, str, Memory]]:
    """Each is deep enough that, at full rate, its section never waits for room."""
    # Between sections or copies, bursts of every size may meet.
    bursts = 2 * sum(stages[section.start].batch for section in sections)
    bursts *= len(sections) > 1 or is_copied
    for section in sections:
        own = stages[section.start : section.stop]
        later = _section_latency(own) - own[0].latency + CREDIT_LATENCY
        samples = own[0].under_way(later, pace) + bursts
        depth = 1 << (samples + CREDIT_LATENCY - 1).bit_length()
        yield section[-1], QUEUE, Memory(own[-1].output_width, depth, "queue")
