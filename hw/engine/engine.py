"""The engine: a sequencer, a weight memory, a memory for each lane, and the array between them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring

from xnorforge.hw.array import Array
from xnorforge.hw.core import leading_ports
from xnorforge.hw.engine.activations import STORES_TIME, Activations, schedule_stores
from xnorforge.hw.engine.intake import Intake
from xnorforge.hw.engine.results import Answers, send_in_order
from xnorforge.hw.engine.sequencer import Sequencer
from xnorforge.hw.engine.shape import EngineShape
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.pipeline import delay, delay_flag, replica, wrapping_counter
from xnorforge.hw.tile import Write


class _Steps(NamedTuple):
    """The sequencer, and two of its flags at each later time."""

    sequencer: Sequencer
    last: dict[int, Value]
    stores: dict[int, Value]


class _Passes(NamedTuple):
    """A pass's `odd_biases` stand beside its totals, and the flag for its kind a clock sooner."""

    odd_biases: Value
    hidden_ends: Value
    head_ends: Value


class EngineLayers(wiring.Component):
    """Takes `lanes` samples every frame; a lone one is answered after `shape.latency`.

    Its `memories` are "weights", "passes", "lane", and "terms" if any job has several.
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
        weights = self.read(m, "weights", sequencer.row, datapath.pipelining.read_latency)
        to_array = datapath.operand_time - (datapath.address_time - 1)
        m.d.comb += [
            array.weights.eq(weights),
            array.first.eq(delay(m, sequencer.first, to_array)),
            array.double.eq(delay(m, sequencer.double, to_array)),
        ]
        last = _taps(m, sequencer.last2, range(2, datapath.store_time + 1))
        storing = schedule_stores(control, shape, intake.step, sequencer.jobs)
        stores = _taps(m, storing, range(STORES_TIME, datapath.store_time + 1))
        # A store and a beat cannot both be written in one clock.
        m.d.comb += intake.pause.eq(stores[datapath.store_time - 2] | ~self.room)
        return _Steps(sequencer, last, stores)

    def run_passes(self, m: Module, array: Array, steps: _Steps) -> _Passes:
        """Read each pass's entry in time to give the array its biases."""
        shape, datapath = self.shape, self.datapath
        wire_registers, total_time = datapath.pipelining.wire_registers, datapath.total_time
        time = datapath.operand_time + datapath.array.bias_latency(self.fabric) - wire_registers
        in_logic = self.memories["passes"].tiling.logic_width
        latency = max(datapath.pipelining.read_latency, 2 if in_logic else 1)
        number, _ = wrapping_counter(m, shape.program.passes, steps.last[time - latency], "pass")
        layout = data.StructLayout(shape.pass_fields)
        table = data.View(layout, self.read(m, "passes", number, latency))
        m.d.comb += array.biases.eq(delay(m, table.biases, wire_registers, "biases"))
        before = data.View(layout, delay(m, table.as_value(), total_time - 1 - time))
        ending = steps.last[total_time - 1]
        return _Passes(delay(m, before.odd_biases), ending & ~before.head, ending & before.head)

    def serve_lanes(
        self, m: Module, intake: Intake, array: Array, steps: _Steps, passes: _Passes
    ) -> None:
        """Feed each lane from its memory, and take its totals back there or to its answer."""
        datapath, storing = self.datapath, steps.stores[self.datapath.store_time - 1]
        activations = Activations(m, datapath, passes.hidden_ends, storing)
        answers = Answers(m, datapath, passes.head_ends, passes.odd_biases)
        place, buffers = self.store_address(m, steps), self.read_buffers(m, intake)
        gathered = []
        for lane, totals in enumerate(array.totals):
            m.submodules[f"lane{lane}"] = part = Module()
            word, store = activations.gather(part, totals), replica(part, storing)
            write = self.lane_write(part, intake, lane, store, word, place)
            buffer = delay(part, steps.sequencer.from_sample & buffers[lane], name="read_buffer")
            memory = replace(self.memories["lane"], write=write)
            address, latency = (
                Cat(steps.sequencer.address, buffer),
                datapath.pipelining.read_latency,
            )
            m.d.comb += array.x[lane].eq(memory.read(part, self.fabric, latency, address))
            gathered.append(answers.gather(part, totals))
        send_in_order(m, datapath, gathered, answers.done, self.due_at_result(m, intake), self.o)

    def store_address(self, m: Module, steps: _Steps) -> Value:
        program, early = self.shape.program, self.datapath.pipelining.wire_registers
        stored = steps.stores[self.datapath.store_time - early]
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


def _taps(m: Module, flag: Value, times: range) -> dict[int, Value]:
    taps = {times[0]: flag}
    for time in times[1:]:
        taps[time] = delay_flag(m, taps[time - 1])
    return taps
