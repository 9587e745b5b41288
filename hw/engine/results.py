"""Sending the lanes' answers out in order."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

from amaranth import Module, Mux, Signal, Value

from xnorforge.hw.engine.shape import Datapath
from xnorforge.hw.pipeline import (
    delay,
    delay_flag,
)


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
