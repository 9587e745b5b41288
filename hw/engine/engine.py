"""The engine: a sequencer, a weight memory, a memory for each lane, and the array between them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring

from xnorforge.hw.array import Array
from xnorforge.hw.core import leading_ports
from xnorforge.hw.engine.activations import Signs
from xnorforge.hw.engine.draining import Draining
from xnorforge.hw.engine.intake import Intake
from xnorforge.hw.engine.quantiser import Quantiser
from xnorforge.hw.engine.results import send_in_order
from xnorforge.hw.engine.sequencer import Sequencer
from xnorforge.hw.engine.shape import EngineShape
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.head import Answers
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.pipeline import delay, delay_flag, replica, wrapping_counter
from xnorforge.hw.tile import Write

Gather = Callable[[Module, Sequence[Value]], tuple[Value, Value]]


class _Steps(NamedTuple):
    sequencer: Sequencer
    draining: Draining


class _Passes(NamedTuple):
    """A pass's `odd_biases` stand beside its totals, and the flag for its kind a clock sooner."""

    odd_biases: Value
    hidden_ends: Value
    head_ends: Value


class EngineLayers(wiring.Component):
    """Takes `lanes` samples every frame; a lone one is answered after `shape.latency`.

    Its `memories` are "weights", "passes", "lane", "terms" if any job has several, and the shape's
    tables of gaps.
    """

    def __init__(
        self, shape: EngineShape, memories: Mapping[str, TiledMemory], fabric: Fabric
    ) -> None:
        self.shape, self.memories, self.fabric = shape, memories, fabric
        self.datapath = datapath = shape.datapath
        super().__init__(leading_ports(datapath.array.simd, datapath.readout.output_width))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.intake = intake = Intake(self.shape)
        m.submodules.array = array = Array(self.datapath.array, self.fabric)
        wiring.connect(m, wiring.flipped(self.i), intake.i)
        m.d.comb += self.taken.eq(intake.taken)
        steps = self.run_steps(m, intake, array)
        passes = self.run_passes(m, array, steps)
        self.serve_lanes(m, intake, array, steps, passes)
        return m

    def read(self, m: Module, name: str, address: Value, latency: int) -> Value:
        m.submodules[name] = rom = Module()
        return self.memories[name].read(rom, self.fabric, latency, address)

    def run_steps(self, m: Module, intake: Intake, array: Array) -> _Steps:
        """Run the program, and give the array its weights and flags."""
        shape, datapath, terms = self.shape, self.datapath, self.memories.get("terms")
        m.submodules.sequencer = control = Module()
        sequencer = Sequencer(control, shape, intake.step, intake.start, terms, self.fabric)
        row = delay(m, sequencer.row, datapath.array.x_lead - datapath.array.weight_lead)
        to_array = datapath.operand_time - (datapath.address_time - 1)
        m.d.comb += [
            array.weights.eq(self.read(m, "weights", row, datapath.pipelining.read_latency)),
            array.first.eq(delay(m, sequencer.first, to_array)),
            array.double.eq(delay(m, sequencer.double, to_array)),
            array.adds_sum.eq(delay(m, sequencer.adds_sum, datapath.pipelining.read_latency)),
        ]
        draining = Draining(control, shape, intake.step, sequencer.jobs)
        # A store and a beat cannot both be written in one clock.
        m.d.comb += intake.pause.eq(draining.stores[datapath.store_time - 2] | ~self.room)
        return _Steps(sequencer, draining)

    def run_passes(self, m: Module, array: Array, steps: _Steps) -> _Passes:
        """Read each pass's entry in time to give the array its biases."""
        shape, datapath = self.shape, self.datapath
        wire_registers, total_time = datapath.pipelining.wire_registers, datapath.total_time
        time = datapath.operand_time + datapath.array.bias_latency(self.fabric) - wire_registers
        in_logic = self.memories["passes"].tiling.logic_width
        latency = max(datapath.pipelining.read_latency, 2 if in_logic else 1)
        number, _ = wrapping_counter(
            m, shape.program.passes, steps.sequencer.last[time - latency], "pass"
        )
        layout = data.StructLayout(shape.pass_fields)
        table = data.View(layout, self.read(m, "passes", number, latency))
        m.d.comb += array.biases.eq(delay(m, table.biases, wire_registers, "biases"))
        before = data.View(layout, delay(m, table.as_value(), total_time - 1 - time))
        ending = steps.sequencer.last[total_time - 1]
        return _Passes(delay(m, before.odd_biases), ending & ~before.head, ending & before.head)

    def serve_lanes(
        self, m: Module, intake: Intake, array: Array, steps: _Steps, passes: _Passes
    ) -> None:
        """Feed each lane from its memory, and take its totals back there or to its answer."""
        datapath, latency = self.datapath, self.datapath.pipelining.read_latency
        gather, done = self.gatherer(m, steps.draining, passes)
        storing = steps.draining.stores[datapath.store_time - 1]
        place, buffers = self.store_address(m, steps), self.read_buffers(m, intake)
        answers = []
        for lane, totals in enumerate(array.totals):
            m.submodules[f"lane{lane}"] = part = Module()
            word, answer = gather(part, totals)
            write = self.lane_write(part, intake, lane, replica(part, storing), word, place)
            buffer = delay(part, steps.sequencer.from_sample & buffers[lane], name="read_buffer")
            memory, address = self.memories["lane"], Cat(steps.sequencer.address, buffer)
            x = replace(memory, write=write).read(part, self.fabric, latency, address)
            m.d.comb += array.x[lane].eq(x)
            answers.append(answer)
        send_in_order(m, datapath, answers, done, self.due_at_result(m, intake), self.o)

    def gatherer(self, m: Module, draining: Draining, passes: _Passes) -> tuple[Gather, Value]:
        """What makes a lane's word and its answer of its totals, and when the answers are whole."""
        datapath, ends = self.datapath, passes.hidden_ends
        answers = None
        if datapath.readout.kind != "levels":
            answers = Answers(m, datapath.head_shape, passes.head_ends, passes.odd_biases)
        if answers and not datapath.quantises:
            signs = Signs(m, datapath, ends, draining)
            return lambda m, ts: (signs.gather(m, ts), answers.gather(m, ts)), answers.done
        quantiser = Quantiser(m, self.shape, ends, draining, self.memories, self.fabric)

        def gather(m: Module, totals: Sequence[Value]) -> tuple[Value, Value]:
            levels = quantiser.levels(m, totals)
            answer = answers.gather(m, totals) if answers else quantiser.answer(m, levels)
            return quantiser.gather(m, levels), answer

        return gather, answers.done if answers else draining.answered[datapath.level_time + 1]

    def store_address(self, m: Module, steps: _Steps) -> Value:
        program, early = self.shape.program, self.datapath.pipelining.wire_registers
        stored = steps.draining.stores[self.datapath.store_time - early]
        place, _ = wrapping_counter(m, program.stored_words, stored, "place", program.ring.first)
        return delay(m, place, early) | program.ring.fixed

    def read_buffers(self, m: Module, intake: Intake) -> Value:
        """The buffer that each lane reads, in time with the sequencer's flags."""
        time = self.datapath.address_time - 1
        buffers = Signal.like(intake.buffers, reset_less=True)
        with m.If(delay(m, intake.start, time) if time > 1 else 1):
            m.d.sync += buffers.eq(intake.buffers)
        return buffers

    def lane_write(
        self, m: Module, intake: Intake, lane: int, store: Value, activations: Value, place: Value
    ) -> Write:
        """Samples alternate between two buffers. Activations lie after the sample in buffer 0."""
        word = Signal(self.shape.program.ring.width)
        m.d.comb += word.eq(Mux(store, place, intake.word))
        return Write(
            delay(m, Cat(word, ~store & ~intake.buffers[lane]), name="write_address"),
            delay(m, Mux(store, activations, intake.data), name="write_data"),
            delay(m, store | intake.writes[lane]).replicate(self.memories["lane"].tiling.columns),
        )

    def due_at_result(self, m: Module, intake: Intake) -> Value:
        """The number of answers, held on if the next frame starts before they are ready."""
        overrun = self.shape.result_step - (self.shape.program.frame - 1)
        if overrun <= 0:
            return intake.due
        due = Signal.like(intake.due)
        with m.If(delay_flag(m, intake.start, overrun)):
            m.d.sync += due.eq(intake.due)
        return due
