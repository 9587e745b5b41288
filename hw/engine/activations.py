"""From a hidden layer's totals to words of activations, for the next layer to read.

In a word, the newest part lies lowest, then those since the last store, then zeros.
"""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value

from xnorforge.hw.engine.draining import Draining
from xnorforge.hw.engine.shape import Datapath
from xnorforge.hw.pipeline import replica, serialise


def in_parts(
    m: Module,
    datapath: Datapath,
    results: Sequence[Value],
    ends: Value,
    advance: Value | None = None,
) -> Value:
    """A pass's `results`, one part after another. `ends` comes a clock before them."""
    drain = datapath.hidden
    if drain.parts == 1:
        return Cat(results)
    padding = Const(0, (drain.parts * drain.width - drain.columns) * len(results[0]))
    return serialise(m, Cat(*results, padding), replica(m, ends), drain.parts, advance)


class Signs:
    """For an engine whose neurons have one threshold each: a total's sign is its activation.

    The object holds the control that all lanes share. `ends` comes a clock before a pass's totals.
    """

    def __init__(self, m: Module, datapath: Datapath, ends: Value, draining: Draining) -> None:
        self.datapath, self.ends = datapath, ends
        time = datapath.store_time - 1
        just_reset = Signal(init=1)
        m.d.sync += just_reset.eq(0)
        # Parts beyond a layer's last neuron stay out. An idle lane may make anything of them.
        self.shifts = (draining.closes[time] if datapath.hidden.parts > 1 else ends) | just_reset
        self.clears = draining.stores[time] | just_reset

    def gather(self, m: Module, totals: Sequence[Value]) -> Value:
        """One lane's word, at the time of its store."""
        part = in_parts(m, self.datapath, [total[-1] for total in totals], self.ends)
        earlier = Signal(len(part) * (self.datapath.parts_per_word - 1), reset_less=True)
        shift, clear = replica(m, self.shifts), replica(m, self.clears)
        with m.If(shift):
            m.d.sync += earlier.eq(Mux(clear, 0, Cat(part, earlier)))
        return Cat(part, earlier)
