"""Sets the clock and the transport's settings in a routed design, and makes its bitstream.

Only constants change: no cell moves and no wire does, so the timing that was found still holds.
"""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

from xnorforge.base.errors import ToolError
from xnorforge.boards.catalog.chip import Chip
from xnorforge.boards.flow.families import FLOW_FAMILIES
from xnorforge.boards.flow.family import Json, Unfinished
from xnorforge.boards.flow.pll import Clock
from xnorforge.boards.flow.routing import CONFIGURATION, DESIGN, Routed


class Bitstream(NamedTuple):
    """`netlist` is the module that the bits were written from, with the constants read back."""

    bits: bytes
    netlist: Json


def make_bitstream(routed: Routed, chip: Chip, clock: Clock, settings: int) -> Bitstream:
    design = json.loads(routed.read(DESIGN))
    pll, luts = _settable_cells(design)
    ones = [cell for bit, cell in luts.items() if settings >> bit & 1]
    if len(ones) != settings.bit_count():
        raise ToolError("the routed design has lost a bit of its link's settings")
    unfinished = Unfinished(design, routed.read(CONFIGURATION), pll, list(luts.values()), ones)
    with tempfile.TemporaryDirectory() as scratch:
        bits, design = FLOW_FAMILIES[chip.family].finish(unfinished, chip, clock, Path(scratch))
    dividers = _settable_cells(design)[0]["parameters"]
    if {name: int(dividers[name], 2) for name in clock.parameters} != clock.parameters:
        raise ToolError(f"the bitstream's PLL is not set to {clock.mhz:.2f} MHz")
    return Bitstream(bits, design["modules"]["top"])


def _settable_cells(design: Json) -> tuple[Json, dict[int, Json]]:
    """The PLL, and the constant LUT for each bit of the transport's settings."""
    cells = design["modules"]["top"]["cells"].values()
    plls = [cell for cell in cells if "main_pll" in cell["attributes"]]
    constants = (cell for cell in cells if "setting_bit" in cell["attributes"])
    luts = {int(cell["attributes"]["setting_bit"], 2): cell for cell in constants}
    if len(plls) != 1:
        raise ToolError("the routed design has lost its PLL")
    return plls[0], luts
