"""The scanner's stations in a row, between a stream of pixels and a stream of answers."""

from collections.abc import Mapping, Sequence

from amaranth import Cat, Module
from amaranth.lib import wiring

from xnorforge.hw.core import leading_ports
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.pipeline import delay, delay_flag
from xnorforge.hw.scanner.convolver import Convolver
from xnorforge.hw.scanner.pooler import Pooler
from xnorforge.hw.scanner.shapes import ConvolverShape, StationShape


class ScannerLayers(wiring.Component):
    """Takes a pixel a beat, with the code of channel 0 lowest. Each station has its `memories`.

    It is the last station that waits for `room`, and that pulses `taken` as it starts.
    """

    def __init__(
        self,
        shapes: Sequence[StationShape],
        memories: Sequence[Mapping[str, TiledMemory]],
        fabric: Fabric,
    ) -> None:
        self.source = shapes[0].sweep.source
        self.stations = [
            Convolver(shape, own, fabric)
            if isinstance(shape, ConvolverShape)
            else Pooler(shape, own, fabric)
            for shape, own in zip(shapes, memories, strict=True)
        ]
        super().__init__(leading_ports(self.source.bits, len(self.stations[-1].o.data)))

    def elaborate(self, platform: object) -> Module:
        m, first, last = Module(), self.stations[0].i, self.stations[-1].o
        for number, station in enumerate(self.stations):
            m.submodules[f"station{number}"] = station
            if number:
                wiring.connect(m, self.stations[number - 1].o, station.i)
        accepted, bits = self.i.valid & self.i.ready, self.source.planes
        planes = Cat(self.i.payload[bit::bits] for bit in reversed(range(bits)))
        m.d.sync += self.i.ready.eq(first.room)
        m.d.comb += [
            first.reserves.eq(accepted),
            first.burst.eq(accepted),
            first.data.eq(delay(m, planes, name="pixel")),
            last.room.eq(self.room),
            self.taken.eq(last.reserves),
            self.o.valid.eq(delay_flag(m, last.burst)),
            self.o.payload.eq(last.data),
        ]
        return m
