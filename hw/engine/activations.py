"""Packing the signs of a hidden layer into words, for the next layer to read."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value

from xnorforge.hw.engine.sequencer import Running
from xnorforge.hw.engine.shape import Datapath, EngineShape
from xnorforge.hw.engine.timers import Timer, any_of, shows
from xnorforge.hw.pipeline import delay, delay_flag, replica, serialise, stretch, wrapping_counter

#: When `schedule_stores` gives its flag for a step.
STORES_TIME = 3


def schedule_stores(m: Module, shape: EngineShape, step: Value, jobs: Sequence[Running]) -> Value:
    """Set n steps after a pass's last if that pass's part n completes a word.

    A word is complete when it is full, or holds the layer's last neuron.
    """
    program, datapath = shape.program, shape.datapath
    hidden = list(zip(program.jobs[:-1], jobs, strict=False))
    finals1 = (
        delay_flag(m, shows(step, job.end - 1 + job.tail, range(program.frame)))
        if job.tail
        else running.ends
        for job, running in hidden
    )
    final2 = delay_flag(m, any_of(finals1), name="final")
    if all(job.words == 1 for job in program.jobs[1:]):
        return delay_flag(m, final2)

    ends_pass1, parts = any_of(running.ends_pass for _, running in hidden), datapath.hidden.parts
    draining2, goes_on = Signal(), Const(0)
    if parts > 1:
        timer = Timer(m, delay(m, ends_pass1), parts)
        goes_on = draining2 & ~final2 & ~timer.after(parts - 1, parts)
    m.d.sync += draining2.eq(ends_pass1 | goes_on)
    _, fills = wrapping_counter(m, datapath.parts_per_word, draining2, "part", restart=final2)
    return delay_flag(m, final2 | (draining2 & fills))


class Activations:
    """The control that all lanes share.

    `ends` comes a clock before a hidden pass's totals, and `stores` a clock before a word is whole.
    """

    def __init__(self, m: Module, datapath: Datapath, ends: Value, stores: Value) -> None:
        self.datapath, self.ends = datapath, ends
        parts = datapath.hidden.parts
        just_reset = Signal(init=1)
        m.d.sync += just_reset.eq(0)
        self.shifts = (stretch(m, ends, parts) if parts > 1 else ends) | just_reset
        self.clears = stores | just_reset

    def gather(self, m: Module, totals: Sequence[Value]) -> Value:
        """One lane's word: the newest part, then those since the last store, then zeros."""
        drain = self.datapath.hidden
        part = Cat(total[-1] for total in totals)
        if drain.parts > 1:
            padding = Const(0, drain.parts * drain.width - drain.columns)
            part = serialise(m, Cat(part, padding), replica(m, self.ends), drain.parts)
        earlier = Signal(drain.width * (self.datapath.parts_per_word - 1), reset_less=True)
        shift, clear = replica(m, self.shifts), replica(m, self.clears)
        with m.If(shift):
            m.d.sync += earlier.eq(Mux(clear, 0, Cat(part, earlier)))
        return Cat(part, earlier)
