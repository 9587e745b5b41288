"""A packed cell as the placer sees it. Delays are in nanoseconds."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from xnorforge.boards.flow.placement.floor import SLOTS, Kind

# A slot holds one cell in each of its tiers, such as a LUT and a flip-flop.
MOST_TIERS = 3
TILE_TRACKS = 32  # the wires into a tile, in a family whose cells count their `tracks`
# Rough figures for every family: few critical paths end at a memory or a pin.
MEMORY_SETUP, PIN_SETUP = 0.3, 0.2


@dataclass
class Cell:
    """Cells with unequal `tile_class` cannot share a tile, nor with unequal `pair_class` a slice.

    `through` lists combinational paths, `setups` the ports that end a path, and `launch` is the
    delay of any output that no path leads to. `tracks` are those that it takes of `TILE_TRACKS`,
    and `class_tracks` those that its whole class takes. `part_of` names a set of cells that fill
    one tile together, and this one's slot there.
    """

    name: str
    kind: Kind
    inputs: dict[str, int]
    outputs: dict[str, int]
    tier: int = 0
    alignment: int = 1
    tile_class: Hashable = None
    pair_class: Hashable = None
    tracks: int = 0
    class_tracks: int = 0
    through: list[tuple[str, str, float]] = field(default_factory=list)
    setups: dict[str, float] = field(default_factory=dict)
    launch: float = 0.0
    fixed_at: tuple[int, int] | None = None
    part_of: tuple[str, int] | None = None

    def make_memory(self, kind: Kind, launch: float) -> None:
        self.kind, self.alignment, self.launch = kind, SLOTS, launch
        self.setups = dict.fromkeys(self.inputs, MEMORY_SETUP)

    def make_pin(self, registered: bool) -> None:
        self.setups = dict.fromkeys(self.inputs, PIN_SETUP) if registered else {}
