"""`Device`: a chip, as the planner sees it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Device:
    """`luts` counts logic cells as nextpnr does. `clock_mhz` is typical of a well-filled chip."""

    name: str
    family: str
    luts: int
    brams: int
    clock_mhz: float
    sprams: int = 0
