"""Gathering each lane's answer over the head's passes, and sending the answers out in order."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value

from xnorforge.hw.engine.program import address_width
from xnorforge.hw.engine.shape import Datapath
from xnorforge.hw.pipeline import delay, delay_flag, replica, serialise, stretch, wrapping_counter
from xnorforge.hw.readout import maximum


class Answers:
    """The control that all lanes share. `ends` comes a clock before a head pass's totals."""

    def __init__(self, m: Module, datapath: Datapath, ends: Value, odd_biases: Value) -> None:
        self.datapath, self.ends, self.odd_biases = datapath, ends, odd_biases
        self.is_serial = datapath.score_time > datapath.total_time
        draining = stretch(m, ends, datapath.head.parts) if self.is_serial else ends
        # Each lane registers `gathers`, and the wire registers delay `opens`.
        self.gathers = delay_flag(m, draining, datapath.gather_time - datapath.score_time)
        lead, self.opens = datapath.pipelining.wire_registers, Signal(init=1)
        counted = delay_flag(m, self.gathers, 1 - lead)
        part, final = wrapping_counter(m, datapath.head_parts, counted, "head_part")
        with m.If(counted):
            m.d.sync += self.opens.eq(final)
        self.gathered_part = delay(m, part[: address_width(datapath.head_parts)], lead + 1)
        self.done = delay_flag(m, counted & final, lead + datapath.gather_latency)

    def gather(self, m: Module, totals: Sequence[Value]) -> Value:
        """One lane's answer, which is whole on `done`."""
        readout, head = self.datapath.readout, self.datapath.head
        scores, gathering = totals[: head.columns], replica(m, self.gathers)
        if readout.kind != "bits":
            scores = [Cat(pair) for pair in zip(self.odd_biases, scores, strict=True)]
        if readout.kind != "class":
            return self.fields(m, scores, gathering)
        part = Cat(score[: readout.width] for score in scores)
        if self.is_serial:
            part = serialise(m, part, replica(m, self.ends), head.parts)
        scores = [part.word_select(n, readout.width) for n in range(head.width)]
        return self.best_class(m, scores, gathering)

    def fields(self, m: Module, scores: Sequence[Value], gathering: Value) -> Value:
        """Bits or values. The passes run from the last outputs to the first."""
        readout = self.datapath.readout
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
        opening = replica(m, self.opens, self.datapath.pipelining.wire_registers)
        above_best = (score + not_best)[-1] | opening
        above_previous = (score + not_previous)[-1]
        wins = Signal()
        verdicts = (delay(m, above & gathering) for above in (above_previous, above_best))
        m.d.comb += wins.eq(Mux(delay(m, wins, name="won"), *verdicts))
        answer = Signal(self.datapath.readout.output_width, reset_less=True)
        index = Cat(delay(m, column), self.gathered_part)
        with m.If(wins):
            m.d.sync += not_best.eq(not_previous), answer.eq(index)
        return answer


def send_in_order(
    m: Module, datapath: Datapath, answers: Sequence[Value], done: Value, due: Value, o: Any
) -> None:
    """On `done`, send as many answers as `due` counts, one a clock, lane after lane."""
    pending = Signal.like(due)
    lane = Signal(len(answers), init=1)
    m.d.sync += pending.eq(Mux(done, due, pending >> 1))
    with m.If(pending[0]):
        m.d.sync += lane.eq(lane.rotate_left(1))
    clocks = datapath.pipelining.wire_registers
    offers = [delay(m, Mux(lane[n], answer, 0), clocks) for n, answer in enumerate(answers)]
    m.d.comb += [
        o.payload.eq(delay(m, reduce(or_, offers), name="answer")),
        o.valid.eq(delay_flag(m, pending[0], clocks + 1)),
    ]
