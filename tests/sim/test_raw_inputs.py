import json
import random
from contextlib import closing
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from bench.bank import compile_bank
from bench.designs import random_codes, random_network
from bench.images import random_scanner_design
from bench.plans import random_design
from bench.raw_inputs import raw_widths, with_raw_inputs
from bench.soak import soak
from tests.link.bench import BAUD, CLOCK_HZ, DirectLine
from tests.programs import icarus, simulators
from xnorforge import generate, predict
from xnorforge.base.programs import run
from xnorforge.boards.deployment import Deployment
from xnorforge.boards.host.accelerator import Accelerator
from xnorforge.boards.manifest import VERILOG, VERILOG_TOP
from xnorforge.boards.system import board_system
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.export.verilog import to_verilog
from xnorforge.compiler.graders import Clamp, LookUp, Search
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine
from xnorforge.hw.link.uart import BITS_PER_BYTE
from xnorforge.model.network import CutEncoder
from xnorforge.model.raw_format import RawOptions
from xnorforge.sim.verify import verify
from xnorforge.sim.virtual import uart
from xnorforge.sim.virtual.board import VirtualBoard, compile_board

# Among them: planes, thermometers, rounds, falling levels, and engines that hold the encoder up.
SEEDS = (6, 7, 10, 17, 111)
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
    twins = [with_raw_inputs(random_design(seed, small=True), seed) for seed in SEEDS]
    twins.append(with_raw_inputs(random_scanner_design(14), 14))
    draw = random.Random(0)
    cores = [AxiCore(twin, width=draw.choice(raw_widths(twin))) for twin in twins]
    return compile_bank([*cores, AxiCore(with_a_cut_off_by_one(SENSOR))])


def test_random_encoders_are_exact_in_answers_and_timing(bank):
    kinds = set()
    for seed, (simulator, image) in enumerate(bank[:-1]):
        design, found = simulator.design, soak(simulator, image, 300, seed)
        answers = design.evaluate(design.feed.examples(random_codes(design.network, 300, seed)))
        assert len(np.unique(answers, axis=0)) > 2, "so few answers would hide faults"
        assert (found["mismatches"], found["timing faults"]) == (0, 0), design
        kinds.add(type(design.outline.encoder.graders.gradings[0]))
    assert kinds == {Clamp, LookUp, Search}


def test_made_up_inputs_find_a_cut_that_is_off_by_one(bank):
    assert soak(*bank[-1], samples=300, seed=0)["mismatches"] > 0


def test_signed_thermometers_survive_gaps_stalls_resets_and_bad_packets():
    assert verify(SENSOR).faults == ()


def test_the_files_say_what_the_integers_are_and_the_testbench_passes(tmp_path):
    generate(SENSOR, tmp_path, name="net")
    format = json.loads((tmp_path / "encoding.json").read_text())["raw_inputs"]
    assert (format["bits"], format["signed"], format["origins"]) == (16, True, [0, 0, 0])
    assert f"feature 3: n = value * {format['scales'][2]:g}\n" in (tmp_path / "net.v").read_text()
    assert "%" not in run(["verilator", "--lint-only", "net.v"], tmp_path, simulators())
    assert "PASS" in icarus(tmp_path, "net_tb.v", "net.v")


def test_a_board_equals_predict_beside_the_cuts_with_any_weights_and_scale():
    own, other = (
        replace(random_network((12, 3), "values", seed=seed), encoder=CutEncoder(CUTS))
        for seed in (0, 1)
    )
    design = compile_network(own, replace(SENSOR.plan, reloadable=True))
    built = Deployment.from_dict(Deployment.of(design).to_dict(), own, design.image)
    data = np.concatenate([CUTS.T, np.nextafter(CUTS.T, 9), np.nextafter(CUTS.T, -9)])

    verilog = to_verilog(board_system(design), VERILOG_TOP)
    program = compile_board({VERILOG: verilog}, VERILOG_TOP, uart.BRIDGE.header)
    with closing(VirtualBoard(program, uart.arguments(CLOCK_HZ, BAUD))) as board:
        line = DirectLine(board, BAUD / BITS_PER_BYTE)
        halved = replace(own, input_scale=Fraction(1, 2))
        host = Accelerator(replace(built, network=halved), CLOCK_HZ, line)
        np.testing.assert_array_equal(host.predict(2 * data), predict(own, data))

        host = Accelerator(built, CLOCK_HZ, line)
        host.load(other)
        np.testing.assert_array_equal(host.predict(data), predict(other, data))
        assert host.self_test().passed
        assert host.faults == 0
