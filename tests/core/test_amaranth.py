"""Small cores as Amaranth components, in Amaranth's simulator. These need no compiler."""

import random
from dataclasses import replace

import numpy as np
import pytest
from amaranth.sim import Simulator

from bench.designs import TERNARY, random_codes, random_network
from bench.images import Conv, image_network, square
from xnorforge import AxiCore
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine, Fold, Scanner, Streamed, Unrolled
from xnorforge.model.golden import evaluate
from xnorforge.model.network import SIGNS, Layer, Levels
from xnorforge.model.windows import Axis, Image, Pool, Window

RELU = Levels(0, 1, 6)
CASES = {
    "engine": (
        random_network((19, 7, 5)),
        Plan("up5k", (Engine(layers=2, simd=8, pe=2, lanes=2, head_pe=2),)),
        None,
    ),
    # Its input is always busy, and its first layer leaves a column spare.
    "busy": (
        random_network((48, 3, 6), "bits"),
        Plan("up5k", (Engine(layers=2, simd=8, pe=4, lanes=2, head_pe=4),)),
        None,
    ),
    # More PE than SIMD, a last pass that ends early, and classes that leave one after another.
    "drained": (
        random_network((7, 8, 13, 7)),
        Plan("up5k", (Engine(layers=3, simd=4, pe=5, head_pe=4, drain=3, head_drain=4),)),
        None,
    ),
    # A lane that has had no sample yet works on padding that is not zero, and has a part to spare.
    "idle lane": (
        replace(
            random_network((1, 1, 5), "bits"),
            layers=(
                Layer(np.array([[1]]), np.array([[-1]])),
                Layer(np.array([[1], [5], [3], [1], [1]]), np.array([[0], [-4], [0], [0], [1]])),
            ),
        ),
        Plan("up5k", (Engine(layers=2, simd=10, pe=4, lanes=2, head_pe=4, drain=2),)),
        None,
    ),
    "copies": (
        random_network((29, 6, 4), bits=2),
        Plan("ecp5-85", (Engine(layers=2, simd=4, pe=6, lanes=2, drain=2, head_pe=4),), copies=3),
        None,
    ),
    "planes": (
        random_network((5, 3), "values", bits=2, signed=True),
        Plan("ecp5-25", (Engine(simd=8, pe=2, head_pe=2),), reloadable=True),
        8,
    ),
    "streamed": (
        random_network((21, 5, 4), "bits"),
        Plan("up5k", (Streamed(simd=6), Unrolled(form="paired"))),
        8,
    ),
    "unrolled": (
        random_network((9, 7, 4), "scaled class"),
        Plan("up5k", (Unrolled(layers=2, form="paired"),)),
        None,
    ),
    # Later layers' activations go round the end of the ring, and take the place of earlier ones.
    "ring": (
        random_network((8, *[21] * 6, 3), "values"),
        Plan("up5k", (Engine(layers=7, simd=4, pe=2),), low_latency=True),
        None,
    ),
    # Three-bit weights with inverted rows, and layers with different numbers of thresholds.
    "levels": (
        random_network((5, 7, 5, 3), "values", 2, weight_bits=3, levels=[RELU, TERNARY, SIGNS]),
        Plan("up5k", (Engine(layers=3, simd=4, pe=3, drain=2, adds_sums=True),)),
        None,
    ),
    "joined levels": (
        random_network((5, 5, 5, 3, 2), "values", weight_bits=2, levels=RELU),
        Plan(
            "up5k",
            (Engine(simd=4, pe=3, drain=2), Streamed(simd=2), Unrolled(layers=2, form="paired")),
        ),
        None,
    ),
    "joined": (
        random_network((9, 12, 11, 4)),
        Plan(
            "up5k", (Unrolled(), Engine(simd=4, pe=3, lanes=2, head_pe=3), Engine(simd=6, lanes=3))
        ),
        None,
    ),
    # Signs padded with 0, so borders; bursts out of order; a padded, wide pool with minima.
    "borders": (
        image_network(
            Image(4, 5, 3),
            [Conv(5, square(3, 1, 1), (Pool(square(3, 2, 1), minima=np.arange(5) % 2 > 0),))],
            3,
            "values",
        ),
        Plan("up5k", (Scanner.of([Fold(2, 2, 3, 1, 3, wide_pools=True), Fold(3, 2, across=3)]),)),
        None,
    ),
    # A held window of several planes, levels, padding that is a level, a sum, and a slow head.
    "held": (
        image_network(
            Image(1, 14, 1),
            [
                Conv(3, Window(Axis(), Axis(2, dilation=2)), levels=RELU, weight_bits=2),
                Conv(
                    4,
                    Window(Axis(), Axis(2, 2, 1, 1, 1)),
                    (Pool(Window(Axis(), Axis(7)), "sum"),),
                    3,
                ),
            ],
            3,
            "values",
            bits=3,
        ),
        Plan("ecp5-25", (Scanner.of([Fold(2, 2, 2, 1, 2, holds=True), Fold(4, 2), Fold(3)]),)),
        None,
    ),
}
SAMPLES = 16


def exchange(core, codes):
    """The bytes of the answers, and the latency of the first. Later ones meet gaps and stalls."""
    axi, received, clocks = core.component(), bytearray(), []
    draw, size = random.Random(0), core.shape.gears_out.sink // 8

    async def send(sim):
        for byte in core.design.image or b"":
            sim.set(axi.s_axis_load_tdata, byte)
            sim.set(axi.s_axis_load_tvalid, 1)
            await sim.tick().until(axi.s_axis_load_tready)
            sim.set(axi.s_axis_load_tvalid, 0)
        sim.set(axi.s_axis_tkeep, -1)
        for sample in core.ports.pack(codes):
            for number, beat in enumerate(sample, 1):
                sim.set(axi.s_axis_tdata, int.from_bytes(beat, "little"))
                sim.set(axi.s_axis_tlast, number == len(sample))
                sim.set(axi.s_axis_tvalid, 1)
                await sim.tick().until(axi.s_axis_tready)
                sim.set(axi.s_axis_tvalid, 0)
                if len(clocks) > 1 and draw.random() < 0.2:
                    await sim.tick().repeat(3)

    async def receive(sim):
        image_clocks = 4 * len(core.design.image or b"")
        for clock in range(image_clocks + core.patience + 3 * SAMPLES * core.cycles_per_inference):
            sim.set(axi.m_axis_tready, ready := len(clocks) < 2 or draw.random() < 0.6)
            if not clocks and sim.get(axi.s_axis_tvalid & axi.s_axis_tready):
                clocks.append(clock)
            if ready and sim.get(axi.m_axis_tvalid):
                assert not sim.get(axi.m_axis_tuser)
                received.extend(sim.get(axi.m_axis_tdata).to_bytes(size, "little"))
                clocks.extend([clock] * sim.get(axi.m_axis_tlast))
            if len(clocks) > len(codes):
                return
            await sim.tick()

    simulator = Simulator(axi)
    simulator.add_clock(1e-8)
    simulator.add_testbench(send, background=True)
    simulator.add_testbench(receive)
    simulator.run()
    assert len(clocks) == 1 + len(codes)
    return np.frombuffer(received, np.uint8).reshape(len(codes), -1), clocks[1] - clocks[0]


@pytest.mark.parametrize("case", CASES)
def test_answers_and_latency(case):
    network, plan, width = CASES[case]
    core = AxiCore(compile_network(network, plan), width=width)
    codes = random_codes(network, SAMPLES)
    words, latency = exchange(core, codes)
    assert np.array_equal(core.ports.unpack(words), evaluate(network, codes))
    assert latency == core.latency_cycles
