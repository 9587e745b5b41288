"""Each family's hand-placed cells, after synthesis, against what the portable form must give."""

from dataclasses import replace

import numpy as np
import pytest

from bench.designs import random_network, random_table
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine, Streamed, Unrolled
from xnorforge.model.network import SIGNS, Levels
from xnorforge.sim.stimulus import make_codes
from xnorforge.sim.verify import verify


@pytest.mark.parametrize("device", ["up5k", "ecp5-25"])
@pytest.mark.parametrize(
    ("bits", "stages", "choices"),
    [
        # Doubling columns beside plain ones, loaded weights, and a tree with a spare term.
        (None, (Engine(layers=2, simd=40, pe=3, lanes=2),), {"reloadable": True}),
        (2, (Streamed(simd=16), Unrolled(form="paired")), {"low_latency": True}),
    ],
    ids=["engine", "streamed and unrolled"],
)
def test_the_family_form_is_exact(device, bits, stages, choices):
    network = random_network((50, 9, 3), "scaled class", bits)
    design = compile_network(network, Plan(device, stages, **choices))
    assert verify(design, make_codes(network)[::8], netlist=True).faults == ()


@pytest.mark.parametrize("device", ["up5k", "ecp5-25"])
def test_the_family_form_of_a_quantiser_and_of_sparse_layers_is_exact(device):
    levels = [Levels(0, 1, 8), Levels(0, 1, 8), SIGNS, SIGNS]
    network = random_network((21, 9, 7, 8, 8, 3), "values", 2, weight_bits=3, levels=levels)
    table = random_table(np.random.default_rng(0), 8, 8, 5)
    network = replace(network, layers=(*network.layers[:3], table))
    engine = Engine(layers=2, simd=8, pe=4, lanes=2, drain=2, adds_sums=True)
    plan = Plan(device, (engine, Unrolled(layers=3, form="sparse")))
    assert verify(compile_network(network, plan), netlist=True).faults == ()
