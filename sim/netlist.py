"""The synthesised netlist as Verilog, with a model of each cell, ready for Verilator."""

import json
import tempfile
from pathlib import Path

from xnorforge.base.cache import cached
from xnorforge.boards.flow.synthesis import Netlist, synthesize
from xnorforge.boards.flow.toolchain import run_tool, versions
from xnorforge.compiler.design import Design
from xnorforge.compiler.device import Device
from xnorforge.compiler.export.verilog import to_rtlil
from xnorforge.sim.families import SIM_FAMILIES

TOP = "top"


def netlist_sources(design: Design, device: Device) -> tuple[dict[str, str], str]:
    """The core after the synthesis of `build`: its sources and the name of its top module."""
    core = to_rtlil(design.core(device.family), name=TOP)
    netlist = synthesize({"core.il": core}, device, TOP)
    verilog = netlist_verilog(netlist, device.family)
    return {**cell_models(device.family), "netlist.v": verilog}, TOP


def cell_models(family: str) -> dict[str, str]:
    return {"cells.v": SIM_FAMILIES[family].cell_models()}


def netlist_verilog(netlist: Netlist, family: str | None) -> str:
    """For the `cell_models` of a family, or for None with each cell as it is."""
    module = json.loads(netlist.path.read_bytes())["modules"][TOP]
    # Without names each net is a wire of its own, and Verilator sees no loop through a vector.
    module["netnames"] = {}
    cells = [cell for cell in module["cells"].values() if cell["type"] != "$scopeinfo"]
    if family is not None:
        cells = list(map(SIM_FAMILIES[family].adapt_cell, cells))
    module["cells"] = {f"cell{index}": cell for index, cell in enumerate(cells)}
    bare = json.dumps({"modules": {TOP: module}})

    def make(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            (scratch / "netlist.json").write_text(bare)
            script = "read_json netlist.json; write_verilog -noattr netlist.v"
            run_tool("yosys", ["-q", "-p", script], scratch)
            (folder / "netlist.v").write_bytes((scratch / "netlist.v").read_bytes())

    return (cached("netlist", [versions(), bare], make) / "netlist.v").read_text("utf-8")
