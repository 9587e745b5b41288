"""Bytes become beats of any width, wherever those end in a byte."""

import numpy as np
import pytest
from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from bench.designs import random_codes, random_network
from tests.link.parallel import Parallel
from xnorforge.boards.host.frames import WAIT, command, escape
from xnorforge.boards.host.payloads import pack_samples
from xnorforge.compiler.ports import Ports
from xnorforge.hw.families import FABRICS
from xnorforge.hw.link.format import Layout, Mode
from xnorforge.hw.link.link import Link


class BarePorts(wiring.Component):
    def __init__(self, width):
        super().__init__({"i": In(stream.Signature(width)), "o": Out(stream.Signature(1))})

    def elaborate(self, platform):
        return Module()


@pytest.mark.parametrize(
    ("width", "codes"), [(1, 1), (2, 5), (6, 13), (6, 47), (10, 11), (14, 15), (12, 100), (24, 49)]
)
def test_a_core_that_is_ready_at_random_gets_its_beats(width, codes):
    network, rng = random_network((codes, 1), "bits"), np.random.default_rng(0)
    ports, samples = Ports.of(network, width), random_codes(network, 5)
    layout = Layout(bytes(6), width, codes, 1, False, 8, 8)
    data = escape(pack_samples(samples, ports, layout).tobytes())
    unsent, beats = list(command(Mode.SAMPLES) + data + 30 * WAIT), []
    link = Link(Parallel(), BarePorts(width), layout, FABRICS[None])

    async def drive(sim):
        i = link.core.i
        sim.set(link.request_valid, 1)
        while unsent:
            sim.set(link.request, unsent[0])
            sim.set(i.ready, bool(rng.random() < 0.6))
            if sim.get(i.valid) and sim.get(i.ready):
                beats.append(sim.get(i.payload))
            del unsent[: sim.get(link.request_ready)]
            await sim.tick()

    simulator = Simulator(link)
    simulator.add_clock(1e-6)
    simulator.add_testbench(drive)
    simulator.run()
    bits = np.array(beats)[:, None] >> np.arange(width) & 1
    np.testing.assert_array_equal(bits.reshape(len(samples), -1)[:, :codes], samples)
