"""The generated core as docs/core.md describes it. The packets are made here, by plain numpy."""

import json
from pathlib import Path

import numpy as np
import pytest
from cocotb_tools.runner import get_runner

from bench.designs import random_codes, random_network
from tests.programs import simulators
from xnorforge import AxiCore, InputError, compile_model, generate
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine, Unrolled
from xnorforge.model.golden import evaluate

CASES = {
    "own width": (
        random_network((43, 9, 5)),
        Plan("up5k", (Engine(layers=2, simd=16, pe=3, lanes=2),)),
        None,
    ),
    "narrow, many bits out": (random_network((43, 20), "bits"), Plan("up5k", (Unrolled(),)), 8),
    "wide, signed planes and values, loaded": (
        random_network((37, 6, 3), "values", bits=3, signed=True),
        Plan("ecp5-25", (Engine(layers=2, simd=8, pe=2, lanes=2),), reloadable=True),
        24,
    ),
}


def packet_of(codes, ports):
    """The shortest packet that holds a sample."""
    levels, padding = codes - ports["lowest"], -len(codes) % ports["input_width"]
    planes = [np.pad(levels >> n & 1, (0, padding)) for n in reversed(range(ports["planes"]))]
    bits = np.concatenate(planes)
    return np.packbits(bits[: len(bits) - padding], bitorder="little").tobytes()


def answer_of(fields, ports):
    width = ports["field_width"]
    word = sum(int(field) % 2**width << width * n for n, field in enumerate(fields))
    return word.to_bytes(ports["output_beats"] * ports["output_width"] // 8, "little").hex()


@pytest.mark.parametrize("case", CASES)
def test_good_and_bad_packets_under_cocotbext_axi(case, tmp_path, monkeypatch):
    network, plan, width = CASES[case]
    design = compile_network(network, plan)
    report = generate(design, tmp_path, name="net", width=width)
    ports, codes = report["ports"], random_codes(network, 12)
    packets = [packet_of(sample, ports) for sample in codes]
    packets[1], packets[2] = packets[1][:-1], packets[2][:1]
    packets[5] += bytes(ports["input_width"] // 8)
    packets[6] *= 3
    packets[9] += b"\xff" * (-len(packets[9]) % (ports["input_width"] // 8))  # padding is allowed
    given = {"packets": [p.hex() for p in packets], "image": (design.image or b"").hex()}
    (tmp_path / "packets.json").write_text(json.dumps(given))

    # Icarus has X, so this also shows that no undefined bit reaches a port.
    monkeypatch.setenv("PATH", simulators()["PATH"])
    monkeypatch.syspath_prepend(Path(__file__).parent)
    runner = get_runner("icarus")
    runner.build(sources=[report["verilog"]], hdl_toplevel="net", build_dir=tmp_path)
    runner.test("axi_bench", "net", build_dir=tmp_path)

    wanted = [answer_of(fields, ports) for fields in evaluate(network, codes)]
    assert len(set(wanted)) > 2
    rounds = json.loads((tmp_path / "answers.json").read_text())
    assert len(rounds) == 4
    for received in rounds:
        answers, verdicts = zip(*received, strict=True)
        assert verdicts == (0, 1, 1, 0, 0, 2, 2, 0, 0, 0, 0, 0)
        assert [answers[0], *answers[3:]] == [wanted[0], *wanted[3:]]


@pytest.mark.parametrize("widths", [(784, 64, 64, 64, 10), (67, 9, 3), (21, 4)])
@pytest.mark.parametrize("cycles", [1, 9, 200])
def test_the_wrapper_costs_no_clock_at_the_designs_own_width(widths, cycles):
    design = compile_model(random_network(widths), cycles=cycles)
    core = AxiCore(design)
    assert core.cycles_per_inference == design.cycles_per_inference
    assert core.latency_cycles == design.latency_cycles


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"name": "../up"}, "cannot be a Verilog module's"),
        ({"name": "a\n"}, "cannot be a Verilog module's"),
        ({"name": "naïve"}, "cannot be a Verilog module's"),
        ({"name": "aclk"}, "kept for a port"),
        ({"name": "class"}, "is a Verilog keyword"),
        ({"width": 12}, "multiple of 8"),
        ({"width": 0}, "multiple of 8"),
    ],
)
def test_a_bad_name_or_width_is_refused_and_writes_nothing(options, complaint, tmp_path):
    with pytest.raises(InputError, match=complaint):
        generate(compile_model(random_network((4, 2)), cycles=1), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
