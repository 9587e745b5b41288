"""An ECP5 as our placer sees it. Delays are rough figures, in nanoseconds."""

import re
from functools import cache

import numpy as np

from xnorforge.boards.flow.placement.cells import Cell
from xnorforge.boards.flow.placement.floor import (
    SLOTS,
    Delays,
    Distances,
    Floor,
    Kind,
    Tile,
    lay_floor,
)
from xnorforge.boards.flow.placement.model import CellSettings, DedicatedWire, PlacerModel
from xnorforge.compiler.device import Device

# Width, height, the rows of block RAM and of multipliers, and where each run of four RAMs starts.
DIES = {
    "ecp5-25": (73, 51, (25, 37), (13,), (4, 13, 22, 33, 42, 51, 60)),
    "ecp5-45": (91, 72, (10, 34, 58), (22, 46), (4, 13, 22, 31, 42, 51, 60, 69, 78)),
    "ecp5-85": (127, 96, (22, 46, 70, 82), (10, 34, 58), (*range(4, 59, 9), *range(69, 115, 9))),
}
DIES["ecp5-12"] = DIES["ecp5-25"]
# A slot holds a LUT and a flip-flop, and may hold the write port of a LUT RAM.
LUT_TIER, FLIP_FLOP_TIER, WRITE_PORT_TIER = range(3)
LUT_RAM_PART = re.compile(r"(.*)\$(?:DPRAM_COMB(\d)|RAMW_BLOCK(\d)|RAMW_SLICE)")
WRITE_PORT_SLOT = 4  # a LUT RAM's four LUTs come first

# The first tiles in each direction are crossed on short wires, which are slower for their length.
WIRE_DELAY, DELAY_PER_TILE = 0.5, 0.06
SHORT_WIRE_TILES, SHORT_WIRE_EXTRA = 5, 0.05
LUT_PATHS = [(port, "F", 0.24) for port in "ABCD"]
CARRY_PATHS = [*((port, "FCO", 0.45) for port in "ABCD"), ("FCI", "FCO", 0.036), ("FCI", "F", 0.44)]
FLIP_FLOP_SETUPS = {"DI": 0.0, "M": 0.0, "CE": 0.1, "LSR": 0.45}
LUT_RAM_SETUP = 0.5
FLIP_FLOP_LAUNCH, REGISTERED_RAM_LAUNCH, RAM_LAUNCH = 0.52, 1.0, 5.8


@cache
def _floor(device: Device) -> Floor:
    width, height, ram_rows, multiplier_rows, ram_runs = DIES[device.name]
    tiles = []
    for y in range(2, height - 2):
        if y in ram_rows:
            sites = [(start + 2 * n, n) for start in ram_runs for n in range(4)]
            tiles += [Tile(Kind.RAM, x, y, f"X{x}/Y{y}/EBR{n}") for x, n in sites]
        elif y not in multiplier_rows:
            tiles += [Tile(Kind.LOGIC, x, y) for x in range(2, width - 2)]
        tiles.append(Tile(Kind.NONE))
    return lay_floor(tiles, _wire_delays)


def _wire_delays(x: Distances, y: Distances) -> Delays:
    short = np.minimum(x, SHORT_WIRE_TILES) + np.minimum(y, SHORT_WIRE_TILES)
    return np.asarray(WIRE_DELAY + DELAY_PER_TILE * (x + y) + SHORT_WIRE_EXTRA * short)


def _characterise(cell: Cell, settings: CellSettings) -> bool:
    if part := LUT_RAM_PART.fullmatch(cell.name):
        cell.part_of = part[1], int(part[2]) if part[2] else WRITE_PORT_SLOT + int(part[3] or 0)
    match settings.type:
        case "TRELLIS_COMB":
            _lut(cell, carries=settings.parameters.get("MODE") == "CCU2")
        case "TRELLIS_FF":
            _flip_flop(cell, settings.parameters, settings.clocks)
        case "TRELLIS_RAMW":
            cell.tier, cell.setups = WRITE_PORT_TIER, dict.fromkeys(cell.inputs, LUT_RAM_SETUP)
        case "DP16KD":
            registered = "OUTREG" in settings.parameters.values()
            cell.make_memory(Kind.RAM, REGISTERED_RAM_LAUNCH if registered else RAM_LAUNCH)
        case "TRELLIS_IO" | "IOLOGIC" | "SIOLOGIC" if settings.is_fixed:
            cell.make_pin(registered=bool(settings.clocks))
        case _:
            return False
    return True


def _lut(cell: Cell, carries: bool) -> None:
    cell.tier, cell.setups = LUT_TIER, {"WRE": LUT_RAM_SETUP}
    cell.through = LUT_PATHS + CARRY_PATHS * carries
    cell.alignment = SLOTS if cell.part_of else 2 if carries else 1


def _flip_flop(cell: Cell, parameters: dict[str, str], clocks: tuple[int, ...]) -> None:
    modes = (parameters.get(name) for name in ("CLKMUX", "LSRMUX", "GSR"))
    cell.tile_class = (clocks, cell.inputs.get("LSR"), parameters.get("SRMODE") == "ASYNC", *modes)
    cell.pair_class = (cell.inputs.get("CE"), parameters.get("CEMUX"))
    cell.tier, cell.launch, cell.setups = FLIP_FLOP_TIER, FLIP_FLOP_LAUNCH, FLIP_FLOP_SETUPS


def _logic_site(tile: Tile, slot: int, tier: int) -> str:
    within_slice = (f"K{slot % 2}", f"FF{slot % 2}", "RAMW")[tier]
    return f"X{tile.x}/Y{tile.y}/SLICE{'ABCD'[slot // 2]}.{within_slice}"


MODEL = PlacerModel(
    floor=_floor,
    clock_ports=r"CLK[AB]?|WCK",
    characterise=_characterise,
    dedicated_wires={
        ("FCO", "FCI"): DedicatedWire(delay=0, slots=1),
        ("F", "DI"): DedicatedWire(delay=0.13, slots=0),
    },
    logic_site=_logic_site,
    timing_pull=0.35,
    # The chip is wider than it is tall, so it has more room for wires that run across.
    wire_prices=(0.9, 1.15),
    easy_wires=(58, 52),
)
