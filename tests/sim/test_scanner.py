"""Convolutional networks in Verilog: their answers, their timing and their netlists."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from bench.bank import compile_bank
from bench.cnns import random_cnn
from bench.designs import TERNARY, random_codes
from bench.images import Conv, image_network, odd_network, random_scanner_design, square
from bench.soak import soak
from bench.trained_cnns import convolutional_case
from xnorforge import AxiCore, InputError, compile_model, encode, load_model
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Fold, Scanner
from xnorforge.hw.fabric import Fabric
from xnorforge.model.golden import evaluate
from xnorforge.model.windows import Image, Pool
from xnorforge.sim.bulk import run_samples
from xnorforge.sim.simulator import Simulator
from xnorforge.sim.verify import verify


def small_network(seed=0, minima=(0, 1, 0, 0, 1), stride=1):
    pool = Pool(square(2, 2), minima=np.array(minima, bool))
    layers = [Conv(5, square(3, stride, 1), (pool,), levels=TERNARY), Conv(4, square(2), fill=1)]
    return image_network(Image(7, 8, 2), layers, 3, "values", bits=3, signed=True, seed=seed)


def small_design(device):
    """Its first layer doubles in every step, and holds its window."""
    folds = Fold(3, 3, 2, 3, 3, holds=True), Fold(4, 2, 2, across=2), Fold(3)
    return compile_network(small_network(), Plan(device, (Scanner.of(folds),)))


@pytest.mark.parametrize("seeds", [range(0, 12), range(12, 15)], ids=str)
def test_random_windows_and_folds_are_exact_in_answers_and_timing(seeds, monkeypatch):
    # A family that preloads its biases has other accumulators, at other times.
    monkeypatch.setattr(Fabric, "preloads", seeds.start != 12)
    cores = [AxiCore(random_scanner_design(seed)) for seed in seeds]
    for seed, (simulator, image) in zip(seeds, compile_bank(cores), strict=True):
        found = soak(simulator, image, 40, seed)
        assert found["mismatches"] == found["timing faults"] == 0, seed


def test_the_planners_design_is_exact():
    network = random_cnn(3, 60_000)
    assert verify(compile_model(network, "icebreaker"), random_codes(network, 20)).faults == ()


@pytest.mark.parametrize("device", ["up5k", "ecp5-25"])
def test_the_netlist_is_exact(device):
    design = small_design(device)
    assert verify(design, random_codes(design.network, 30), netlist=True).faults == ()


def test_random_reloadable_cores_run_other_weights():
    designs = {seed: random_scanner_design(seed) for seed in range(40, 45)}
    plans = {
        seed: replace(d.plan, reloadable=True)
        for seed, d in designs.items()
        if len(d.plan.stages) == 1
    }
    cores = [AxiCore(compile_network(designs[seed].network, plan)) for seed, plan in plans.items()]
    loaded = 0
    for seed, (simulator, image) in zip(plans, compile_bank(cores), strict=True):
        other = odd_network(seed, weights_seed=1000)
        # Other weights may need more bits, and are then refused.
        with suppress(InputError):
            codes, others = random_codes(other, 30), image[:1] + simulator.design.image_for(other)
            answers = run_samples(simulator, codes, image=others).answers
            assert np.array_equal(answers, evaluate(other, codes)), seed
            loaded += 1
    assert loaded >= 2


@pytest.mark.parametrize("name", ["gtsrb12_w2a3"])
def test_the_corpus_has_no_mismatch_in_verilog(corpus, name):
    case = convolutional_case(corpus, name, 50)
    network = load_model(case.model, **case.options)
    # Designs that fill the chip take longer to compile.
    design = compile_model(network, "ulx3s-25f", max_cells=5000)
    run = run_samples(Simulator.of(AxiCore(design)), encode(network, case.data))
    assert np.array_equal(run.answers[:, 0], case.expected)


def test_a_wrong_weight_is_caught():
    design = small_design("up5k")
    first, *others = design.roms[0]["2.weights"]
    broken = replace(design, roms=(design.roms[0] | {"2.weights": [first ^ 1, *others]},))
    assert verify(broken, random_codes(design.network, 30)).mismatches > 0


def test_a_reloadable_core_takes_other_weights_and_minima_but_no_other_windows():
    design = compile_model(small_network(), cycles=600, reloadable=True)
    other, codes = small_network(1, (1, 0, 0, 1, 1)), random_codes(design.network, 50)
    run = run_samples(Simulator.of(AxiCore(design)), codes, image=design.image_for(other))
    assert np.array_equal(run.answers, evaluate(other, codes))
    assert not np.array_equal(run.answers, evaluate(design.network, codes))

    first, *later = other.layers
    shifted = replace(first.window, rows=replace(first.window.rows, before=0, after=2))
    for changed in (replace(first, window=shifted), replace(first, fill=1)):
        with pytest.raises(InputError, match="a build of its own"):
            design.image_for(replace(other, layers=(changed, *later)))
    # The same padding is another code among these levels.
    lifted = replace(other, encoder=replace(other.encoder, signed=False))
    with pytest.raises(InputError, match="layer 1 differs"):
        design.image_for(lifted)
