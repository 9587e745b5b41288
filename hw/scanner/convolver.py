"""A convolver: an array whose lanes are neighbouring pixels of one layer's output."""

from collections.abc import Mapping
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.array import Array
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.head import Answers
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.pipeline import address_width, delay, replica
from xnorforge.hw.scanner.inputs import lane_inputs
from xnorforge.hw.scanner.lines import LineBuffer, feed
from xnorforge.hw.scanner.loops import Nest
from xnorforge.hw.scanner.shapes import TERM_LATENCY, ConvolverShape
from xnorforge.hw.scanner.thresholds import Thresholds


class Convolver(wiring.Component):
    """Its `memories` are "lines", "weights", "terms" if there are several, and the thresholds'."""

    def __init__(
        self, shape: ConvolverShape, memories: Mapping[str, TiledMemory], fabric: Fabric
    ) -> None:
        self.shape, self.memories, self.fabric = shape, memories, fabric
        bits = shape.head.readout.output_width if shape.head else shape.output.bits
        super().__init__({"i": In(feed(shape.sweep.source.bits)), "o": Out(feed(bits))})

    def elaborate(self, platform: object) -> Module:
        m, shape = Module(), self.shape
        m.submodules.lines = control = Module()
        m.submodules.array = array = Array(shape.array, self.fabric)
        lines = LineBuffer(control, shape, self.fabric, self.i, self.o)
        nest, term = lines.nest, self.read_term(control, lines.nest)
        inputs = lane_inputs(m, shape, nest, lines.read(self.memories["lines"]), term.plane)
        m.d.comb += [x.eq(each) for x, each in zip(array.x, inputs, strict=True)]
        self.run_steps(m, nest, array, term)

        thresholds = Thresholds(m, shape, nest, self.memories, self.fabric)
        m.d.comb += array.biases.eq(thresholds.biases)
        if shape.head:
            ends = nest.ends["again"][shape.total_time - 1]
            answers = Answers(m, shape.head, ends, thresholds.odd_biases)
            answer = answers.gather(m, array.totals[0])
            m.d.comb += self.o.burst.eq(answers.done), self.o.data.eq(delay(m, answer))
        else:
            self.send(m, nest, array, thresholds)
        return m

    def read_term(self, m: Module, nest: Nest) -> Any:
        """A step's entry in the table of terms, at the `TERM_LATENCY`."""
        layout = data.StructLayout(self.shape.term_fields)
        if "terms" not in self.memories:
            return layout(Const(int(self.shape.array.adds_sums), layout.size))
        entry = self.memories["terms"].read(m, self.fabric, TERM_LATENCY, nest.indices["term"])
        return data.View(layout, entry)

    def run_steps(self, m: Module, nest: Nest, array: Array, term: Any) -> None:
        """Give the array its weights and flags."""
        shape, latency = self.shape, self.shape.pipelining.read_latency
        strides, steps = {}, 1
        for loop in ("word", "across", "down", "pass", "burst"):
            strides[loop], steps = steps, steps * shape.count(loop)
        time, width = shape.operand_time - shape.array.weight_lead - latency, address_width(steps)
        if shape.weight_planes > 1:
            first_row = delay(m, term.row, time - 1 - TERM_LATENCY, "first_row")
            row = delay(m, (nest.track(strides, width, time - 1) + first_row)[: len(first_row)])
        else:
            row = nest.track(strides, width, time)
        m.submodules.weights = rom = Module()
        doubles = term.double.all() & nest.opens("down", TERM_LATENCY)
        m.d.comb += [
            array.weights.eq(self.memories["weights"].read(rom, self.fabric, latency, row)),
            array.first.eq(nest.opens("term", shape.operand_time)),
            array.double.eq(delay(m, doubles, shape.operand_time - TERM_LATENCY)),
            array.adds_sum.eq(delay(m, term.adds_sum, shape.input_time - 1 - TERM_LATENCY)),
        ]

    def send(self, m: Module, nest: Nest, array: Array, thresholds: Thresholds) -> None:
        """Each lane gathers a burst's channels, which then shift out through the lanes before."""
        shape, output, time = self.shape, self.shape.output, self.shape.level_time
        pe, later = len(shape.array.columns), None
        for lane, totals in reversed(list(enumerate(array.totals))):
            m.submodules[f"lane{lane}"] = part = Module()
            gathers, planes = replica(part, nest.ends["again"][time - 1]), []
            for plane in thresholds.levels(part, lane, totals):
                earlier = Signal(pe * (shape.count("pass") - 1), reset_less=True)
                with part.If(gathers):
                    part.d.sync += earlier.eq(Cat(earlier, plane)[pe:])
                planes.append(Cat(earlier, plane))
            loads = replica(part, nest.ends["pass"][time - 1])
            for number in reversed(range(output.burst)):
                word = Cat(plane.word_select(number, output.word) for plane in planes)
                later = delay(part, word if later is None else Mux(loads, word, later), name="out")
        burst = nest.ends["pass"][shape.output_time - output.lead]
        m.d.comb += self.o.burst.eq(burst), self.o.data.eq(later)
