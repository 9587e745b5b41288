"""The generated Verilog, under the commands that a user would give Yosys and nextpnr."""

import json

import pytest

from bench.designs import random_network
from bench.images import random_scanner_design
from bench.plans import random_design
from bench.stock import stock_clock, stock_netlist, stock_size
from tests.stock.netlists import TOP, run_testbench
from xnorforge import BOARDS, AxiCore, compile_model, generate
from xnorforge.base.programs import ProgramError
from xnorforge.boards.flow.toolchain import run_tool
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.export.files import core_verilog
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine
from xnorforge.hw import fabric

# Its weights and its biases each fill a part of a block RAM.
PARTLY_FILLED = compile_network(
    random_network((70, 30, 5)), Plan("up5k", (Engine(layers=2, simd=8, pe=3, lanes=2, head_pe=1),))
)
DESIGNS = {
    "partly filled": PARTLY_FILLED,
    "for any chip": compile_model(random_network((45, 14, 3)), cycles=80),
    "spram": compile_network(
        random_network((20, 6, 3)), Plan("up5k", (Engine(layers=2, simd=8, pe=2, spram=True),))
    ),
    **{f"random {seed}": random_design(seed, small=True) for seed in (3, 7)},
    "scanner": random_scanner_design(10),
}
XILINX = ("for any chip",)  # its synthesis is the slowest by far
SLOWEST = ("scanner", "ecp5"), ("random 3", "ecp5"), ("random 7", "ecp5")


@pytest.mark.parametrize(
    ("case", "family"),
    [
        (case, family)
        for case in DESIGNS
        for family in ("ice40", "ecp5")
        if (case, family) not in SLOWEST
    ]
    + [(case, "xilinx") for case in XILINX],
)
def test_the_portable_file_is_right_in_any_family(case, family, tmp_path):
    generate(DESIGNS[case], tmp_path, name=TOP, width=16 if case == "random 3" else None)
    printed, kinds = run_testbench(tmp_path, f"{TOP}.v", family)
    assert "PASS: 32 samples" in printed
    assert any(kind.startswith(("SB_RAM", "DP16KD", "RAMB")) for kind in kinds)


def test_a_rom_that_does_not_fill_its_rows_is_caught(tmp_path, monkeypatch):
    monkeypatch.setattr(fabric, "ROW_BITS", 1)
    generate(PARTLY_FILLED, tmp_path, name=TOP)
    with pytest.raises(ProgramError, match="FAIL"):
        run_testbench(tmp_path, f"{TOP}.v", "ice40")


@pytest.mark.parametrize("case", ["partly filled", "spram", "random 7"])
def test_the_familys_file_is_right(case, tmp_path):
    report = generate(DESIGNS[case], tmp_path, name=TOP)
    family = DESIGNS[case].outline.device.family
    printed, kinds = run_testbench(tmp_path, report["board_verilog"], family)
    assert "PASS: 32 samples" in printed
    assert ("SB_SPRAM256KA" in kinds) == (case == "spram")


def test_gowin_synthesises_the_portable_file(tmp_path):
    generate(DESIGNS["for any chip"], tmp_path, name=TOP)
    log = run_tool("yosys", ["-p", f"synth_gowin -top {TOP}", f"{TOP}.v"], tmp_path)
    assert "Found and reported 0 problems" in log


@pytest.mark.parametrize(("board", "width"), [("icebreaker", 8), ("ulx3s-25f", None)])
def test_the_familys_file_keeps_its_bounds_and_routes(board, width, tmp_path):
    network, chip = random_network((300, 40, 30, 8)), BOARDS[board].chip
    design = compile_model(network, board, max_cells=1200, max_brams=12, width=width)
    report = generate(design, tmp_path, name="net", width=width)
    verilog = (tmp_path / f"net_{chip.family}.v").read_text()
    netlist = stock_netlist({"core.v": verilog}, chip.family, "net")
    cells, brams = stock_size(netlist, chip)
    assert 600 < cells <= 1200
    assert report["board_cells"] == pytest.approx(cells, rel=0.1)
    assert brams <= report["board_brams"] <= 12
    assert "READBEFOREWRITE" not in json.dumps(
        json.loads(netlist.path.read_text())["modules"]["net"]
    )
    assert stock_clock(AxiCore(design, "net", width), verilog, chip) > 30


def test_a_plan_for_any_chip_may_take_a_familys_cells():
    verilog = core_verilog(AxiCore(DESIGNS["for any chip"], TOP), "ice40")
    assert "SB_CARRY" in verilog
    assert stock_size(stock_netlist({"core.v": verilog}, "ice40", TOP), BOARDS["icebreaker"].chip)[
        1
    ]
