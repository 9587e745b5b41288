"""What is really shipped: each test starts from the packed bitstream of a build."""

import json
import re

import numpy as np
import pytest

from bench.designs import random_codes
from xnorforge.base.errors import ToolError
from xnorforge.base.programs import run, yowasp
from xnorforge.boards.flow.routing import DESIGN, place_and_route
from xnorforge.boards.flow.shell import pin_constraints, shell_rtlil
from xnorforge.boards.flow.synthesis import synthesize
from xnorforge.boards.host.accelerator import Accelerator
from xnorforge.boards.system import board_system
from xnorforge.boards.transports.uart import Uart
from xnorforge.model.golden import predict
from xnorforge.sim.netlist import cell_models
from xnorforge.sim.virtual import uart
from xnorforge.sim.virtual.board import PATIENCE_SECONDS, VirtualBoard, compile_board

# The simulator's clock stands for the PLL's output. Its reset and baud_step lead nowhere.
BOARD = """
module board(input clk, input rst, input rx, output tx, input [15:0] baud_step);
  chip chip(.rx(rx), .tx(tx));
endmodule

module pll #(
  parameter FEEDBACK_PATH = 0, DELAY_ADJUSTMENT_MODE_FEEDBACK = 0, PLLOUT_SELECT = 0,
  DELAY_ADJUSTMENT_MODE_RELATIVE = 0, SHIFTREG_DIV_MODE = 0, FDA_FEEDBACK = 0, FDA_RELATIVE = 0,
  DIVR = 0, DIVF = 0, DIVQ = 0, FILTER_RANGE = 0, ENABLE_ICEGATE = 0, TEST_MODE = 0
) (
  input PACKAGEPIN, EXTFEEDBACK, BYPASS, RESETB, LATCHINPUTVALUE, SDI, SCLK,
  input [7:0] DYNAMICDELAY, output PLLOUTCORE, PLLOUTGLOBAL, LOCK, SDO
);
  reg [6:0] age = 0;
  always @(posedge board.clk) if (RESETB && !BYPASS && !LOCK) age <= age + 1;
  assign PLLOUTGLOBAL = board.clk, LOCK = age[6];
endmodule
"""
START_UP = b"\xff" * 200  # the line carries these while the board comes out of reset


def baud_luts(build):
    """The x, y and name of the cell that nextpnr gave to each bit of the baud step."""
    board = build.board
    top = shell_rtlil(board_system(build.deployment.recompiled(), board.chip.family), board)
    netlist = synthesize({"top.il": top}, board.device)
    routed = place_and_route(netlist, board.chip, build.facts["seed"], pin_constraints(board))
    cells = json.loads(routed.read(DESIGN))["modules"]["top"]["cells"].values()
    return {
        int(marks["setting_bit"], 2): re.fullmatch(
            r"X(\d+)/Y(\d+)/(.*)", marks["NEXTPNR_BEL"]
        ).groups()
        for marks in (cell["attributes"] for cell in cells)
        if "setting_bit" in marks
    }


@pytest.fixture(scope="module")
def unpacked_ice40(built, tmp_path_factory):
    build, folder = built("icebreaker"), tmp_path_factory.mktemp("unpacked")
    run(["iceunpack", build.bitstream, "chip.asc"], folder)
    (folder / "pins.pcf").write_text("set_io rx 6\nset_io tx 9\n")
    return build, run(["icebox_vlog", "-s", "-d", "sg48", "-p", "pins.pcf", "chip.asc"], folder)


def answers_through_the_pins(build, chip, data, bridge_error=0):
    # icebox_vlog declares the ports again as wires, which only the older form of header allows.
    chip = re.sub(r"module chip \(.*\);", "module chip(rx, tx); input rx; output tx;", chip)
    chip = chip.replace("SB_PLL40_PAD", "pll")
    program = compile_board(
        {**cell_models("ice40"), "chip.v": chip, "board.v": BOARD}, "board", uart.BRIDGE.header
    )
    board = VirtualBoard(program, uart.arguments(build.clock_hz, build.baud, bridge_error))
    board.transfer(START_UP)
    patience = 0.1 if bridge_error else PATIENCE_SECONDS
    with uart.open_line(board, build.baud, patience) as line:
        accelerator = Accelerator(build.deployment, build.clock_hz, line)
        return accelerator.predict(data), accelerator.faults


def test_an_ice40_bitstream_answers_through_its_uart_pins(unpacked_ice40):
    build, chip = unpacked_ice40
    data = random_codes(build.network, 60)
    answers, faults = answers_through_the_pins(build, chip, data)
    assert np.array_equal(answers, predict(build.network, data))
    assert len(set(answers)) > 1
    assert faults == 0
    with pytest.raises(ToolError, match="failed"):
        answers_through_the_pins(build, chip, data, bridge_error=0.15)


def test_icetime_passes_an_ice40_bitstream_at_its_clock(built, tmp_path):
    build = built("icebreaker")
    run(["iceunpack", build.bitstream, "chip.asc"], tmp_path)
    icetime = ["icetime", "-d", "up5k", "-P", "sg48", "-i", "chip.asc", "-c"]
    assert "PASSED" in run([*icetime, str(build.facts["clock_mhz"])], tmp_path)
    with pytest.raises(ToolError, match="FAILED"):
        run([*icetime, str(1.1 * build.facts["clock_mhz"])], tmp_path)


def test_an_ice40_bitstream_has_the_reported_clock_and_baud_rate(unpacked_ice40):
    build, chip = unpacked_ice40
    pll = {name: int(bits, 2) for name, bits in re.findall(r"\.(\w+)\(\d'b([01]+)\)", chip)}
    mhz = 12 * (pll["DIVF"] + 1) / (pll["DIVR"] + 1) / 2 ** pll["DIVQ"]
    assert mhz == build.facts["clock_mhz"] <= build.facts["fmax_mhz"]
    assert pll["FILTER_RANGE"] == 1
    assert "SB_PLL40_PAD" in chip
    step = 0
    for bit, (x, y, cell) in baud_luts(build).items():
        step |= int(re.search(rf"LUT +{x} +{y} +{cell[2:]} \*/ 1'b(.);", chip)[1]) << bit
    assert step == Uart().settings(mhz * 1e6, build.facts["baud"])


@pytest.fixture(scope="module")
def unpacked_ecp5(built):
    build = built("ulx3s-25f")
    run([yowasp("ecpunpack"), build.bitstream.name, "chip.txt"], build.folder)
    return build, (build.folder / "chip.txt").read_text()


def test_an_ecp5_bitstream_has_the_reported_clock_and_baud_rate(unpacked_ecp5):
    build, text = unpacked_ecp5
    # The text leaves out words that have their default: 0 for a divider, all ones for a LUT.
    words = dict(re.findall(r"word: (CLK\w+)_DIV ([01]+)", text))
    i, fb, op, os = (int(words.get(f"CLK{name}", "0"), 2) + 1 for name in ("I", "FB", "OP", "OS"))
    mhz = 25 / i * fb * op / os
    assert mhz == pytest.approx(build.facts["clock_mhz"], rel=1e-12)
    assert mhz <= build.facts["fmax_mhz"]
    tiles = dict(re.findall(r"\.tile (\w+):PLC2\n((?:.+\n)*)", text))
    step = 0
    for bit, (x, y, cell) in baud_luts(build).items():
        table = re.search(rf"{cell}.INIT ([01]+)", tiles[f"R{y}C{x}"])
        assert not table or table[1] == "0" * 16
        step |= (not table) << bit
    assert step == Uart().settings(mhz * 1e6, build.facts["baud"])


def test_an_ecp5_bitstream_keeps_its_block_rams_within_their_limit(unpacked_ecp5):
    build, text = unpacked_ecp5
    assert "MODE DP16KD" in text or "MODE PDPW16KD" in text
    assert not re.search("READBEFOREWRITE|WRITETHROUGH", text)
    assert build.facts["clock_mhz"] <= 0.97 * 212 < build.facts["fmax_mhz"]


def test_an_ecp5_bitstream_ties_the_spare_inputs_of_its_block_rams(unpacked_ecp5):
    """nextpnr forgets these in a design that it has written and read again."""
    build, text = unpacked_ecp5
    assert build.facts["brams"] > 0
    assert len(re.findall(r"CIB\.J[ABCD]\dMUX 0", text)) >= 18 * build.facts["brams"]
