"""Each family's hand-placed cells, after synthesis, against what the portable form must give."""

import pytest

from bench.designs import random_network
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine, Streamed, Unrolled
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
    assert verify(design, netlist=True).faults == ()
