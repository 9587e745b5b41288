"""Sets the clock and the baud rate in a routed design, and packs it.

Only constants change: no cell moves and no wire does, so the timing that was found still holds.
"""

import json
import re
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from xnorforge.base.errors import ToolError
from xnorforge.boards.catalog.chip import Chip
from xnorforge.boards.flow.pll import Clock
from xnorforge.boards.flow.routing import CONFIGURATION, DESIGN, Routed
from xnorforge.boards.flow.toolchain import run_tool

Cell = dict[str, Any]

ALWAYS_ONE = "1" * 16


class Bitstream(NamedTuple):
    """`netlist` is the module that the bits were written from, with the constants read back."""

    bits: bytes
    netlist: dict[str, Any]


def make_bitstream(routed: Routed, chip: Chip, clock: Clock, baud_step: int) -> Bitstream:
    design = json.loads(routed.read(DESIGN))
    configuration = routed.read(CONFIGURATION)
    pll, luts = _settable_cells(design)
    ones = [cell for bit, cell in luts.items() if baud_step >> bit & 1]
    if len(ones) != baud_step.bit_count():
        raise ToolError("the routed design has lost a bit of its baud rate")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if chip.family == "ice40":
            flips = _set_ice40(pll, ones, clock)
            design = _rewrite_ice40(design, chip, configuration, flips, scratch)
            run_tool("icepack", [CONFIGURATION, "bits"], scratch)
        else:
            configuration = _set_ecp5(configuration, ones, clock)
            _read_back_ecp5(configuration, pll, list(luts.values()), clock)
            (scratch / CONFIGURATION).write_text(configuration)
            run_tool("ecppack", ["--compress", CONFIGURATION, "bits"], scratch)
        bits = (scratch / "bits").read_bytes()
    settings = _settable_cells(design)[0]["parameters"]
    if {name: int(settings[name], 2) for name in clock.parameters} != clock.parameters:
        raise ToolError(f"the bitstream's PLL is not set to {clock.mhz:.2f} MHz")
    return Bitstream(bits, design["modules"]["top"])


def _settable_cells(design: dict[str, Any]) -> tuple[Cell, dict[int, Cell]]:
    """The PLL, and the constant LUT for each bit of the baud rate."""
    cells = design["modules"]["top"]["cells"].values()
    plls = [cell for cell in cells if "main_pll" in cell["attributes"]]
    luts = {int(c["attributes"]["baud_bit"], 2): c for c in cells if "baud_bit" in c["attributes"]}
    if len(plls) != 1:
        raise ToolError("the routed design has lost its PLL")
    return plls[0], luts


def _set_ice40(pll: Cell, ones: list[Cell], clock: Clock) -> int:
    """Edit the cells, and return how many bits of the configuration that changes."""
    flips = len(ALWAYS_ONE) * len(ones)
    for lut in ones:
        lut["parameters"]["LUT_INIT"] = ALWAYS_ONE
    for name, value in clock.parameters.items():
        flips += (int(pll["parameters"][name], 2) ^ value).bit_count()
        pll["parameters"][name] = f"{value:08b}"
    return flips


def _rewrite_ice40(design: Cell, chip: Chip, before: str, flips: int, scratch: Path) -> Any:
    """The PLL's bits are scattered over each chip in its own way, so nextpnr writes them."""
    (scratch / DESIGN).write_text(json.dumps(design))
    reload = [f"--json={DESIGN}", "--no-pack", "--no-place", "--no-route", f"--asc={CONFIGURATION}"]
    run_tool("nextpnr-ice40", [*chip.nextpnr_options, *reload, f"--write={DESIGN}"], scratch)
    old, new = (_ice40_bits(text) for text in (before, (scratch / CONFIGURATION).read_text()))
    if old.keys() != new.keys() or flips != sum(
        (old[tile] ^ new[tile]).bit_count() for tile in old
    ):
        raise ToolError("nextpnr changed more than the clock and the baud rate of the design")
    return json.loads((scratch / DESIGN).read_bytes())


def _ice40_bits(configuration: str) -> dict[str, int]:
    """Each tile and RAM. Read as hexadecimal, a tile's 0 or 1 is still one bit."""
    sections = re.findall(r"^\.(\w+ \d+ \d+)\n([0-9a-f\n]+)", configuration, re.MULTILINE)
    return {name: int(rows.replace("\n", ""), 16) for name, rows in sections}


def _set_ecp5(configuration: str, ones: list[Cell], clock: Clock) -> str:
    """Edit Trellis's text. A design reloaded into nextpnr would lose its RAMs' constant inputs."""
    words = [(_table_word(configuration, lut), ALWAYS_ONE) for lut in ones]
    for name, value in clock.parameters.items():
        words.append((_word(configuration, name), f"{value - name.endswith('_DIV'):07b}"))
    for word, bits in words:
        configuration = configuration[: word.start(1)] + bits + configuration[word.end(1) :]
    return configuration


def _read_back_ecp5(configuration: str, pll: Cell, luts: list[Cell], clock: Clock) -> None:
    """Give the cells the constants that the text has. It holds each divider less 1."""
    for lut in luts:
        lut["parameters"]["INITVAL"] = _table_word(configuration, lut)[1]
    for name in clock.parameters:
        stored = int(_word(configuration, name)[1], 2)
        pll["parameters"][name] = f"{stored + name.endswith('_DIV'):b}"


def _table_word(configuration: str, lut: Cell) -> re.Match[str]:
    x, y, place = lut["attributes"]["NEXTPNR_BEL"].split("/")
    tile = rf"\.tile R{y[1:]}C{x[1:]}:PLC2\n(?:.+\n)*?"
    return _word(configuration, f"{place}.INIT", len(ALWAYS_ONE), tile)


def _word(configuration: str, name: str, bits: int = 7, lead_in: str = "") -> re.Match[str]:
    found = list(
        re.finditer(rf"{lead_in}word: {re.escape(name)} ([01]{{{bits}}})\n", configuration)
    )
    if len(found) != 1:
        raise ToolError(f"the routed design has {len(found)} settings named {name}, not one")
    return found[0]
