import numpy as np
import pytest

from bench.designs import random_codes, random_network
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.families import DEVICES
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine
from xnorforge.model.golden import evaluate
from xnorforge.sim.bulk import run_samples
from xnorforge.sim.netlist import netlist_sources
from xnorforge.sim.simulator import Simulator

NETWORK = random_network((200, 40, 5))
CODES = random_codes(NETWORK, 100)


def synthesised(device, spram=False):
    design = compile_network(
        NETWORK, Plan(device, (Engine(layers=2, simd=8, pe=4, lanes=2, spram=spram),))
    )
    return *netlist_sources(design, DEVICES[device]), design


@pytest.mark.parametrize(
    ("device", "spram", "marks"),
    [
        ("up5k", False, ["SB_RAM40_4K"]),
        ("up5k", True, ["SB_SPRAM256KA"]),
        ("ecp5-25", False, ["OUTREG", ".CIN(1'h1)"]),
    ],
)
def test_the_netlist_gives_the_golden_answers_on_time(device, spram, marks):
    sources, top, design = synthesised(device, spram)
    assert all(mark in sources["netlist.v"] for mark in marks)
    answers, clocks, _ = run_samples(Simulator.compile(sources, top, design), CODES)
    assert np.array_equal(answers, evaluate(NETWORK, CODES))
    assert clocks[0] == design.latency_cycles


def test_a_lost_output_register_is_caught():
    sources, top, design = synthesised("ecp5-25")
    sources["netlist.v"] = sources["netlist.v"].replace("OUTREG", "NOREG")
    answers = run_samples(Simulator.compile(sources, top, design), CODES).answers
    assert not np.array_equal(answers, evaluate(NETWORK, CODES))
