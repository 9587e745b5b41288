"""What the flow must know of a chip family. `families/` has one package for each."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from xnorforge.boards.catalog.board import BoardPin
from xnorforge.boards.catalog.chip import Chip
from xnorforge.boards.flow.gates.circuit import GateModel
from xnorforge.boards.flow.placement.model import PlacerModel
from xnorforge.boards.flow.pll import Clock, Pll
from xnorforge.compiler.device import Device

# A design, a module or a cell, as Yosys and nextpnr write them.
Json = dict[str, Any]

LUT_ROWS = 16
ALWAYS_ONE = "1" * LUT_ROWS


class LutCell(NamedTuple):
    """The names of a LUT4's cell, of its ports and of the parameter that holds its table."""

    type: str
    inputs: tuple[str, ...]
    output: str
    table: str


class Unfinished(NamedTuple):
    """A routed design whose constants are yet to be set. The cells are part of `design`.

    `configuration` is nextpnr's text for the bitstream. Each of the `constant_luts` gives 0, and
    those among `ones` are to give 1.
    """

    design: Json
    configuration: str
    pll: Json
    constant_luts: list[Json]
    ones: list[Json]


@dataclass(frozen=True, kw_only=True)
class FlowFamily:
    #: The family's package, whose source is part of the key of all that is cached for it.
    folder: Path
    #: The default of `--time-budget`.
    budget_seconds: Callable[[Device], int]

    synthesis_command: Callable[[Device], str]
    #: The label of that command's first step after elaboration.
    step_after_elaboration: str
    #: Options of `dfflegalize`. Registers in a tile share controls, so a reset or an enable with
    #: few users would hold a tile to itself and barely move in the placer. It becomes logic.
    fewest_control_users: str
    #: A pattern for the types of its flip-flops after synthesis.
    flip_flop_types: str
    lut: LutCell
    #: Edits the module that Yosys has made.
    improve_synthesised: Callable[[Json], None] | None = None

    #: nextpnr's option for the file of pin constraints, and that file's text for one pin.
    pins_option: str
    pin_constraint: Callable[[BoardPin], str]
    #: A pattern for nextpnr's name of a clock that comes from a pin, with the port as its group.
    pin_clock: str
    #: The types that nextpnr counts as logic cells and as block RAMs.
    logic_cell_type: str
    block_ram_type: str
    #: The types whose inputs nextpnr ties to constants by leaving them without a net.
    tied_types: tuple[str, ...] = ()
    #: Edits the module that nextpnr has packed, and gives the number of logic cells saved. It is
    #: told by how many the module exceeds what routes well.
    improve_packed: Callable[[Json, int], int] | None = None
    placer: PlacerModel

    pll: type[Pll]
    #: The fastest clock for a chip and a design's numbers of block RAMs and SPRAMs.
    ceiling_mhz: Callable[[Chip, int, int], float]

    #: nextpnr's option for writing `Unfinished.configuration`.
    configuration_option: str
    #: Works in a scratch folder. Gives the bitstream, and the design with its constants read back.
    finish: Callable[[Unfinished, Chip, Clock, Path], tuple[bytes, Json]]
    gates: GateModel

    def source(self) -> list[bytes]:
        return [path.read_bytes() for path in sorted(self.folder.glob("*.py"))]
