"""The encoder on the chip: raw inputs in, and out the beats that the first stage takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.gearbox import Gearbox, Gears
from xnorforge.hw.graders import Grader
from xnorforge.hw.pipeline import delay, delay_flag
from xnorforge.hw.queue import QUEUE_LATENCY, AnswerQueue
from xnorforge.hw.tile import resized


@dataclass(frozen=True)
class EncoderShape:
    """A sample is `beats` beats, of a raw input of `bits` bits for each of the `channels`.

    XOR with `flipped` makes a raw input its grade, and `grading` clocks later that is a level. The
    level is the code, unless there is a `thermometer` of so many bits. The first stage takes words
    of `word` bits, from each of `planes` planes in turn.
    """

    beats: int
    channels: int
    bits: int
    flipped: int
    grading: int
    level_bits: int
    thermometer: int
    code_bits: int
    word: int
    planes: int

    @property
    def gears(self) -> Gears:
        """They gather the codes of one word, in all its planes."""
        source = self.channels * self.code_bits
        return Gears(self.beats * source, source, self.word * self.planes)

    @cached_property
    def _word_clocks(self) -> list[int]:
        """For each word, the clocks since the one before it, if the first stage never refuses."""
        return [max(self.planes, b - a) for a, b in pairwise([0, *self.gears.arrivals])]

    @property
    def clocks(self) -> int:
        """From one sample to the next, at full rate."""
        return sum(self._word_clocks)

    @property
    def level_time(self) -> int:
        """Clocks from a beat until its levels can leave the queue."""
        return 1 + self.grading + QUEUE_LATENCY

    @property
    def added_latency(self) -> int:
        """How much later a lone sample's last word comes than if all came at once, with no gaps."""
        gears, first, rest = self.gears, self.gears.arrivals[0], sum(self._word_clocks[1:])
        last = self.level_time + first * gears.shifts + rest + self.planes * (self.planes > 1)
        return last - (len(gears.arrivals) * self.planes - 1)


class Encoder(wiring.Component):
    """Takes a beat every clock, while the `queue` has room for its levels.

    Each channel has one of the `graders`, which never stall.
    """

    def __init__(self, shape: EncoderShape, graders: Sequence[Grader], queue: AnswerQueue) -> None:
        self.shape, self.graders, self.queue = shape, graders, queue
        super().__init__(
            {
                "i": In(stream.Signature(shape.channels * shape.bits)),
                "o": Out(stream.Signature(shape.word)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, shape, queue = Module(), self.shape, self.queue
        m.submodules.queue = queue
        m.submodules.gearbox = gearbox = Gearbox(shape.gears)
        m.d.sync += self.i.ready.eq(queue.room)
        taken = delay_flag(m, self.i.valid & self.i.ready, name="taken")
        levels = []
        for channel, grader in enumerate(self.graders):
            raw = self.i.payload.word_select(channel, shape.bits)
            grade = delay(m, raw ^ Const(shape.flipped, shape.bits), name="grade")
            levels.append(resized(grader(m, grade, taken), shape.level_bits))
        queued = (queue.o.payload.word_select(n, shape.level_bits) for n in range(shape.channels))
        m.d.comb += [
            queue.taken.eq(taken),
            queue.i.valid.eq(delay_flag(m, taken, shape.grading)),
            queue.i.payload.eq(Cat(levels)),
            gearbox.i.payload.eq(Cat(map(self._code, queued))),
            gearbox.i.valid.eq(queue.o.valid),
            queue.o.ready.eq(gearbox.i.ready),
        ]
        words = gearbox.o if shape.planes == 1 else _by_planes(m, gearbox.o, shape.planes)
        wiring.connect(m, words, wiring.flipped(self.o))
        return m

    def _code(self, level: Value) -> Value:
        if self.shape.thermometer:
            return Cat(_exceeds(level, cut) for cut in range(self.shape.thermometer))
        return resized(level, self.shape.code_bits)


def _exceeds(level: Value, constant: int) -> Value:
    """In plain gates, which neighbouring bits of a thermometer share. Carry chains would not."""
    above = Const(0)
    for place, bit in enumerate(level):
        above = bit & above if constant >> place & 1 else bit | above
    return above


def _by_planes(m: Module, codes: Any, planes: int) -> Any:
    """A stream of each word of `codes` as its planes, the most significant first."""
    width = len(codes.payload) // planes
    words, held = stream.Signature(width).create(), Signal(width * planes, reset_less=True)
    # A thermometer code of the planes that are left.
    left = Signal(planes)
    advances = ~left[0] | words.ready
    m.d.comb += [
        words.payload.eq(held[:width]),
        words.valid.eq(left[0]),
        codes.ready.eq(advances & ~left[1]),
    ]
    split = Cat(codes.payload[place::planes] for place in reversed(range(planes)))
    with m.If(advances):
        m.d.sync += held.eq(Mux(left[1], Cat(held[width:], split[-width:]), split))
        m.d.sync += left.eq(Mux(left[1], left >> 1, codes.valid.replicate(planes)))
    return words
