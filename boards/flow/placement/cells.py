"""What the placer must know of each cell that nextpnr's packer makes. Delays are in nanoseconds.

They only steer the placer: nextpnr checks that the result is legal, and does the real timing.
"""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from xnorforge.boards.flow.placement.floor import SLOTS, Kind, Tile

# An ECP5 slot holds a LUT and a flip-flop, and may hold the write port of a LUT RAM.
LUT_LAYER, FF_LAYER, WRITE_PORT_LAYER = LAYERS = range(3)
CLOCK_PORT = re.compile(r"CLK[AB]?|[RW]CLK|CLOCK|WCK|(IN|OUT)PUT_CLK")
LUT_RAM_PART = re.compile(r"(.*)\$(?:DPRAM_COMB(\d)|RAMW_BLOCK(\d)|RAMW_SLICE)")
# Wires that reach only the next slot along a chain, or the flip-flop in the same slot.
DEDICATED_DELAYS = {("COUT", "CIN"): 0.1, ("COUT", "I3"): 0.7, ("FCO", "FCI"): 0, ("F", "DI"): 0.13}


@dataclass
class Cell:
    """Cells with unequal `tile_class` cannot share a tile, nor with unequal `pair_class` a slice.

    `through` lists combinational paths, `setups` the ports that end a path, and `launch` is the
    delay of any output that no path leads to. `tracks` are those that it takes of its tile's 32.
    """

    name: str
    kind: Kind
    inputs: dict[str, int]
    outputs: dict[str, int]
    layer: int = LUT_LAYER
    alignment: int = 1
    tile_class: Hashable = None
    pair_class: Hashable = None
    tracks: int = 0
    class_tracks: int = 0
    through: list[tuple[str, str, float]] = field(default_factory=list)
    setups: dict[str, float] = field(default_factory=dict)
    launch: float = 0.0
    fixed_at: tuple[int, int] | None = None

    def bel(self, tile: Tile, slot: int, family: str) -> str:
        if tile.kind != Kind.LOGIC:
            return tile.bel
        if family == "ice40":
            return f"X{tile.x}/Y{tile.y}/lc{slot}"
        site = (f"K{slot % 2}", f"FF{slot % 2}", "RAMW")[self.layer]
        return f"X{tile.x}/Y{tile.y}/SLICE{'ABCD'[slot // 2]}.{site}"


def describe(name: str, packed: dict[str, Any]) -> Cell | None:
    """None for a cell that is left to nextpnr, such as a PLL or a global buffer."""
    wires: dict[str, dict[str, int]] = {"input": {}, "output": {}, "inout": {}}
    clocks = []
    for port, bits in packed["connections"].items():
        if bits in ([], ["x"]):
            continue
        if CLOCK_PORT.fullmatch(port):
            clocks.append(bits[0])
        else:
            wires[packed["port_directions"][port]][port] = bits[0]
    cell = Cell(name, Kind.LOGIC, wires["input"], wires["output"])
    settings = {key: value.strip() for key, value in packed["parameters"].items()}
    match packed["type"]:
        case "ICESTORM_LC":
            _ice40_logic(cell, settings, tuple(clocks))
        case "TRELLIS_COMB":
            _ecp5_lut(cell, settings)
        case "TRELLIS_FF":
            _ecp5_flip_flop(cell, settings, tuple(clocks))
        case "TRELLIS_RAMW":
            cell.layer, cell.setups = WRITE_PORT_LAYER, dict.fromkeys(cell.inputs, 0.5)
        case "ICESTORM_RAM":
            _memory(cell, Kind.RAM, 1.2)
        case "ICESTORM_SPRAM":
            _memory(cell, Kind.SPRAM, 1.9)
        case "DP16KD":
            _memory(cell, Kind.RAM, 1.0 if "OUTREG" in settings.values() else 5.8)
        case "SB_IO" | "TRELLIS_IO" if "BEL" in packed["attributes"]:
            cell.setups = dict.fromkeys(cell.inputs, 0.2) if clocks else {}
        case _:
            return None
    # The packer fixes pins, and the one cell that an iCE40 PLL's lock signal can reach.
    if site := packed["attributes"].get("BEL"):
        x, y = re.findall(r"\d+", site)[:2]
        cell.kind, cell.fixed_at = Kind.NONE, (int(x), int(y))
    return cell


def lut_ram_slot(cell: Cell) -> tuple[str, int] | None:
    """The LUT RAM that a cell is part of, and its slot in their tile."""
    part = LUT_RAM_PART.fullmatch(cell.name)
    return part and (part[1], int(part[2]) if part[2] else 4 + int(part[3] or 0))


def _memory(cell: Cell, kind: Kind, launch: float) -> None:
    cell.kind, cell.alignment, cell.launch = kind, SLOTS, launch
    cell.setups = dict.fromkeys(cell.inputs, 0.3)


def _ice40_logic(cell: Cell, settings: dict[str, str], clocks: tuple[int, ...]) -> None:
    table = int(settings["LUT_INIT"], 2)
    cell.tracks = sum(f"I{n}" in cell.inputs for n in range(4))
    # The packer hides unrelated logic in carry cells, so not every input leads to the output.
    lut = {
        f"I{n}": delay
        for n, delay in enumerate((1.25, 1.2, 1.2, 0.87))
        if any((table >> row ^ table >> (row ^ 1 << n)) & 1 for row in range(16))
    }
    if int(settings["DFF_ENABLE"], 2):
        controls = (cell.inputs.get("CEN"), cell.inputs.get("SR"))
        cell.tile_class = (clocks, controls, int(settings["NEG_CLK"], 2))
        cell.class_tracks = sum(net is not None for net in controls)
        # An enable's setup includes the long way that it takes into its tile.
        cell.setups, cell.launch = lut | {"CEN": 1.5, "SR": 0.7}, 1.39
    else:
        cell.through = [(port, "O", delay) for port, delay in lut.items()]
    cell.through += [("I1", "COUT", 0.67), ("I2", "COUT", 0.61), ("CIN", "COUT", 0.25)]
    if int(settings["CARRY_ENABLE"], 2):
        cell.alignment = SLOTS


def _ecp5_lut(cell: Cell, settings: dict[str, str]) -> None:
    carries = settings.get("MODE") == "CCU2"
    cell.through = [(port, "F", 0.24) for port in "ABCD"]
    if carries:
        cell.through += [(port, "FCO", 0.45) for port in "ABCD"]
        cell.through += [("FCI", "FCO", 0.036), ("FCI", "F", 0.44)]
    cell.setups = {"WRE": 0.5}
    cell.alignment = SLOTS if lut_ram_slot(cell) else 2 if carries else 1


def _ecp5_flip_flop(cell: Cell, settings: dict[str, str], clocks: tuple[int, ...]) -> None:
    modes = (settings.get(name) for name in ("CLKMUX", "LSRMUX", "GSR"))
    cell.tile_class = (clocks, cell.inputs.get("LSR"), settings.get("SRMODE") == "ASYNC", *modes)
    cell.pair_class = (cell.inputs.get("CE"), settings.get("CEMUX"))
    cell.layer, cell.launch = FF_LAYER, 0.52
    cell.setups = {"DI": 0.0, "M": 0.0, "CE": 0.1, "LSR": 0.45}
