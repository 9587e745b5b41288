import random
from dataclasses import replace

import numpy as np
import pytest

from bench.bank import compile_bank
from bench.designs import random_network
from bench.images import random_scanner_design
from bench.plans import random_design
from bench.raw_inputs import raw_widths, with_raw_inputs
from bench.soak import soak
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.graders import Clamp, LookUp, Search
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine
from xnorforge.model.network import CutEncoder
from xnorforge.model.raw_format import RawOptions
from xnorforge.sim.verify import verify

CUTS = np.sort(np.random.default_rng(0).normal(size=(3, 4)))
SENSOR = compile_network(
    replace(random_network((12, 3), "values"), encoder=CutEncoder(CUTS)),
    Plan("up5k", (Engine(simd=6, pe=3, head_pe=3, lanes=2),), raw_inputs=RawOptions()),
)


def with_a_cut_off_by_one(design):
    first, *rest = design.roms[0]["grader0_cuts0"]
    return replace(design, roms=(design.roms[0] | {"grader0_cuts0": [first + 1, *rest]},))


@pytest.fixture(scope="module")
def bank():
    twins = [with_raw_inputs(random_design(seed, small=True), seed) for seed in (1, 6, 10, 16)]
    twins.append(with_raw_inputs(random_scanner_design(9), 9))
    draw = random.Random(0)
    cores = [AxiCore(twin, width=draw.choice(raw_widths(twin))) for twin in twins]
    return compile_bank([*cores, AxiCore(with_a_cut_off_by_one(SENSOR))])


def test_random_encoders_are_exact_in_answers_and_timing(bank):
    kinds = set()
    for seed, (simulator, image) in enumerate(bank[:-1]):
        found = soak(simulator, image, 300, seed)
        assert (found["mismatches"], found["timing faults"]) == (0, 0), simulator.design
        kinds.add(type(simulator.design.outline.encoder.graders.gradings[0]))
    assert kinds == {Clamp, LookUp, Search}


def test_made_up_inputs_find_a_cut_that_is_off_by_one(bank):
    assert soak(*bank[-1], samples=300, seed=0)["mismatches"] > 0


def test_signed_thermometers_survive_gaps_stalls_resets_and_bad_packets():
    assert verify(SENSOR).faults == ()
