"""The encoder on the chip: raw inputs in, and out the beats that the first stage takes."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.gather import gather, skid, split_planes
from xnorforge.hw.graders import Grader
from xnorforge.hw.pipeline import delay_flag, named, wrapping_counter
from xnorforge.hw.queue import QUEUE_LATENCY, AnswerQueue
from xnorforge.hw.tile import resized


@dataclass(frozen=True)
class GradingShape:
    """A sample is `beats` beats, of a raw input of `bits` bits for each of the `channels`.

    XOR with `flipped` makes a raw input its grade. The `graders` work on each beat for so many
    `rounds` of a clock, and `latency` clocks after each round they give a level each. That is a
    code of `code_bits`, or with `is_thermometer` the number of its bits that are set.
    """

    beats: int
    channels: int
    bits: int
    flipped: int
    graders: int
    rounds: int
    latency: int
    level_bits: int
    code_bits: int
    is_thermometer: bool

    @property
    def part_bits(self) -> int:
        """The codes of one round are a *part* of the sample."""
        return self.graders * self.code_bits

    @property
    def parts(self) -> int:
        return self.beats * self.rounds

    @property
    def queue_time(self) -> int:
        """Clocks from a round until its levels can leave the queue."""
        return 1 + self.latency + QUEUE_LATENCY


@dataclass(frozen=True)
class EncoderShape:
    """The first stage takes words of `word` bits, from each of `planes` planes in turn."""

    grading: GradingShape
    word: int
    planes: int

    @property
    def per_word(self) -> int:
        """The parts in a word, but for a sample's last."""
        return min(self.grading.parts, self.word * self.planes // self.grading.part_bits)

    @property
    def splits_parts(self) -> bool:
        """Whether a part would have to lie in two words, which it cannot."""
        rest = self.word * self.planes % self.grading.part_bits
        return rest > 0 and self.per_word < self.grading.parts

    @property
    def words(self) -> int:
        return -(-self.grading.parts // self.per_word)

    @property
    def clocks(self) -> int:
        """From one sample to the next, if the first stage never refuses a beat."""
        last = self.grading.parts - (self.words - 1) * self.per_word
        return (self.words - 1) * self._word_clocks(self.per_word) + self._word_clocks(last)

    def _word_clocks(self, parts: int) -> int:
        return max(parts, self._splitting + 1)

    @property
    def _splitting(self) -> int:
        return self.planes if self.planes > 1 else 0

    @property
    def added_latency(self) -> int:
        """How much later a lone sample's last beat comes than if its codes came with no gaps."""
        first_word = self.grading.queue_time + 1 + self.per_word
        last_word = first_word + self.clocks - self._word_clocks(self.per_word)
        return last_word + self._splitting - (self.words * self.planes - 1)


class Encoder(wiring.Component):
    """Starts a round in every clock in which the `queue` has room for its levels.

    So the `graders` never stall. They take the channels in turn.
    """

    def __init__(self, shape: EncoderShape, graders: Sequence[Grader], queue: AnswerQueue) -> None:
        self.shape, self.graders, self.queue = shape, graders, queue
        super().__init__(
            {
                "i": In(stream.Signature(shape.grading.channels * shape.grading.bits)),
                "o": Out(stream.Signature(shape.word)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, shape, grading, queue = Module(), self.shape, self.shape.grading, self.queue
        m.submodules.queue = queue
        grades, begun = self._take(m)
        levels = (
            grader(m, grades.word_select(n % grading.channels, grading.bits), begun)
            for n, grader in enumerate(self.graders)
        )
        m.d.comb += [
            queue.taken.eq(begun),
            queue.i.valid.eq(delay_flag(m, begun, grading.latency)),
            queue.i.payload.eq(Cat(*levels)),
        ]
        queued, parts = skid(m, queue.o), stream.Signature(grading.part_bits).create()
        each = (queued.payload.word_select(n, grading.level_bits) for n in range(grading.graders))
        m.d.comb += [
            parts.payload.eq(Cat(map(self._code, each))),
            parts.valid.eq(queued.valid),
            queued.ready.eq(parts.ready),
        ]
        words = gather(m, parts, shape.per_word, grading.parts, shape.word * shape.planes)
        words = split_planes(m, words, shape.planes) if shape.planes > 1 else words
        wiring.connect(m, words, wiring.flipped(self.o))
        return m

    def _take(self, m: Module) -> tuple[Value, Value]:
        """A beat's grades, and a flag for each of its rounds."""
        grading, i, room = self.shape.grading, self.i, self.queue.room
        grades = Signal(len(i.payload), reset_less=True)
        flipped = Const(grading.flipped, grading.bits).replicate(grading.channels)
        with m.If(i.ready if grading.rounds > 1 else 1):
            m.d.sync += grades.eq(i.payload ^ flipped)

        is_busy = Signal() if grading.rounds > 1 else Const(0)
        begins = named(m, delay_flag(m, room) & (is_busy | i.valid), "begins")
        _, is_last = wrapping_counter(m, grading.rounds, begins, "round")
        stays_busy = Mux(begins, ~is_last, is_busy)
        m.d.sync += i.ready.eq(room & ~stays_busy)
        if grading.rounds > 1:
            m.d.sync += is_busy.eq(stays_busy)
        return grades, delay_flag(m, begins, name="begun")

    def _code(self, level: Value) -> Value:
        grading = self.shape.grading
        if grading.is_thermometer:
            return Cat(_exceeds(level, cut) for cut in range(grading.code_bits))
        return resized(level, grading.code_bits)


def _exceeds(level: Value, constant: int) -> Value:
    """In plain gates, which neighbouring bits of a thermometer share. Carry chains would not."""
    above = Const(0)
    for place, bit in enumerate(level):
        above = bit & above if constant >> place & 1 else bit | above
    return above
