"""Each family's hand-placed cells, after synthesis, against what the portable form must give."""

import pytest

from bench.designs import random_network
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine, Streamed, Unrolled
from xnorforge.model.network import Levels
from xnorforge.sim.stimulus import make_codes
from xnorforge.sim.verify import verify


@pytest.mark.parametrize("device", ["up5k", "ecp5-25"])
@pytest.mark.parametrize(
    ("bits", "stages", "choices"),
    [
        # Doubling columns beside plain ones, loaded weights, and a tree with a spare term.
        (None, (Engine(layers=2, simd=40, pe=3, lanes=2),), {"reloadable": True}),
        (2, (Streamed(simd=16), Unrolled()), {"low_latency": True}),
    ],
    ids=["engine", "streamed and unrolled"],
)
def test_the_family_form_is_exact(device, bits, stages, choices):
    network = random_network((50, 9, 3), "scaled class", bits)
    design = compile_network(network, Plan(device, stages, **choices))
    assert verify(design, make_codes(network)[::8], netlist=True).faults == ()


@pytest.mark.parametrize("device", ["up5k", "ecp5-25"])
def test_the_family_form_of_a_quantiser_is_exact(device):
    network = random_network((21, 9, 7, 3), "values", 2, weight_bits=3, levels=Levels(0, 1, 8))
    engine = Engine(layers=3, simd=8, pe=4, lanes=2, drain=2, adds_sums=True)
    assert verify(compile_network(network, Plan(device, (engine,))), netlist=True).faults == ()
