"""The loops that take the hidden layers' totals out of the array, while it works on the next.

    for each part of a pass, of `hidden.width` neurons
        for each of their thresholds
            one comparison

A word is complete when it is full of parts, or holds its layer's last neuron. Then each of its
planes is stored. Names that end in a digit are timed as in `sequencer.py`.
"""

from collections.abc import Collection, Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value

from xnorforge.hw.engine.sequencer import Running
from xnorforge.hw.engine.shape import EngineShape
from xnorforge.hw.pipeline import Taps, delay_flag, named, wrapping_counter
from xnorforge.hw.timers import Timer, any_of, select, shows


class Draining:
    """Comparison n of a pass goes with the step that is n after the pass's last.

    `opens` is set for a part's first, and `closes` for its last. With that last, `completes` starts
    a new word, and `stores` lasts for as many steps as the word has planes. A last layer that has
    levels gives its parts with `answers`, and is whole on `answered`.
    """

    def __init__(self, m: Module, shape: EngineShape, step: Value, jobs: Sequence[Running]) -> None:
        self.m, program, datapath = m, shape.program, shape.datapath
        drained = [pair for pair in zip(program.jobs, jobs, strict=True) if pair[0].thresholds]
        self.jobs = [job for job, _ in drained]
        ends_pass1 = named(m, any_of(running.ends_pass for _, running in drained), "ends_pass")
        self.owners2 = Signal(len(drained), reset_less=True)
        with m.If(ends_pass1):
            m.d.sync += self.owners2.eq(Cat(running.active for _, running in drained))
        finals1 = (
            delay_flag(m, shows(step, job.end - 1 + job.final, range(program.frame)))
            if job.final
            else running.ends
            for job, running in drained
        )
        final2 = delay_flag(m, any_of(finals1), name="final")

        comparing2, opens2 = Signal(), Signal(reset_less=True)
        closes2 = named(m, comparing2 & self._last_threshold(opens2), "closes")
        _, last_part2 = wrapping_counter(m, datapath.hidden.parts, closes2, "part", restart=final2)
        m.d.sync += [
            opens2.eq(ends_pass1 | closes2),
            comparing2.eq(ends_pass1 | (comparing2 & ~(closes2 & last_part2) & ~final2)),
        ]

        completes2, for_answer2 = final2, Const(0)
        if any(job.words > 1 for job in program.jobs[1:]):
            _, fills2 = wrapping_counter(
                m, datapath.parts_per_word, closes2, "slot", restart=final2
            )
            completes2 = final2 | (closes2 & fills2)
        if program.jobs[-1].thresholds:
            for_answer2 = self.owners2[-1]
        planes = [job.input_planes for job in program.jobs[1:]] + [0]
        storing3 = Signal(max(planes))
        masks = [(1 << count) - 1 for count in planes[: len(drained)]]
        m.d.sync += storing3.eq(Mux(completes2, self._of_owner(masks), storing3 >> 1))

        self.comparing2, self.closes = comparing2, Taps(m, closes2, 2)
        self.opens, self.completes = Taps(m, opens2, 2), Taps(m, completes2, 2)
        self.stores = Taps(m, storing3[:1].any(), 3)
        self.answers = Taps(m, closes2 & for_answer2, 2)
        self.answered = Taps(m, final2 & for_answer2, 2)

    def comparing(self, layers: Collection[int]) -> Taps:
        """Set for each comparison of these layers."""
        theirs = self._of_owner([layer in layers for layer in range(len(self.jobs))])
        return Taps(self.m, self.comparing2 & theirs, 2)

    def _last_threshold(self, opens2: Value) -> Value:
        counts = [job.thresholds for job in self.jobs]
        timer = Timer(self.m, opens2, max(counts, default=1))
        return any_of(
            self._of_owner([count == each for each in counts]) & timer.after(count - 1, count)
            for count in sorted(set(counts))
        )

    def _of_owner(self, constants: Sequence[int]) -> Value:
        """The constant of the job whose pass is draining."""
        if len(set(constants)) <= 1:
            return Const(int(max(constants, default=0)))
        return select(list(self.owners2), constants, max(constants).bit_length())
