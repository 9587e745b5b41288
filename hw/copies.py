"""Several equal cores that take the samples in turn. Each keeps its wires to its part of a chip."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.gather import skid
from xnorforge.hw.gearbox import Gearbox, Gears
from xnorforge.hw.pipeline import delay, delay_flag, named, replica, wrapping_counter
from xnorforge.hw.queue import CREDIT_LATENCY, QUEUE_LATENCY, AnswerQueue

COPY_NAME = re.compile(r"\bcopy(\d+)\b")
# Registers on each way between the ports and a copy, which may lie across the chip.
HOPS = 2
# Clocks from a sample's last beat until its place is free again, if its core takes it at once.
ROUND_TRIP = 2 * HOPS + QUEUE_LATENCY + 5


@dataclass(frozen=True)
class CopiesShape:
    """One of `count` cores gets a sample every `pace` clocks, as `planes` records through `gears`.

    A core takes `count` times as long, so the ports may need wider beats than it does.
    """

    count: int
    pace: int
    planes: int
    gears: Gears

    @classmethod
    def of(cls, count: int, pace: int, planes: int, words: int, word_width: int) -> "CopiesShape":
        """A core takes a plane as `words` beats. A sample must leave a clock of the pace free."""
        per_beat = -(-words // ((pace - 1) // planes))
        return cls(
            count, pace, planes, Gears(words * word_width, per_beat * word_width, word_width)
        )

    @property
    def beats(self) -> int:
        return self.planes * self.gears.arrivals[-1]

    @property
    def beat_clocks(self) -> tuple[int, ...]:
        """The clocks that a core spends on each beat of a plane."""
        return tuple(Counter(self.gears.arrivals).values())

    @property
    def waiting(self) -> int:
        """The samples that may be on their way to one core, which may keep each for a turn."""
        return 1 + -(-(self.beats + ROUND_TRIP) // (self.count * self.pace))

    @property
    def buffer_depth(self) -> int:
        return 1 << (max(self.waiting * self.beats, CREDIT_LATENCY) - 1).bit_length()

    @property
    def added_latency(self) -> int:
        return 2 * (1 + HOPS) + QUEUE_LATENCY + self.gears.shifts

    @property
    def added_capacity(self) -> int:
        """The most samples and answers that it holds outside the cores. A hop back holds two."""
        return self.count * (self.waiting + 1 + 2 * HOPS) + 2


class Copies(wiring.Component):
    """Has the ports of a core, and answers in order."""

    def __init__(self, cores: Sequence[Any], shape: CopiesShape, buffer_style: str) -> None:
        self.cores, self.shape, self.buffer_style = cores, shape, buffer_style
        super().__init__(
            {
                "i": In(stream.Signature(shape.gears.source)),
                "o": Out(stream.Signature(len(cores[0].o.payload))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, shape = Module(), self.shape
        freed = Signal(shape.count)
        pushes, beat = self.deal(m, freed), delay(m, self.i.payload, name="beat")
        answers = []
        for number, core in enumerate(self.cores):
            m.submodules[f"copy{number}"] = copy = Module()
            copy.submodules.core = core
            emptied = self.feed(copy, core, beat, pushes[number])
            m.d.comb += freed[number].eq(delay_flag(copy, emptied, HOPS))
            answer = core.o
            for _ in range(HOPS):
                answer = skid(copy, answer)
            answers.append(answer)
        wiring.connect(m, skid(m, _in_turn(m, answers)), wiring.flipped(self.o))
        return m

    def deal(self, m: Module, freed: Value) -> Value:
        """For each copy, whether the beat of a clock ago is for it.

        Samples never come faster than the pace, so that every core's timing repeats.
        """
        shape, accepted = self.shape, named(m, self.i.valid & self.i.ready, "accepted")
        _, last = wrapping_counter(m, shape.beats, accepted, "beat_number")
        ends = named(m, accepted & last, "ends")
        turn = Signal(shape.count, init=1)
        with m.If(ends):
            m.d.sync += turn.eq(turn.rotate_left(1))

        has_room = []
        for sent, returned in zip(turn & ends.replicate(shape.count), freed, strict=True):
            places = Signal(shape.waiting, init=-1)  # a thermometer code
            with m.If(sent != returned):
                m.d.sync += places.eq(Mux(sent, places >> 1, Cat(1, places)))
            has_room.append(places[0])

        # The next sample may start when the clocks `left` since this one did fall below zero.
        under_way, left = Signal(), Signal(range(-1, shape.pace - 2), init=-1)
        with m.If(accepted):
            m.d.sync += under_way.eq(~last)
        m.d.sync += left.eq(Mux(accepted & ~under_way, shape.pace - 3, left - ~left[-1]))
        may_start = left[-1] & (turn & Cat(has_room)).any()
        m.d.sync += self.i.ready.eq(~ends & (accepted | under_way | may_start))
        pushes = Signal(shape.count)
        m.d.sync += pushes.eq(Mux(accepted, turn, 0))
        return pushes

    def feed(self, m: Module, core: Any, beat: Value, push: Value) -> Value:
        """Gives a pulse as each sample leaves the buffer."""
        shape = self.shape
        m.submodules.buffer = buffer = AnswerQueue(len(beat), shape.buffer_depth, self.buffer_style)
        m.submodules.gearbox = gearbox = Gearbox(shape.gears)
        for _ in range(HOPS):
            beat = replica(m, beat)
        m.d.comb += buffer.i.payload.eq(beat), buffer.i.valid.eq(delay_flag(m, push, HOPS))
        wiring.connect(m, buffer.o, gearbox.i)
        wiring.connect(m, gearbox.o, core.i)
        passed = delay_flag(m, buffer.o.valid & buffer.o.ready)
        return passed & wrapping_counter(m, shape.beats, passed, "passed")[1]


def _in_turn(m: Module, sources: Sequence[Any]) -> Any:
    """One word from each stream, round and round."""
    merged = stream.Signature(len(sources[0].payload)).create()
    turn = Signal(len(sources), init=1, name="answer_turn")
    for source, is_next in zip(sources, turn, strict=True):
        m.d.comb += source.ready.eq(is_next & merged.ready)
        with m.If(is_next):
            m.d.comb += merged.payload.eq(source.payload), merged.valid.eq(source.valid)
    with m.If(merged.valid & merged.ready):
        m.d.sync += turn.eq(turn.rotate_left(1))
    return merged
