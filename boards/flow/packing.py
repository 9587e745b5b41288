"""Packing a netlist into the chip's own cells, which settles its size."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xnorforge.base.cache import cached
from xnorforge.boards.catalog.chip import Chip
from xnorforge.boards.flow.errors import NoFitError
from xnorforge.boards.flow.families import FLOW_FAMILIES
from xnorforge.boards.flow.nextpnr import Watch, run_nextpnr, unwatched
from xnorforge.boards.flow.synthesis import Netlist
from xnorforge.boards.flow.toolchain import versions
from xnorforge.compiler.families import FAMILIES

USAGE = re.compile(r"^Info:\s+(\w+):\s+(\d+)/\s*(\d+)\s+\d+%", re.MULTILINE)


@dataclass(frozen=True)
class Packed:
    """nextpnr's JSON, in the cache. The name of its folder identifies its contents."""

    path: Path
    family: str
    luts: int
    brams: int

    def load(self) -> Any:
        """The design, in a form that nextpnr can read back whole."""
        design, tied = json.loads(self.path.read_bytes()), FLOW_FAMILIES[self.family].tied_types
        for cell in design["modules"]["top"]["cells"].values():
            if cell["type"] not in tied:
                continue
            # Reading drops a port with no net, and with it the constant that the port is tied to.
            for port, bits in cell["connections"].items():
                if not bits and cell["port_directions"][port] == "input":
                    bits.append("x")
        return design


def pack(
    netlist: Netlist,
    chip: Chip,
    pins: str | None = None,
    watch: Watch = unwatched,
    improve: bool = True,
) -> Packed:
    """`pins` is the text of the pin constraints. `improve` runs the family's passes."""
    family, cells = FLOW_FAMILIES[chip.family], netlist.path.read_bytes()
    options = ["--json=netlist.json", "--pack-only", "--write=packed.json"]
    if pins is not None:
        options.append(f"{family.pins_option}=pins")

    routable = FAMILIES[chip.family].own_flow.routable

    def make(folder: Path) -> None:
        (folder / "netlist.json").write_bytes(cells)
        (folder / "pins").write_text(pins or "")
        log = run_nextpnr(chip, options, folder, watch)
        (folder / "netlist.json").unlink()
        usage = {cell: [int(used), int(offered)] for cell, used, offered in USAGE.findall(log)}
        if improve and family.improve_packed:
            design = json.loads((folder / "packed.json").read_bytes())
            used, offered = usage[family.logic_cell_type]
            excess = used - int(offered * routable)
            saved = family.improve_packed(design["modules"]["top"], excess)
            usage[family.logic_cell_type][0] = used - saved
            (folder / "packed.json").write_text(json.dumps(design))
        (folder / "usage.json").write_text(json.dumps(usage))

    settings = [versions(), *chip.nextpnr_options, *options, pins or "", str((improve, routable))]
    folder = cached("packing", [*settings, *family.source(), cells], make)
    usage = json.loads((folder / "usage.json").read_bytes())
    for cell, (used, offered) in usage.items():
        if used > offered:
            reason = f"it needs {used:,} {cell} cells and the chip has {offered:,}"
            raise NoFitError(reason, offered / used)
    luts, brams = usage[family.logic_cell_type][0], usage[family.block_ram_type][0]
    return Packed(folder / "packed.json", chip.family, luts, brams)
