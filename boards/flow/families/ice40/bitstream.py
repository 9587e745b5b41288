"""Setting the constants of a routed iCE40 design, and making its bitstream."""

import json
import re
from pathlib import Path

from xnorforge.base.errors import ToolError
from xnorforge.boards.catalog.chip import Chip
from xnorforge.boards.flow.family import ALWAYS_ONE, LUT_ROWS, Json, Unfinished
from xnorforge.boards.flow.pll import Clock
from xnorforge.boards.flow.toolchain import run_tool


def finish(routed: Unfinished, chip: Chip, clock: Clock, scratch: Path) -> tuple[bytes, Json]:
    """The PLL's bits are scattered over each chip in its own way, so nextpnr writes them."""
    flips = _set_constants(routed.pll, routed.ones, clock)
    (scratch / "design.json").write_text(json.dumps(routed.design))
    reload = ["--json=design.json", "--no-pack", "--no-place", "--no-route"]
    outputs = ["--asc=chip.asc", "--write=design.json"]
    run_tool(chip.nextpnr, [*chip.nextpnr_options, *reload, *outputs], scratch)
    old, new = map(_bits_by_tile, (routed.configuration, (scratch / "chip.asc").read_text()))
    if old.keys() != new.keys() or flips != sum(
        (old[tile] ^ new[tile]).bit_count() for tile in old
    ):
        raise ToolError("nextpnr changed more than the clock and the baud rate of the design")
    run_tool("icepack", ["chip.asc", "bits"], scratch)
    return (scratch / "bits").read_bytes(), json.loads((scratch / "design.json").read_bytes())


def _set_constants(pll: Json, ones: list[Json], clock: Clock) -> int:
    """Edit the cells, and return how many bits of the configuration that changes."""
    flips = LUT_ROWS * len(ones)
    for lut in ones:
        lut["parameters"]["LUT_INIT"] = ALWAYS_ONE
    for name, value in clock.parameters.items():
        flips += (int(pll["parameters"][name], 2) ^ value).bit_count()
        pll["parameters"][name] = f"{value:08b}"
    return flips


def _bits_by_tile(configuration: str) -> dict[str, int]:
    """Each tile and RAM. Read as hexadecimal, a tile's 0 or 1 is still one bit."""
    sections = re.findall(r"^\.(\w+ \d+ \d+)\n([0-9a-f\n]+)", configuration, re.MULTILINE)
    return {name: int(rows.replace("\n", ""), 16) for name, rows in sections}
