"""Each family's hand-placed cells, after synthesis, against what the portable form must give."""

import pytest

from bench.designs import random_network
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.sim.verify import verify


@pytest.mark.parametrize("device", ["up5k", "ecp5-25"])
@pytest.mark.parametrize(
    ("bits", "folding"),
    [
        # Doubling columns beside plain ones, loaded weights, and a tree with a spare term.
        (None, {"form": "engine", "simd": 40, "pe": 3, "lanes": 2, "reloadable": True}),
        (2, {"form": "streamed", "simd": 16, "prompt": True}),
    ],
    ids=["engine", "streamed and unrolled"],
)
def test_the_family_form_is_exact(device, bits, folding):
    network = random_network((50, 9, 3), "scaled class", bits)
    design = compile_network(network, Plan(device, **folding))
    assert verify(design, netlist=True).faults == ()
