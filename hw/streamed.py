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
from xnorforge.hw.scores import add_up, sum_latency
from xnorforge.hw.staircase import Staircase


@dataclass(frozen=True)
class StreamedShape:
    """Each neuron's score adds up some of the array's columns: its `addends`, with their shifts.

    The first of them is its own, and has no shift. Its inputs are `planes` planes of `inputs` bits.
    """

    array: ArrayShape
    pipelining: Pipelining
    readout: Readout
    inputs: int
    planes: int
    addends: tuple[tuple[tuple[int, int], ...], ...]

    @property
    def beats(self) -> int:
        return self.planes * -(-self.inputs // self.array.simd)

    @property
    def operand_time(self) -> int:
        return 1 + self.pipelining.read_latency

    @property
    def latency(self) -> int:
        """Clocks from the first beat to the answer, if the beats have no gaps."""
        scoring = sum_latency(len(self.addends[0])) + self.readout.latency
        return self.beats - 1 + self.operand_time + self.array.latency + scoring


class StreamedLayer(wiring.Component):
    """Takes a beat every clock. Word n of `weights` goes with beat n.

    One more word, of ones, meets inputs of zeros in the gaps between beats and adds nothing, so the
    accumulators need no enable. Each column has one of `biases`, whose unit is half a match.
    """

    def __init__(
        self,
        shape: StreamedShape,
        weights: TiledMemory,
        biases: Sequence[int],
        staircases: Sequence[Staircase],
        fabric: Fabric,
    ) -> None:
        self.shape, self.fabric = shape, fabric
        self.weights, self.biases, self.staircases = weights, biases, staircases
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
        sums = [Cat(b & 1, total) for b, total in zip(self.biases, array.totals[0], strict=True)]
        scores = [
            add_up(
                m,
                [sums[column].shift_left(shift) for column, shift in addends],
                shape.readout.width,
            )
            for addends in shape.addends
        ]
        m.d.comb += [
            self.taken.eq(delay_flag(m, beat.accepted & beat.last)),
            self.o.valid.eq(delay_flag(m, self.taken, shape.latency - shape.beats)),
            self.o.payload.eq(shape.readout.answer(m, scores, self.staircases)),
        ]
        return m
