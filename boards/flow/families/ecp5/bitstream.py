"""Setting the constants of a routed ECP5 design, and making its bitstream."""

import re
from pathlib import Path

from xnorforge.base.errors import ToolError
from xnorforge.boards.catalog.chip import Chip
from xnorforge.boards.flow.family import ALWAYS_ONE, LUT_ROWS, Json, Unfinished
from xnorforge.boards.flow.pll import Clock
from xnorforge.boards.flow.toolchain import run_tool

DIVIDER_BITS = 7


def finish(routed: Unfinished, chip: Chip, clock: Clock, scratch: Path) -> tuple[bytes, Json]:
    configuration = _set_constants(routed.configuration, routed.ones, clock)
    _read_back(configuration, routed.pll, routed.constant_luts, clock)
    (scratch / "chip.txt").write_text(configuration)
    run_tool("ecppack", ["--compress", "chip.txt", "bits"], scratch)
    return (scratch / "bits").read_bytes(), routed.design


def _set_constants(configuration: str, ones: list[Json], clock: Clock) -> str:
    """Edit Trellis's text. A design reloaded into nextpnr would lose its RAMs' constant inputs."""
    words = [(_table_word(configuration, lut), ALWAYS_ONE) for lut in ones]
    for name, value in clock.parameters.items():
        words.append(
            (_word(configuration, name), f"{value - name.endswith('_DIV'):0{DIVIDER_BITS}b}")
        )
    for word, bits in words:
        configuration = configuration[: word.start(1)] + bits + configuration[word.end(1) :]
    return configuration


def _read_back(configuration: str, pll: Json, luts: list[Json], clock: Clock) -> None:
    """Give the cells the constants that the text has. It holds each divider less 1."""
    for lut in luts:
        lut["parameters"]["INITVAL"] = _table_word(configuration, lut)[1]
    for name in clock.parameters:
        stored = int(_word(configuration, name)[1], 2)
        pll["parameters"][name] = f"{stored + name.endswith('_DIV'):b}"


def _table_word(configuration: str, lut: Json) -> re.Match[str]:
    x, y, place = lut["attributes"]["NEXTPNR_BEL"].split("/")
    tile = rf"\.tile R{y[1:]}C{x[1:]}:PLC2\n(?:.+\n)*?"
    return _word(configuration, f"{place}.INIT", LUT_ROWS, tile)


def _word(
    configuration: str, name: str, bits: int = DIVIDER_BITS, lead_in: str = ""
) -> re.Match[str]:
    found = list(
        re.finditer(rf"{lead_in}word: {re.escape(name)} ([01]{{{bits}}})\n", configuration)
    )
    if len(found) != 1:
        raise ToolError(f"the routed design has {len(found)} settings named {name}, not one")
    return found[0]
