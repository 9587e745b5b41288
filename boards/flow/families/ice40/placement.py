"""An iCE40 as our placer sees it. Delays are rough figures, in nanoseconds."""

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

# Width, height and the columns of block RAM.
DIES = {"hx1k": (14, 18, (3, 10)), "hx8k": (34, 34, (8, 25)), "up5k": (26, 32, (6, 19))}
UP5K_SPRAMS = ((0, "spram_1"), (0, "spram_2"), (25, "spram_3"), (25, "spram_4"))

# A cell reaches its eight neighbours directly. Any other takes span wires, and a turn costs more.
NEIGHBOUR_DELAY, NEIGHBOUR_DELAY_PER_TILE = 1.7, 0.03
SPAN_DELAY, SPAN_DELAY_PER_TILE, TURN_DELAY = 2.0, 0.2, 0.4
LUT_DELAYS = (1.25, 1.2, 1.2, 0.87)  # from I0 to I3
CARRY_PATHS = [("I1", "COUT", 0.67), ("I2", "COUT", 0.61), ("CIN", "COUT", 0.25)]
# An enable's setup includes the long way that it takes into its tile.
CONTROL_SETUPS = {"CEN": 1.5, "SR": 0.7}
REGISTER_LAUNCH, RAM_LAUNCH, SPRAM_LAUNCH = 1.39, 1.2, 1.9


@cache
def _floor(device: Device) -> Floor:
    width, height, ram_columns = DIES[device.name]
    tiles = []
    for x in range(1, width - 1):
        if x in ram_columns:
            tiles += [Tile(Kind.RAM, x, y, f"X{x}/Y{y}/ram") for y in range(1, height - 1, 2)]
        else:
            tiles += [Tile(Kind.LOGIC, x, y) for y in range(1, height - 1)]
        tiles.append(Tile(Kind.NONE))
    for index, (x, name) in enumerate(UP5K_SPRAMS[: device.sprams]):
        tiles.append(Tile(Kind.SPRAM, x, 1 + 2 * (index % 2), f"X{x}/Y0/{name}"))
    return lay_floor([*tiles, Tile(Kind.NONE)], _wire_delays)


def _wire_delays(x: Distances, y: Distances) -> Delays:
    direct = NEIGHBOUR_DELAY + NEIGHBOUR_DELAY_PER_TILE * (x + y)
    spans = SPAN_DELAY + SPAN_DELAY_PER_TILE * (x + y) + TURN_DELAY * (np.minimum(x, y) > 1)
    return np.where(np.maximum(x, y) <= 1, direct, spans)


def _characterise(cell: Cell, settings: CellSettings) -> bool:
    match settings.type:
        case "ICESTORM_LC":
            _logic_cell(cell, settings.parameters, settings.clocks)
        case "ICESTORM_RAM":
            cell.make_memory(Kind.RAM, RAM_LAUNCH)
        case "ICESTORM_SPRAM":
            cell.make_memory(Kind.SPRAM, SPRAM_LAUNCH)
        case "SB_IO" if settings.is_fixed:
            cell.make_pin(registered=bool(settings.clocks))
        case _:
            return False
    return True


def _logic_cell(cell: Cell, parameters: dict[str, str], clocks: tuple[int, ...]) -> None:
    table = int(parameters["LUT_INIT"], 2)
    cell.tracks = sum(f"I{n}" in cell.inputs for n in range(4))
    # The packer hides unrelated logic in carry cells, so not every input leads to the output.
    lut = {
        f"I{n}": delay
        for n, delay in enumerate(LUT_DELAYS)
        if any((table >> row ^ table >> (row ^ 1 << n)) & 1 for row in range(16))
    }
    if int(parameters["DFF_ENABLE"], 2):
        controls = (cell.inputs.get("CEN"), cell.inputs.get("SR"))
        cell.tile_class = (clocks, controls, int(parameters["NEG_CLK"], 2))
        cell.class_tracks = sum(net is not None for net in controls)
        cell.setups, cell.launch = lut | CONTROL_SETUPS, REGISTER_LAUNCH
    else:
        cell.through = [(port, "O", delay) for port, delay in lut.items()]
    cell.through += CARRY_PATHS
    if int(parameters["CARRY_ENABLE"], 2):
        cell.alignment = SLOTS


MODEL = PlacerModel(
    floor=_floor,
    clock_ports=r"[RW]?CLK|CLOCK|(IN|OUT)PUT_CLK",
    characterise=_characterise,
    dedicated_wires={
        ("COUT", "CIN"): DedicatedWire(delay=0.1, slots=1),
        ("COUT", "I3"): DedicatedWire(delay=0.7, slots=1),
    },
    logic_site=lambda tile, slot, tier: f"X{tile.x}/Y{tile.y}/lc{slot}",
    timing_pull=0.6,
    wire_prices=(1, 1),
    easy_wires=(28, 28),
)
