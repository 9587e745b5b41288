"""Packing a netlist into the chip's own cells, which settles its size."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xnorforge.base.cache import cached
from xnorforge.boards.catalog.chip import Chip
from xnorforge.boards.flow import ice40_passes
from xnorforge.boards.flow.errors import NoFitError
from xnorforge.boards.flow.nextpnr import Watch, run_nextpnr, unwatched
from xnorforge.boards.flow.synthesis import Netlist
from xnorforge.boards.flow.toolchain import versions

PIN_FILES = {"ice40": "pcf", "ecp5": "lpf"}
LOGIC_CELLS = {"ice40": "ICESTORM_LC", "ecp5": "TRELLIS_COMB"}
BLOCK_RAMS = {"ice40": "ICESTORM_RAM", "ecp5": "DP16KD"}
TIED_CELLS = ("DP16KD", "EHXPLLL")
USAGE = re.compile(r"^Info:\s+(\w+):\s+(\d+)/\s*(\d+)\s+\d+%", re.MULTILINE)


@dataclass(frozen=True)
class Packed:
    """nextpnr's JSON, in the cache. The name of its folder identifies its contents."""

    path: Path
    luts: int
    brams: int

    def load(self) -> Any:
        """The design, in a form that nextpnr can read back whole."""
        design = json.loads(self.path.read_bytes())
        for cell in design["modules"]["top"]["cells"].values():
            # Reading drops a port with no net, and with it the constant that the port is tied to.
            for port, bits in cell["connections"].items() if cell["type"] in TIED_CELLS else ():
                if not bits and cell["port_directions"][port] == "input":
                    bits.append("x")
        return design


def pack(netlist: Netlist, chip: Chip, pins: str | None = None, watch: Watch = unwatched) -> Packed:
    """`pins` is a PCF or an LPF."""
    cells = netlist.path.read_bytes()
    options = ["--json=netlist.json", "--pack-only", "--write=packed.json"]
    if pins is not None:
        options.append(f"--{PIN_FILES[chip.family]}=pins")

    def make(folder: Path) -> None:
        (folder / "netlist.json").write_bytes(cells)
        (folder / "pins").write_text(pins or "")
        log = run_nextpnr(chip, options, folder, watch)
        (folder / "netlist.json").unlink()
        usage = {cell: [int(used), int(offered)] for cell, used, offered in USAGE.findall(log)}
        if chip.family == "ice40":
            design = json.loads((folder / "packed.json").read_bytes())
            module = design["modules"]["top"]
            ice40_passes.shorten_enables(module)
            usage[LOGIC_CELLS["ice40"]][0] -= ice40_passes.fill_carry_cells(module)
            (folder / "packed.json").write_text(json.dumps(design))
        (folder / "usage.json").write_text(json.dumps(usage))

    passes = Path(ice40_passes.__file__).read_bytes()
    key: list[str | bytes] = [
        versions(),
        passes,
        *chip.nextpnr_options,
        *options,
        pins or "",
        cells,
    ]
    folder = cached("packing", key, make)
    usage = json.loads((folder / "usage.json").read_bytes())
    for cell, (used, offered) in usage.items():
        if used > offered:
            reason = f"it needs {used:,} {cell} cells and the chip has {offered:,}"
            raise NoFitError(reason, offered / used)
    luts, brams = (usage[kinds[chip.family]][0] for kinds in (LOGIC_CELLS, BLOCK_RAMS))
    return Packed(folder / "packed.json", luts, brams)
