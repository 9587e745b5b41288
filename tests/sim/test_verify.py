import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from bench.designs import random_codes, random_network
from bench.plans import random_design
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.export.files import core_verilog
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine, Unrolled
from xnorforge.hw import queue
from xnorforge.model import native
from xnorforge.model.network import Layer
from xnorforge.sim.simulator import Simulator
from xnorforge.sim.stimulus import make_codes
from xnorforge.sim.verify import check, verify
from xnorforge.tools.cli import main
from xnorforge.tools.options import core as core_options

SMALL = random_network((40, 12, 5))
SMALL_PLAN = Plan("up5k", (Engine(layers=2, simd=16, pe=3, lanes=2),))


@pytest.mark.parametrize("seed", range(5))
def test_random_shapes_and_foldings_are_exact_in_answers_and_timing(seed):
    width = (None, 8, 24, 16, 64)[seed]
    assert verify(random_design(seed), width=width).faults == ()


@pytest.mark.parametrize(
    "plan", [replace(SMALL_PLAN, reloadable=True), Plan("ecp5-25", (Unrolled(layers=2),))], ids=str
)
def test_neurons_that_are_always_on_or_off(plan):
    """Pruning leaves an engine none of them, unless it is reloadable."""
    (layer,) = SMALL.layers
    thresholds = layer.thresholds.copy()
    thresholds[:6, 0] = (-(10**15), -41, -40, 39, 40, 10**15)
    network = replace(SMALL, layers=(Layer(layer.weights, thresholds),))
    codes = np.concatenate([layer.weights > 0, layer.weights < 0, make_codes(network)])
    assert verify(compile_network(network, plan), codes).faults == ()


def test_one_lane_that_waits_for_its_input_keeps_its_predicted_rate():
    design = compile_network(random_network((200, 1), "bits"), Plan("up5k", (Engine(simd=8),)))
    assert verify(design).faults == ()


@pytest.mark.parametrize("bits", [None, 4])
def test_made_inputs_lie_on_both_sides_of_every_threshold(bits):
    network = random_network((200, 30, 3), bits=bits, signed=True)
    codes, (layer,) = make_codes(network)[-1920:], network.layers
    margins = (codes if bits else 2 * codes - 1) @ layer.weights.T.astype(int) - layer.thresholds.T
    step = 1 if bits else 2
    assert ((margins > 0) & (margins <= step)).sum(axis=0).min() >= 32
    assert ((margins <= 0) & (margins > -step)).sum(axis=0).min() >= 32


def test_a_wrong_rom_bit_is_named_and_fails_the_command(tmp_path, capsys, monkeypatch):
    def with_one_bit_wrong(network, plan):
        design = compile_network(network, SMALL_PLAN)
        design.roms[0]["weights"][1] ^= 1 << 5
        return design

    monkeypatch.setattr(core_options, "compile_network", with_one_bit_wrong)
    native.save(SMALL, tmp_path / "model.npz")
    options = ["--cycles", "50", "--junit", str(tmp_path / "junit.xml"), "--json"]
    assert main(["verify", str(tmp_path / "model.npz"), *options]) == 1
    facts = json.loads(capsys.readouterr().out)
    assert facts["mismatches"] > 0
    assert facts["faults"][0].startswith("first mismatch: sample ")
    failure = ElementTree.parse(tmp_path / "junit.xml").find(".//testcase[@name='answers']/failure")
    assert failure.get("message") == facts["faults"][0]
    assert "with one sample, 1 of 1 answers were wrong" in facts["faults"]


def test_timing_that_is_off_by_one_clock_is_a_fault():
    design = compile_network(SMALL, SMALL_PLAN)
    simulator = Simulator.of(AxiCore(design))
    for field, complaint in (("cycles_per_inference", "took"), ("latency_cycles", "latency")):
        outline = replace(design.outline, **{field: getattr(design.outline, field) + 1})
        boastful = replace(simulator, core=AxiCore(replace(design, outline=outline)))
        (fault,) = check(boastful, random_codes(SMALL, 3)).faults
        assert complaint in fault


def test_a_queue_that_overflows_is_caught_only_under_stalls(monkeypatch):
    monkeypatch.setattr(queue, "CREDIT_LATENCY", -4)
    monkeypatch.setattr(queue, "signed", lambda width, signed=queue.signed: signed(width + 2))
    result = verify(compile_network(SMALL, SMALL_PLAN))
    assert result.mismatches == 0
    assert any("with the output blocked" in fault for fault in result.faults)


def test_a_core_that_ignores_reset_is_caught():
    core = AxiCore(compile_network(SMALL, SMALL_PLAN))
    deaf = core_verilog(core).replace("~ aresetn", "1'h0")
    result = check(Simulator.compile({"core.v": deaf}, core.name, core))
    assert result.mismatches == 0
    assert not result.passed


def test_tfc_on_all_of_mnist(corpus, capsys):
    model, target = "tfc/TFC_1W1A.onnx", "--board=icebreaker"
    data = ["--data", str(corpus / "mnist/t10k-images-idx3-ubyte.gz"), "--input-scale", "1/255"]
    assert main(["verify", str(corpus / model), target, *data, "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["samples"], facts["mismatches"]) == (10_000, 0)
