"""What `generate --bus wishbone` writes. tests/c/test_wishbone.py drives the registers."""

import json
import shutil
from functools import cache
from pathlib import Path

import pytest

from bench.designs import random_codes, random_network
from bench.images import Conv, image_network, square
from tests.core.test_files import DESIGNS
from tests.programs import icarus, simulators
from tests.stock.netlists import TOP, run_testbench
from xnorforge import InputError, compile_model, generate, save, verify
from xnorforge.base.programs import ProgramError, run
from xnorforge.compiler.export.files import write_core
from xnorforge.compiler.export.stock_cost import REGISTER_CELLS, stock_estimate
from xnorforge.compiler.export.wishbone import WishboneCore
from xnorforge.model.windows import Image
from xnorforge.sim import registers
from xnorforge.tools.cli import main

NETWORK = random_network((70, 12, 5))
VERILOG, TESTBENCH = f"{TOP}.v", f"{TOP}_tb.v"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    """Gives a folder with the core of a case, which is written once."""

    @cache
    def folder_of(case):
        folder = tmp_path_factory.mktemp("generated")
        write_core(WishboneCore(DESIGNS[case], TOP), folder)
        return folder

    return folder_of


@pytest.mark.parametrize("case", ["random 1", "spram"])
def test_lint_is_silent_and_the_testbench_passes(case, generated, tmp_path):
    shutil.copytree(generated(case), tmp_path, dirs_exist_ok=True)
    lint = ["verilator", "--lint-only", "--timing", TESTBENCH, VERILOG]
    assert "%" not in run(lint, tmp_path, simulators())
    assert "PASS: 32 samples" in icarus(tmp_path, TESTBENCH, VERILOG)


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("assign wb_ack_o =", "assign wb_ack_o = 0 &", "hangs the bus"),
        ("assign irq =", "assign irq = 0 &", "with the interrupt at 0"),
        ("(wb_adr_i)", "(wb_adr_i ^ 3'd1)", "register 0 is"),
    ],
)
def test_the_testbench_fails_when_it_should(right, wrong, complaint, generated, tmp_path):
    shutil.copytree(generated("spram"), tmp_path, dirs_exist_ok=True)
    (tmp_path / VERILOG).write_text((tmp_path / VERILOG).read_text().replace(right, wrong))
    with pytest.raises(ProgramError, match=complaint):
        icarus(tmp_path, TESTBENCH, VERILOG)


def test_the_familys_file_is_right(generated, tmp_path):
    shutil.copytree(generated("spram"), tmp_path, dirs_exist_ok=True)
    assert "PASS: 32 samples" in run_testbench(tmp_path, f"{TOP}_ice40.v", "ice40")[0]


def test_the_check_of_the_registers_catches_a_wrong_answer(monkeypatch):
    design = DESIGNS["spram"]
    core, codes = WishboneCore(design), random_codes(design.network, 100)
    checks = verify(design, codes, bus="wishbone").checks
    assert checks == {"answers": [], "timing": [], "handshakes": [], "registers": []}
    monkeypatch.setattr(type(design), "evaluate", lambda design, codes: 0)
    assert "wrong through the registers" in registers.check_registers(core, codes)[0]


def test_the_planner_leaves_room_for_the_registers(tmp_path):
    network = random_network((300, 40, 30, 8))
    for cells in (900, 1000, 1100):
        design = compile_model(network, "icebreaker", max_cells=cells, bus="wishbone")
        streams = stock_estimate(design.outline, WishboneCore(design).shape)
        assert streams.luts + REGISTER_CELLS <= 0.9 * cells
    report = generate(design, tmp_path, bus="wishbone")
    assert report["board_cells"] == streams.luts + REGISTER_CELLS
    with pytest.raises(InputError, match="must be one of axis, wishbone"):
        generate(design, tmp_path, bus="apb")


def test_the_command_reports_the_bus_and_the_c(tmp_path, capsys):
    save(NETWORK, tmp_path / "model.npz")
    options = ["--board", "icebreaker", "--goal", "area", "-o", str(tmp_path / "out"), "--json"]
    assert main(["generate", str(tmp_path / "model.npz"), "--bus", "wishbone", *options]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["bus"], report["bus_cycles_per_inference"]) == ("wishbone", 8)
    assert f"Reads 0x{report['identity']:08X}" in Path(report["verilog"]).read_text()
    assert sorted(map(Path, report["c_sources"])) == sorted(tmp_path.glob("out/*.[ch]"))


@pytest.mark.parametrize(
    ("network", "options", "status", "complaint"),
    [
        (NETWORK, "generate --cycles 50 --width 16", 2, "--width is 16, but --bus wishbone"),
        (NETWORK, "generate --cycles 7", 1, "takes 8 clocks to carry"),
        (NETWORK, "generate --cycles 50 --name irq", 2, "kept for a port"),
        (NETWORK, "verify --board icebreaker --netlist", 2, "has no --bus"),
        (
            image_network(Image(3, 3, 5), [Conv(2, square(2))], 3, bits=8),
            "generate --cycles 900",
            2,
            "a pixel has 40 bits",
        ),
    ],
)
def test_what_makes_no_sense_is_refused(network, options, status, complaint, tmp_path, capsys):
    save(network, tmp_path / "model.npz")
    verb, *rest = options.split()
    rest += ["-o", str(tmp_path / "out")] if verb == "generate" else []
    assert main([verb, str(tmp_path / "model.npz"), "--bus", "wishbone", *rest]) == status
    assert complaint in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
