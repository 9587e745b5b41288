"""A layer that computes all its neurons while the sample arrives."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring

from xnorforge.hw.array import Array, ArrayShape
from xnorforge.hw.beats import receive
from xnorforge.hw.core import leading_ports
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.pipeline import Pipelining, delay, delay_flag
from xnorforge.hw.readout import Readout


@dataclass(frozen=True)
class StreamedShape:
    array: ArrayShape
    pipelining: Pipelining
    readout: Readout
    inputs: int
    planes: int

    @property
    def beats(self) -> int:
        return self.planes * -(-self.inputs // self.array.simd)

    @property
    def operand_time(self) -> int:
        return 1 + self.pipelining.read_latency

    @property
    def latency(self) -> int:
        """Clocks from the first beat to the answer, if the beats have no gaps."""
        return self.beats - 1 + self.operand_time + self.array.latency + self.readout.latency


class StreamedLayer(wiring.Component):
    """Takes a beat every clock. Word n of `weights` goes with beat n.

    One more word, of ones, meets inputs of zeros in the gaps between beats and adds nothing, so the
    accumulators need no enable. `biases` are in a score's units, of half a match.
    """

    def __init__(
        self,
        shape: StreamedShape,
        weights: TiledMemory,
        biases: Sequence[int],
        fabric: Fabric,
    ) -> None:
        self.shape, self.fabric = shape, fabric
        self.weights, self.biases = weights, biases
        super().__init__(leading_ports(shape.array.simd, shape.readout.output_width))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape = self.shape
        m.submodules.array = array = Array(shape.array, self.fabric)
        m.d.sync += self.i.ready.eq(self.room)
        beat = receive(m, self.i, shape.inputs, shape.planes)
        starts_plane, starts_sample = Signal(init=1), Signal(init=1)
        with m.If(beat.accepted):
            m.d.sync += starts_plane.eq(beat.ends_plane), starts_sample.eq(beat.last)

        row = delay(m, Mux(beat.accepted, beat.number, shape.beats), name="row")
        x = Mux(delay(m, beat.accepted), beat.data, 0)
        widths = [column.width for column in shape.array.columns]
        whole = [Const(bias >> 1, width) for bias, width in zip(self.biases, widths, strict=True)]
        latency = shape.pipelining.read_latency
        weights = self.weights.read(m, self.fabric, latency, row)
        m.d.comb += [
            array.weights.eq(weights),
            array.x[0].eq(delay(m, x, shape.operand_time - 1 - shape.array.x_lead)),
            array.first.eq(delay(m, beat.accepted & starts_sample, shape.operand_time)),
            array.double.eq(delay(m, beat.accepted & starts_plane, shape.operand_time)),
            array.biases.eq(Cat(whole)),
        ]
        scores = [Cat(b & 1, total) for b, total in zip(self.biases, array.totals[0], strict=True)]
        m.d.comb += [
            self.taken.eq(delay_flag(m, beat.accepted & beat.last)),
            self.o.valid.eq(delay_flag(m, self.taken, shape.latency - shape.beats)),
            self.o.payload.eq(shape.readout.answer(m, scores)),
        ]
        return m
