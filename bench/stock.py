"""The Verilog that `generate` writes, through stock Yosys and nextpnr as a user would take it."""

import json
import tempfile
import time
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from bench.pool import side_by_side
from xnorforge.base.cache import cached
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.catalog.chip import Chip
from xnorforge.boards.flow.families import FLOW_FAMILIES
from xnorforge.boards.flow.packing import USAGE
from xnorforge.boards.flow.synthesis import Netlist
from xnorforge.boards.flow.toolchain import run_tool, versions
from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.export.files import core_verilog
from xnorforge.compiler.export.stock_cost import stock_estimate
from xnorforge.model import example
from xnorforge.tools.workflow import compile_model

Row = dict[str, Any]
# Each board, and the bound on cells that a user with logic of their own might give.
ROUTED = (("icebreaker", None), ("icebreaker", 4000), ("ulx3s-25f", None), ("ulx3s-25f", 6000))
# No package has a pin for each bit of a beat, so they come from a shift register.
HARNESS = """
module top(input clk, input resetn, input data, input last, input valid, output ready,
           output [7:0] answer, output [1:0] user, output answer_last, output answer_valid,
           input answer_ready);
  reg [{width} - 1:0] beat;
  always @(posedge clk) beat <= {{beat, data}};
  {name} core(
    .aclk(clk), .aresetn(resetn), .s_axis_tdata(beat), .s_axis_tkeep({{({width} / 8){{1'b1}}}}),
    .s_axis_tlast(last), .s_axis_tvalid(valid), .s_axis_tready(ready), .m_axis_tdata(answer),
    .m_axis_tuser(user), .m_axis_tlast(answer_last), .m_axis_tvalid(answer_valid),
    .m_axis_tready(answer_ready));
endmodule
"""


def stock_netlist(sources: Mapping[str, str], family: str, top: str) -> Netlist:
    """What `synth_FAMILY` makes with no option but the top module, as one module."""
    script = f"synth_{family} -top {top}; flatten; hierarchy -purge_lib; write_json netlist.json"

    def make(folder: Path) -> None:
        for name, text in sources.items():
            (folder / name).write_text(text, "utf-8")
        run_tool("yosys", ["-q", "-p", script, *sources], folder)

    key = [versions(), script, *chain.from_iterable(sources.items())]
    return Netlist(cached("stock", key, make) / "netlist.json")


def stock_size(netlist: Netlist, chip: Chip) -> tuple[int, int]:
    """Logic cells and block RAMs, once packed."""
    usage = {cell: int(used) for cell, used, _ in USAGE.findall(_nextpnr(netlist, chip, True)[0])}
    family = FLOW_FAMILIES[chip.family]
    return usage[family.logic_cell_type], usage[family.block_ram_type]


def stock_clock(core: AxiCore, verilog: str, chip: Chip) -> float:
    """The MHz that the core routes for, inside the harness."""
    harness = HARNESS.format(name=core.name, width=core.ports.input_width)
    netlist = stock_netlist({"core.v": verilog, "top.v": harness}, chip.family, "top")
    (clock,) = _nextpnr(netlist, chip, False)[1]["fmax"].values()
    return float(clock["achieved"])


def _nextpnr(netlist: Netlist, chip: Chip, only_pack: bool) -> tuple[str, Any]:
    """Its log and its report."""
    options = [*chip.nextpnr_options, "--json=netlist.json", "--report=report.json"]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "netlist.json").write_bytes(netlist.path.read_bytes())
        log = run_tool(chip.nextpnr, options + ["--pack-only"] * only_pack, scratch)
        return log, json.loads((scratch / "report.json").read_bytes())


def stock_rows() -> Iterator[Row]:
    """Both files for the bundled model, which has TFC's shape."""
    cases = [(*case, portable) for case in ROUTED for portable in (False, True)]
    return side_by_side(_stock_row, cases)


def _stock_row(board: str, max_cells: int | None, portable: bool) -> Row:
    chip, device = BOARDS[board].chip, BOARDS[board].device
    core = AxiCore(compile_model(example.network(), board, max_cells=max_cells))
    verilog = core_verilog(core, None if portable else chip.family)
    cells, brams = stock_size(stock_netlist({"core.v": verilog}, chip.family, core.name), chip)
    row = {
        "board": board,
        "--max-cells": max_cells or "",
        "clocks": core.cycles_per_inference,
        "file": "portable" if portable else chip.family,
        "estimate": "" if portable else stock_estimate(core.design.outline, core.shape).luts,
        "cells": cells,
        "block RAMs": brams,
    }
    # The planner sizes a core for the family's file, so the portable one may overfill the chip.
    if portable and max_cells is None:
        return row | {"fill, %": round(100 * cells / device.luts)}
    start = time.monotonic()
    mhz = stock_clock(core, verilog, chip)
    return row | {"MHz": round(mhz, 1), "seconds": round(time.monotonic() - start)}
