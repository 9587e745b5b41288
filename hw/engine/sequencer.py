"""Running a program's loops: what each step reads, and where it stands in its pass.

Times count from the clock in which the frame's counter shows a step. A name that ends in a digit
holds its value for that step at that time.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import and_
from typing import Any, NamedTuple

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data

from xnorforge.hw.engine.shape import TERM_LATENCY, EngineShape
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory, pack
from xnorforge.hw.pipeline import Taps, address_width, delay, delay_flag, named
from xnorforge.hw.timers import Timer, any_of, select, shows


class Running(NamedTuple):
    """A job's flags at time 1: for each of its steps, for its last, and for each pass's last."""

    active: Value
    ends: Value
    ends_pass: Value


class Sequencer:
    """Its flags and `from_sample` stand a clock before the address time, and the addresses at it.

    `start` comes a clock before a frame's step 0. An engine whose jobs have one term each needs no
    table of `terms`.
    """

    def __init__(
        self,
        m: Module,
        shape: EngineShape,
        step: Value,
        start: Value,
        terms: TiledMemory | None,
        fabric: Fabric,
    ) -> None:
        self.m, self.program = m, shape.program
        self.layout = data.StructLayout(self.program.term_fields)
        time, opening0 = shape.datapath.address_time - 1, delay_flag(m, start)
        first1 = Signal(reset_less=True)
        self.jobs = self._run_passes(first1, *self._run_jobs(step, opening0))
        last2 = delay_flag(m, any_of(job.ends_pass for job in self.jobs), name="last")
        working2 = Signal(reset_less=True)
        active1 = [job.active for job in self.jobs]
        m.d.sync += working2.eq(any_of(active1) & (first1 | (working2 & ~last2)))
        self.last = Taps(m, last2, 2)

        self.first = delay(m, first1, time - 1, "first")
        if terms is None:
            opens, term = first1, self._only_terms(active1)
        else:
            opens, term = self._run_terms(active1, first1, working2, terms, fabric)
        self.double, self.from_sample = opens & term.double.any(), term.from_sample
        self.adds_sum = term.adds_sum.any()

        ring = self.program.ring
        self.address = Signal(ring.width, reset_less=True)
        following = Mux(opens, term.address, self.address + term.word_jump + 1)
        m.d.sync += self.address.eq(following | Mux(term.from_sample, 0, ring.fixed))
        self.row = Signal(max(1, address_width(self.program.rows)), reset_less=True)
        advance = self.row + term.row_jump + delay(m, working2, time - 1)
        m.d.sync += self.row.eq(Mux(delay(m, opening0, time), 0, advance))

    def _run_jobs(self, step: Value, opening0: Value) -> tuple[list[Value], list[Value]]:
        """A token passes through the frame's jobs and the waits before them."""
        m, jobs = self.m, self.program.jobs
        edges = sorted({0, *(edge for job in jobs for edge in (job.start, job.end))})
        active1, leaves1, enters = {}, {}, opening0
        for begin, end in pairwise(edges):
            leaves = Const(1)
            if end - begin > 1:
                leaves = delay(m, shows(step, end - 1, range(begin, end)), name="leaves")
            active = Signal(name=f"from_step{begin}")
            m.d.sync += active.eq(enters | (active & ~leaves))
            active1[end], leaves1[end], enters = active, leaves, active & leaves
        return [active1[job.end] for job in jobs], [leaves1[job.end] for job in jobs]

    def _run_passes(
        self, first1: Signal, active1: Sequence[Value], leaves1: Sequence[Value]
    ) -> list[Running]:
        """`first1` is also set between jobs, where it starts no pass that ends."""
        jobs = self.program.jobs
        timer = Timer(self.m, first1, max(job.stride if job.passes > 1 else 1 for job in jobs))
        running, goes_on = [], []
        for job, active, leaves in zip(jobs, active1, leaves1, strict=True):
            last = wraps = leaves
            if job.passes > 1:
                last = wraps = timer.after(job.busy - 1, job.stride)
            if job.passes > 1 and job.stride > job.busy:
                wraps = leaves | timer.after(job.stride - 1, job.stride)
            running.append(Running(active, active & leaves, active & last))
            goes_on.append(active & ~wraps)
        self.m.d.sync += first1.eq(~any_of(goes_on))
        return running

    def _only_terms(self, active1: Sequence[Value]) -> Any:
        entries = [pack(self.program.term_fields, entry) for entry in self.program.term_entries()]
        return data.View(
            self.layout, named(self.m, select(active1, entries, self.layout.size), "term")
        )

    def _run_terms(
        self,
        active1: Sequence[Value],
        first1: Value,
        working2: Value,
        terms: TiledMemory,
        fabric: Fabric,
    ) -> tuple[Value, Any]:
        """Whether a step opens a term, and that term's entry. Rows jump only as it opens."""
        m, jobs = self.m, self.program.jobs
        active2, opens2 = [delay(m, flag) for flag in active1], Signal(reset_less=True)
        timer = Timer(m, opens2, max(job.words for job in jobs))
        wraps = (timer.after(job.words - 1, job.words) for job in jobs)
        m.d.sync += opens2.eq(first1 | any_of(map(and_, active2, wraps)))

        term3 = Signal(range(self.program.terms), reset_less=True)
        firsts = [0, *accumulate(len(job.terms) for job in jobs[:-1])]
        restart = select(active2, firsts, len(term3))
        m.d.sync += term3.eq(Mux(delay(m, first1), restart, term3 + opens2))
        opens = delay(m, opens2 & working2, 1 + TERM_LATENCY, "opens")
        entry = data.View(self.layout, terms.read(m, fabric, TERM_LATENCY, term3))
        term = Signal(self.layout, reset_less=True)
        m.d.sync += term.eq(entry), term.row_jump.eq(Mux(opens, entry.row_jump, 0))
        return delay(m, opens, name="opens"), term
