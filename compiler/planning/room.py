"""`Room`: how much of a chip a design can fill, and still be routed at a good clock."""

from typing import NamedTuple

from xnorforge.compiler.device import Device
from xnorforge.compiler.families import ANY_DEVICE
from xnorforge.compiler.families.family import Flow
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.planning.candidates import Lineup
from xnorforge.compiler.stages.stage import Stage

# Buses that cross a chip of more cells than this get long, so their stage gets less of the chip:
# a share that falls with this power of its size.
LARGE_CHIP, REACH_POWER = 24_288, 0.22
# Copies of an engine are tried as long as each has this share of such a chip. No bus runs between
# them, so they may be packed a little closer than one engine is.
LEAST_COPY, COPY_PACKING = 0.8, 1.04
# A chip is this much longer one way than the other.
ASPECT = 1.35
# A stage routes well with this many wires one way, times the root of the chip's cells.
EASY_WIRES = 6.5


class Room(NamedTuple):
    """A `fill` below 1 leaves more of the chip empty."""

    device: Device
    fill: float

    @property
    def copy_counts(self) -> list[int]:
        """Those above 1 that are worth trying. Three would lie in strips, which route slowly."""
        most = 1 if self.device == ANY_DEVICE else int(self.device.luts / (LEAST_COPY * LARGE_CHIP))
        return [count for count in (2, 4) if count <= most]

    def most_cells(self, flow: Flow, copies: int = 1) -> float:
        """For stages without buses."""
        return self.device.luts * self.fill * flow.routable * (COPY_PACKING if copies > 1 else 1)

    def cells(self, layout: Lineup | Plan, flow: Flow) -> float:
        has_buses = any(any(stage.buses) for stage in layout.stages)
        return self.most_cells(flow, layout.copies) * (
            self._reach(layout.copies) if has_buses else 1
        )

    def crowding(self, stage: Stage, copies: int) -> float:
        """Above 1, the wires of its buses cost clock."""
        fewer, more = sorted(stage.buses)
        easy = EASY_WIRES * self._reach(copies) * (self.device.luts / copies) ** 0.5
        return max(1, float(max(fewer, more / ASPECT) / easy))

    def _reach(self, copies: int) -> float:
        """Below 1, each copy's part of the chip is so large that its buses get long."""
        if self.device == ANY_DEVICE:
            return 1
        return float(min(1, LARGE_CHIP * copies / self.device.luts) ** REACH_POWER)
