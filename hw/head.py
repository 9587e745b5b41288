"""Gathering an answer from the passes of a last layer: its bits, its values or its best class."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth import Cat, Module, Mux, Signal, Value

from xnorforge.hw.drain import Drain
from xnorforge.hw.pipeline import (
    address_width,
    delay,
    delay_flag,
    replica,
    serialise,
    stretch,
    wrapping_counter,
)
from xnorforge.hw.readout import Readout, maximum, maximum_latency


@dataclass(frozen=True)
class HeadShape:
    """Its latencies count from a pass's totals."""

    readout: Readout
    drain: Drain
    wire_registers: int

    @property
    def parts(self) -> int:
        return self.drain.passes(self.readout.count) * self.drain.parts

    @property
    def is_serial(self) -> bool:
        """Whether scores wait in a register. Classes lie far apart, so their wires may need one."""
        return self.drain.parts > 1 or (self.readout.kind == "class" and self.wire_registers > 0)

    @property
    def choice_latency(self) -> int:
        """Clocks to find the best of a part."""
        return maximum_latency(self.drain.width) if self.readout.kind == "class" else 0

    @property
    def gather_latency(self) -> int:
        return 2 if self.readout.kind == "class" else 1

    @property
    def latency(self) -> int:
        """Until the answer is whole."""
        return self.is_serial + self.choice_latency + self.drain.parts - 1 + self.gather_latency


class Answers:
    """The control that all lanes share. `ends` comes a clock before a head pass's totals."""

    def __init__(self, m: Module, shape: HeadShape, ends: Value, odd_biases: Value) -> None:
        self.shape, self.ends, self.odd_biases = shape, ends, odd_biases
        draining = stretch(m, ends, shape.drain.parts) if shape.is_serial else ends
        # Each lane registers `gathers`, and the wire registers delay `opens`.
        self.gathers = delay_flag(m, draining, shape.choice_latency)
        lead, self.opens = shape.wire_registers, Signal(init=1)
        counted = delay_flag(m, self.gathers, 1 - lead)
        part, final = wrapping_counter(m, shape.parts, counted, "head_part")
        with m.If(counted):
            m.d.sync += self.opens.eq(final)
        self.gathered_part = delay(m, part[: address_width(shape.parts)], lead + 1)
        self.done = delay_flag(m, counted & final, lead + shape.gather_latency)

    def gather(self, m: Module, totals: Sequence[Value]) -> Value:
        """One lane's answer, which is whole on `done`."""
        readout, head = self.shape.readout, self.shape.drain
        scores, gathering = totals[: head.columns], replica(m, self.gathers)
        if readout.kind != "bits":
            scores = [Cat(pair) for pair in zip(self.odd_biases, scores, strict=True)]
        if readout.kind != "class":
            return self.fields(m, scores, gathering)
        part = Cat(score[: readout.width] for score in scores)
        if self.shape.is_serial:
            part = serialise(m, part, replica(m, self.ends), head.parts)
        scores = [part.word_select(n, readout.width) for n in range(head.width)]
        return self.best_class(m, scores, gathering)

    def fields(self, m: Module, scores: Sequence[Value], gathering: Value) -> Value:
        """Bits or values. The passes run from the last outputs to the first."""
        readout = self.shape.readout
        answer = Signal(readout.output_width, reset_less=True)
        with m.If(gathering):
            m.d.sync += answer.eq(Cat(readout.fields(scores), answer))
        return answer

    def best_class(self, m: Module, scores: Sequence[Value], gathering: Value) -> Value:
        """The best class so far. A comparison takes a clock, in which the best may change.

        So each score is also compared with the one before it, in case that has just won.
        """
        score, column = maximum(m, scores)
        # The complements make each comparison a bare carry chain.
        not_best, not_previous = Signal(len(score), reset_less=True), delay(m, ~score)
        opening = replica(m, self.opens, self.shape.wire_registers)
        above_best = (score + not_best)[-1] | opening
        above_previous = (score + not_previous)[-1]
        wins = Signal()
        verdicts = (delay(m, above & gathering) for above in (above_previous, above_best))
        m.d.comb += wins.eq(Mux(delay(m, wins, name="won"), *verdicts))
        answer = Signal(self.shape.readout.output_width, reset_less=True)
        index = Cat(delay(m, column), self.gathered_part)
        with m.If(wins):
            m.d.sync += not_best.eq(not_previous), answer.eq(index)
        return answer
