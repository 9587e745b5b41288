"""Networks of several bits, in Verilog."""

from dataclasses import replace

import numpy as np
import pytest

from bench.designs import TERNARY, random_bits, random_codes, random_network
from tests.model.fewbit import FILES, fewbit_case
from xnorforge import AxiCore, InputError, compile_model
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine
from xnorforge.model.golden import encode, evaluate
from xnorforge.model.network import SIGNS, Levels
from xnorforge.sim.bulk import run_samples
from xnorforge.sim.simulator import Simulator
from xnorforge.sim.stimulus import make_codes
from xnorforge.sim.verify import verify

BYTES = Levels(0, 1, 256)


@pytest.mark.parametrize(("seed", "cycles"), [(1, 3000), (2, 200), (3, 20)])
def test_the_planners_designs_for_random_bits_are_exact(seed, cycles):
    network = random_network((30, 14, 9, 4), "values", 3, **random_bits(3, seed, 9 - 2 * seed))
    codes = make_codes(network)[:: max(1, cycles // 200)]
    assert verify(compile_model(network, cycles=cycles), codes).faults == ()


def test_layers_whose_gaps_differ_in_width_get_a_table_each():
    levels = [BYTES, Levels(0, 1, 4), SIGNS]
    network = random_network((20, 40, 6, 3), "values", weight_bits="ternary", levels=levels)
    design = compile_network(network, Plan("up5k", (Engine(layers=3, simd=8, pe=5, drain=2),)))
    assert {"gaps0", "gaps1"} <= design.roms[0].keys()
    codes = random_codes(network, 200)
    run = run_samples(Simulator.of(AxiCore(design)), codes)
    assert np.array_equal(run.answers, evaluate(network, codes))


def test_a_reloadable_core_takes_any_weights_and_thresholds_of_its_bits():
    def network(seed, weight_bits, levels=TERNARY):
        return random_network((20, 9, 6, 4), seed=seed, weight_bits=weight_bits, levels=levels)

    design = compile_model(network(0, 3), cycles=200, reloadable=True)
    simulator = Simulator.of(AxiCore(design))
    for other in (network(1, "narrow 3"), network(2, "ternary"), network(3, 1, Levels(0, 1, 2))):
        codes = random_codes(other, 300)
        run = run_samples(simulator, codes, image=design.image_for(other))
        assert np.array_equal(run.answers, evaluate(other, codes))
        assert not np.array_equal(run.answers, evaluate(design.network, codes))
    with pytest.raises(InputError, match="layer 1 differs"):
        design.image_for(network(4, 4))


def test_a_wrong_gap_is_caught():
    network = random_network((20, 6, 4), "values", weight_bits=2, levels=Levels(0, 1, 4))
    design = compile_network(network, Plan("up5k", (Engine(layers=2, simd=8, pe=2),)))
    gaps = list(design.roms[0]["gaps"])
    gaps[1] ^= 2
    assert verify(replace(design, roms=(design.roms[0] | {"gaps": gaps},))).mismatches > 0


def test_made_inputs_reach_thresholds_through_wide_weights():
    network = random_network((200, 30, 3), bits=4, weight_bits=6, levels=Levels(0, 1, 4))
    codes, (layer,) = make_codes(network)[-1920:], network.layers
    margins = (codes @ layer.weights.T.astype(int))[..., None] - layer.thresholds
    assert (margins == 0).sum(axis=0).min() >= 1
    assert (margins == 1).sum(axis=0).min() >= 1


@pytest.mark.parametrize("name", FILES)
def test_the_corpus_has_no_mismatch_in_verilog(corpus, name):
    case = fewbit_case(corpus, name)
    network = case.network()
    # The others would fill the chip, and then simulate more slowly.
    bound = None if name == "kws" else 5000
    design = compile_model(network, "ulx3s-25f", max_cells=bound)
    codes = encode(network, case.data[:: 1 + len(case.data) // 300])
    run = run_samples(Simulator.of(AxiCore(design)), codes)
    assert np.array_equal(run.answers, evaluate(network, codes))
