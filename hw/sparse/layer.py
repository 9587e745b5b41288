"""A layer's schematic as gateware: one sample every clock."""

from dataclasses import dataclass

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.fabric import Addition, Fabric
from xnorforge.hw.pipeline import delay_flag
from xnorforge.hw.readout import maximum, maximum_latency
from xnorforge.hw.sparse.schematic import HIGH, LOW, Lut, Part, Register, Schematic, Wire, Wires

# Registers are declared this many at a time. Singly, or all at once, they slow the tools down.
REGISTER_WORD = 32


@dataclass(frozen=True, eq=False)
class SparseShape:
    """The `parts` make the `outputs` from the `inputs`, in `clocks` clocks.

    The outputs are the layer's answer, or else the equally wide scores of so many `classes`.
    """

    inputs: Wires
    parts: dict[Part, Wires]
    outputs: Wires
    clocks: int
    classes: int = 0

    @classmethod
    def of(cls, schematic: Schematic, outputs: Wires, classes: int = 0) -> "SparseShape":
        clocks = schematic.registered_clock(outputs)
        outputs = schematic.at(outputs, clocks)
        return cls(schematic.inputs, schematic.parts_behind(outputs), outputs, clocks, classes)

    @property
    def latency(self) -> int:
        return self.clocks + maximum_latency(self.classes)

    @property
    def score_width(self) -> int:
        return len(self.outputs) // (self.classes or 1)


class SparseLayer(wiring.Component):
    def __init__(self, shape: SparseShape, output_width: int, fabric: Fabric) -> None:
        self.shape, self.fabric = shape, fabric
        super().__init__(
            {
                "i": In(stream.Signature(len(shape.inputs), always_ready=True)),
                "o": Out(stream.Signature(output_width, always_ready=True)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, shape = Module(), self.shape
        values: dict[Wire, Value] = {LOW: Const(0, 1), HIGH: Const(1, 1)}
        values.update(zip(shape.inputs, self.i.payload, strict=True))

        def joined(wires: Wires) -> Value:
            return Cat(values[wire] for wire in wires)

        registers = [part for part in shape.parts if isinstance(part, Register)]
        words = []
        for start in range(0, len(registers), REGISTER_WORD):
            members = registers[start : start + REGISTER_WORD]
            word = Signal(len(members), name="held", reset_less=True)
            values.update(zip((shape.parts[each][0] for each in members), word, strict=True))
            words.append((word, tuple(each.source for each in members)))
        for part, outputs in shape.parts.items():
            if isinstance(part, Lut):
                inputs = [values[wire] for wire in part.reads]
                values[outputs[0]] = self.fabric.function(m, part.table, inputs)
            elif not isinstance(part, Register):
                additions = [
                    Addition(joined(a), joined(b), None if carry == LOW else values[carry], width)
                    for a, b, carry, width in part.adders
                ]
                sums = (bit for total in self.fabric.add(m, additions) for bit in total)
                values.update(zip(outputs, sums, strict=True))
        m.d.sync += [word.eq(joined(sources)) for word, sources in words]

        answer, width = joined(shape.outputs), shape.score_width
        if shape.classes:
            starts = range(0, len(shape.outputs), width)
            answer = maximum(m, [joined(shape.outputs[n : n + width]) for n in starts]).place
        m.d.comb += [
            self.o.payload.eq(answer),
            self.o.valid.eq(delay_flag(m, self.i.valid, shape.latency)),
        ]
        return m
