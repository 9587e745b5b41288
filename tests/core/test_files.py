"""The files that `generate` writes, in other people's tools and without xnorforge."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bench.designs import random_network
from bench.images import random_scanner_design
from bench.plans import random_design
from tests.programs import icarus, simulators
from xnorforge import compile_model, generate, save
from xnorforge.base.programs import ProgramError, run
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine
from xnorforge.model.native import fingerprint
from xnorforge.model.network import CutEncoder
from xnorforge.tools.cli import main

NETWORK = random_network((40, 12, 5))
SPARSE_SEED = 11
DESIGNS = {
    **{f"random {seed}": random_design(seed, small=True) for seed in (0, 1, 2, 4)},
    "sparse": random_design(SPARSE_SEED, small=True, sparse=True),
    "spram": compile_network(
        NETWORK, Plan("up5k", (Engine(layers=2, simd=8, pe=2, lanes=2, spram=True),))
    ),
    **{f"scanner {seed}": random_scanner_design(seed) for seed in (1, 2, 3)},
}


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    generate(
        compile_network(NETWORK, Plan("up5k", (Engine(layers=2, simd=16, pe=3, lanes=2),))),
        folder,
        name="net",
    )
    return folder


@pytest.mark.parametrize(
    ("case", "width"), list(zip(DESIGNS, (8, None, 16) * 2 + (None,) * 3, strict=True))
)
def test_lint_is_silent_with_no_waiver_and_the_testbench_passes(case, width, tmp_path):
    generate(DESIGNS[case], tmp_path, name="net", width=width)
    assert "%" not in run(["verilator", "--lint-only", "net.v"], tmp_path, simulators())
    assert "lint_off" not in (tmp_path / "net.v").read_text()
    for language in ([], ["-g2012"]):
        assert "PASS: 32 samples" in icarus(tmp_path, *language, "net_tb.v", "net.v")


def test_the_testbench_is_silent_in_lint_too(generated):
    command = ["verilator", "--lint-only", "--timing", "net_tb.v", "net.v"]
    assert "%" not in run(command, generated, simulators())


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("net_tb_answers.hex", lambda text: text[:-2] + "f\n"),
        ("net_tb_answers.hex", lambda text: ""),
        ("net_tb_inputs.hex", lambda text: ""),
        ("net.v", lambda text: text.replace("~ aresetn", "1'h1")),
    ],
)
def test_the_testbench_fails_when_it_should(file, damage, generated, tmp_path):
    shutil.copytree(generated, tmp_path, dirs_exist_ok=True)
    (tmp_path / file).write_text(damage((tmp_path / file).read_text()))
    with pytest.raises(ProgramError, match="FAIL"):
        icarus(tmp_path, "net_tb.v", "net.v")


def test_two_cores_live_in_one_design(generated, tmp_path):
    generate(DESIGNS["random 4"], tmp_path, name="other")
    for file in generated.glob("net*"):
        shutil.copy(file, tmp_path)
    # The first to finish would end the other's run.
    (tmp_path / "both.v").write_text(
        "".join((tmp_path / f"{name}_tb.v").read_text() for name in ("net", "other")).replace(
            "$finish;", ""
        )
        + "module stop; initial #40000 $finish; endmodule"
    )
    assert icarus(tmp_path, "both.v", "net.v", "other.v").count("PASS") == 2


@pytest.mark.parametrize(("flags", "file"), [([], "net.v"), (["--flag=ice40"], "net_ice40.v")])
def test_a_fusesoc_flag_picks_the_familys_file(flags, file, generated, tmp_path):
    (tmp_path / "user.core").write_text(
        'CAPI=2:\nname: "::user:0"\nfilesets: {rtl: {depend: ["::net"]}}\n'
        "targets: {default: {filesets: [rtl], toplevel: net,\n"
        "  flow: sim, flow_options: {tool: icarus}}}"
    )
    roots = ["--cores-root", generated, "--cores-root", "."]
    run(["fusesoc", *roots, "run", "--setup", *flags, "user"], tmp_path, simulators())
    assert [path.name for path in tmp_path.glob("build/**/*.v")] == [file]


def test_the_header_gives_the_ports_timing_and_hash(generated):
    header = (generated / "net.v").read_text().partition("\nmodule ")[0]
    report = json.loads((generated / "report.json").read_text())
    assert fingerprint(NETWORK).hex() in header
    assert "3 x 16 bits, with TLAST" in header
    assert f"{report['cycles_per_inference']:<15}for each inference" in header
    assert f"{report['latency_cycles']:<15}from a lone sample" in header


def test_class_names_go_to_json_and_c_and_never_into_verilog(tmp_path):
    names = ("*/ `define planted", "a\nplanted", "{{ planted }}", "é", "e")
    cuts = np.array([[np.inf]] + [[0.5]] * 39)
    network = replace(NETWORK, head=replace(NETWORK.head, names=names), encoder=CutEncoder(cuts))
    generate(compile_model(network, cycles=100), tmp_path)
    holders = [path.name for path in tmp_path.iterdir() if "planted" in path.read_text()]
    assert set(holders) == {"encoding.json", "xnorforge_core_model.h", "xnorforge_core_model.c"}
    encoding = json.loads((tmp_path / "encoding.json").read_text(), parse_constant=pytest.fail)
    assert tuple(encoding["head"]["names"]) == names
    assert encoding["encoder"]["cuts"][1] == [0.5]


def test_streams_too_narrow_for_the_cycles_are_refused(tmp_path, capsys):
    save(NETWORK, tmp_path / "model.npz")
    options = ["--cycles", "2", "--width", "8", "-o", str(tmp_path / "out")]
    assert main(["generate", str(tmp_path / "model.npz"), *options]) == 1
    assert "take 5 clocks an inference, more than --cycles 2" in capsys.readouterr().err
    assert not Path(tmp_path / "out").exists()
