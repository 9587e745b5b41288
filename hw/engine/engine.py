"""The engine: a program, a weight memory, a memory for each lane, and the array between them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.array import Array
from xnorforge.hw.engine.activations import Activations
from xnorforge.hw.engine.intake import Intake
from xnorforge.hw.engine.results import Answers, send_in_order
from xnorforge.hw.engine.shape import EngineShape, address_width
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.loader import Loader
from xnorforge.hw.memory import Store, read_memory
from xnorforge.hw.pipeline import delay, delay_flag, replica, wrapping_counter
from xnorforge.hw.tile import Write

LOADED_STORES = ("weights", "passes")


class _Steps(NamedTuple):
    """A step's fields as they leave the ROM, and two of its flags at each later time."""

    step: Any
    last: dict[int, Value]
    stores: dict[int, Value]


class _Passes(NamedTuple):
    """A pass's `halves` stand beside its totals, and the flag for its kind comes a clock sooner."""

    halves: Value
    hidden_ends: Value
    head_ends: Value


class Engine(wiring.Component):
    """Takes `lanes` samples every `frame` clocks; a lone one is answered after `shape.latency`.

    Nothing after the intake ever stalls, so `o` has no back-pressure. `stores` names the places of
    "steps", "passes", "weights" and "lane", and `roms` the contents of the first three. If it has
    only the steps, the others are filled through `load`.
    """

    def __init__(
        self,
        shape: EngineShape,
        stores: Mapping[str, Store],
        roms: Mapping[str, Sequence[int]],
        fabric: Fabric,
    ) -> None:
        self.shape, self.stores, self.roms, self.fabric = shape, stores, roms, fabric
        self.datapath = datapath = shape.datapath
        ports = {
            "i": In(stream.Signature(datapath.array.simd)),
            "o": Out(stream.Signature(datapath.readout.output_width, always_ready=True)),
            "room": In(1),
            "taken": Out(1),
        }
        self.loads = "weights" not in roms
        if self.loads:
            ports["load"] = In(stream.Signature(8, always_ready=True))
        super().__init__(ports)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.intake = intake = Intake(self.shape)
        m.submodules.array = array = Array(self.datapath.array, self.fabric)
        wiring.connect(m, wiring.flipped(self.i), intake.i)
        m.d.comb += self.taken.eq(intake.taken)
        writes = self.load_ports(m)
        steps = self.run_steps(m, intake, array, writes)
        passes = self.run_passes(m, array, steps, writes)
        self.serve_lanes(m, intake, array, steps, passes)
        return m

    def load_ports(self, m: Module) -> dict[str, Write]:
        if not self.loads:
            return {}
        loader = Loader(tuple(self.stores[name] for name in LOADED_STORES))
        ports = loader.build(m, self.load.valid, self.load.payload)
        return dict(zip(LOADED_STORES, ports, strict=True))

    def read(
        self, m: Module, name: str, address: Value, latency: int, writes: Mapping[str, Write]
    ) -> Value:
        m.submodules[name] = rom = Module()
        store, contents = self.stores[name], self.roms.get(name, ())
        return read_memory(rom, self.fabric, store, latency, address, contents, writes.get(name))

    def run_steps(
        self, m: Module, intake: Intake, array: Array, writes: Mapping[str, Write]
    ) -> _Steps:
        """Read each step, and give the array its weights and flags."""
        shape, datapath = self.shape, self.datapath
        latency = datapath.pipelining.read_latency
        word = self.read(m, "steps", intake.step, latency, writes)
        step = data.View(data.StructLayout(shape.step_fields), word)
        listed = intake.step[address_width(shape.steps) :] == 0
        running = delay_flag(m, intake.running & listed, latency)
        row = step.row if shape.shared_rows else delay(m, intake.step, latency)
        m.d.comb += [
            array.weights.eq(self.read(m, "weights", delay(m, row), latency, writes)),
            array.first.eq(delay(m, step.first, datapath.operand_time - latency)),
            array.double.eq(delay(m, step.double, datapath.operand_time - latency)),
        ]
        times = range(latency, datapath.store_time + 1)
        last, stores = (_taps(m, running & flag, times) for flag in (step.last, step.stores))
        # A store and a beat cannot both be written in one clock.
        m.d.comb += intake.pause.eq(stores[datapath.store_time - 2] | ~self.room)
        return _Steps(step, last, stores)

    def run_passes(
        self, m: Module, array: Array, steps: _Steps, writes: Mapping[str, Write]
    ) -> _Passes:
        """Read each pass's entry in time to give the array its biases."""
        shape, datapath = self.shape, self.datapath
        wire_stages, total_time = datapath.pipelining.wire_stages, datapath.total_time
        time = datapath.operand_time + datapath.array.bias_latency(self.fabric) - wire_stages
        latency = max(
            datapath.pipelining.read_latency, 2 if self.stores["passes"].logic_width else 1
        )
        number, _ = wrapping_counter(m, shape.passes, steps.last[time - latency], "pass")
        layout = data.StructLayout(shape.pass_fields)
        table = data.View(layout, self.read(m, "passes", number, latency, writes))
        m.d.comb += array.biases.eq(delay(m, table.biases, wire_stages, "biases"))
        before = data.View(layout, delay(m, table.as_value(), total_time - 1 - time))
        ending = steps.last[total_time - 1]
        return _Passes(delay(m, before.halves), ending & ~before.head, ending & before.head)

    def serve_lanes(
        self, m: Module, intake: Intake, array: Array, steps: _Steps, passes: _Passes
    ) -> None:
        """Feed each lane from its memory, and take its totals back there or to its answer."""
        shape, datapath = self.shape, self.datapath
        store_time, wire_stages = datapath.store_time, datapath.pipelining.wire_stages
        storing, hidden_words = steps.stores[store_time - 1], shape.words - shape.beats
        activations = Activations(m, datapath, passes.hidden_ends, storing)
        answers = Answers(m, datapath, passes.head_ends, passes.halves)
        stored = steps.stores[store_time - wire_stages]
        place, _ = wrapping_counter(m, hidden_words, stored, "place", start=shape.beats)
        place = delay(m, place, wire_stages)
        banks = delay(m, intake.banks, datapath.pipelining.read_latency)
        gathered = []
        for lane, totals in enumerate(array.totals):
            m.submodules[f"lane{lane}"] = part = Module()
            word, store = activations.gather(part, totals), replica(part, storing)
            x = self.lane_memory(part, intake, lane, steps.step, banks[lane], store, word, place)
            m.d.comb += array.x[lane].eq(x)
            gathered.append(answers.gather(part, totals))
        send_in_order(m, datapath, gathered, answers.done, self.due_at_result(m, intake), self.o)

    def lane_memory(
        self,
        m: Module,
        intake: Intake,
        lane: int,
        step: Any,
        bank: Value,
        store: Value,
        activations: Value,
        place: Value,
    ) -> Value:
        """Samples alternate between two banks. Activations lie after the sample in bank 0."""
        word_width = address_width(self.shape.words)
        word = Signal(word_width)
        m.d.comb += word.eq(Mux(store, place, intake.word))
        write = Write(
            delay(m, Cat(word, ~store & ~intake.banks[lane]), name="write_address"),
            delay(m, Mux(store, activations, intake.data), name="write_data"),
            delay(m, store | intake.writes[lane]).replicate(self.stores["lane"].columns),
        )
        address = delay(m, Cat(step.word, step.from_sample & bank), name="read_address")
        latency = self.datapath.pipelining.read_latency
        return read_memory(m, self.fabric, self.stores["lane"], latency, address, write=write)

    def due_at_result(self, m: Module, intake: Intake) -> Value:
        """The number of answers, held on if the next frame starts before they are ready."""
        overrun = self.shape.final_step + self.datapath.result_time - (self.shape.frame - 1)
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
