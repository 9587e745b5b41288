"""Sets the clock and the baud rate in a routed design, and makes its bitstream.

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


def make_bitstream(routed: Routed, chip: Chip, clock: Clock, baud_step: int) -> Bitstream:
    design = json.loads(routed.read(DESIGN))
    pll, luts = _settable_cells(design)
    ones = [cell for bit, cell in luts.items() if baud_step >> bit & 1]
    if len(ones) != baud_step.bit_count():
        raise ToolError("the routed design has lost a bit of its baud rate")
    unfinished = Unfinished(design, routed.read(CONFIGURATION), pll, list(luts.values()), ones)
    with tempfile.TemporaryDirectory() as scratch:
        bits, design = FLOW_FAMILIES[chip.family].finish(unfinished, chip, clock, Path(scratch))
    settings = _settable_cells(design)[0]["parameters"]
    if {name: int(settings[name], 2) for name in clock.parameters} != clock.parameters:
        raise ToolError(f"the bitstream's PLL is not set to {clock.mhz:.2f} MHz")
    return Bitstream(bits, design["modules"]["top"])


def _settable_cells(design: Json) -> tuple[Json, dict[int, Json]]:
    """The PLL, and the constant LUT for each bit of the baud rate."""
    cells = design["modules"]["top"]["cells"].values()
    plls = [cell for cell in cells if "main_pll" in cell["attributes"]]
    luts = {int(c["attributes"]["baud_bit"], 2): c for c in cells if "baud_bit" in c["attributes"]}
    if len(plls) != 1:
        raise ToolError("the routed design has lost its PLL")
    return plls[0], luts
