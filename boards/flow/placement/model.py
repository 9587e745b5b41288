"""What the placer must know of a chip family. Delays are in nanoseconds.

They only steer the placer: nextpnr checks that the result is legal, and does the real timing.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from xnorforge.boards.flow.placement.cells import Cell
from xnorforge.boards.flow.placement.floor import Floor, Kind, Tile
from xnorforge.compiler.device import Device


class DedicatedWire(NamedTuple):
    """It reaches only the cell that lies `slots` after its driver."""

    delay: float
    slots: int


class CellSettings(NamedTuple):
    """What nextpnr's packer says of a cell, beside its nets for data."""

    type: str
    parameters: dict[str, str]
    clocks: tuple[int, ...]
    is_fixed: bool


@dataclass(frozen=True, kw_only=True)
class PlacerModel:
    floor: Callable[[Device], Floor]
    #: A pattern for the ports that take a clock.
    clock_ports: str
    #: Fills in a cell's rules and delays. False leaves it to nextpnr, as for a PLL.
    characterise: Callable[[Cell, CellSettings], bool]
    #: By the driver's port and the sink's.
    dedicated_wires: Mapping[tuple[str, str], DedicatedWire]
    #: nextpnr's name for the site in a logic tile, given its slot and its tier.
    logic_site: Callable[[Tile, int, int], str]
    #: The pull of timing on an average connection, in tiles of wire for each tile of distance.
    #: More gives a faster clock, until the extra wire jams the router.
    timing_pull: float
    #: What a tile of wire costs across, and up.
    wire_prices: tuple[float, float]
    #: Beyond this many wires across a tile, and up, the router begins to make detours.
    easy_wires: tuple[float, float]

    def describe(self, name: str, packed: dict[str, Any]) -> Cell | None:
        """None for a cell that is left to nextpnr."""
        wires: dict[str, dict[str, int]] = {"input": {}, "output": {}, "inout": {}}
        clocks = []
        for port, bits in packed["connections"].items():
            if bits in ([], ["x"]):
                continue
            if re.fullmatch(self.clock_ports, port):
                clocks.append(bits[0])
            else:
                wires[packed["port_directions"][port]][port] = bits[0]
        cell = Cell(name, Kind.LOGIC, wires["input"], wires["output"])
        parameters = {key: value.strip() for key, value in packed["parameters"].items()}
        # The packer fixes pins, and any cell that a PLL can reach in only one place.
        site = packed["attributes"].get("BEL")
        settings = CellSettings(packed["type"], parameters, tuple(clocks), bool(site))
        if not self.characterise(cell, settings):
            return None
        if site:
            x, y = re.findall(r"\d+", site)[:2]
            cell.kind, cell.fixed_at = Kind.NONE, (int(x), int(y))
        return cell
