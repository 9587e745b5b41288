"""What a build and a host must know of a transport."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from amaranth import Module

from xnorforge.boards.catalog.board import Board, BoardPin
from xnorforge.boards.host.line import Line
from xnorforge.compiler.planning.target import NO_SURCHARGE, Surcharge
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.link import transport
from xnorforge.hw.link.link import Link


@dataclass(frozen=True)
class Transport(ABC):
    """Its fields are the user's choices, named as the keywords of `build`.

    A baud rate is the number of bits a second on its wires, with whatever they add.
    """

    #: As `--link` spells it, and as people do.
    name: ClassVar[str]
    title: ClassVar[str]
    #: Whether its `library` instantiates the family's cells, which a simulator needs models of.
    uses_pin_cells: ClassVar[bool] = False
    #: Whether a build has C with which a microcontroller drives it.
    has_c_driver: ClassVar[bool] = False
    #: How long a reply may lie in a buffer, such as a USB bridge's, before that driver gets it.
    late_seconds: ClassVar[float] = 0

    def to_dict(self) -> dict[str, Any]:
        return {"link": self.name, **asdict(self)}

    @abstractmethod
    def gateware(self, fabric: Fabric) -> transport.Transport: ...

    def library(self, board: Board) -> str:
        """The Verilog of other people's modules that the gateware instantiates."""
        return ""

    def surcharge(self, board: Board) -> Surcharge:
        return NO_SURCHARGE

    def suits(self, board: Board) -> bool:
        return True

    @abstractmethod
    def pins(self, board: Board) -> list[BoardPin]:
        """Where the gateware's pins lie. It raises `InputError` if the board has none for them."""

    def ports(self, m: Module, system: Link, board: Board) -> list[Any]:
        """The top module's port for each of those."""
        return [getattr(system, pin.port) for pin in self.pins(board)]

    def pin_clocks(self, baud: int) -> dict[str, float]:
        """The pins that are clocks, with their frequencies in Hz."""
        return {}

    @abstractmethod
    def allowed_bauds(self, board: Board, baud: int | None = None) -> tuple[int, ...]:
        """The rate that was asked for, or else those of the board's that this host can use."""

    @abstractmethod
    def choose_baud(self, clock_hz: float, bauds: Iterable[int]) -> int:
        """The highest of these rates that the gateware can keep at this clock."""

    def settings(self, clock_hz: float, baud: float) -> int:
        """The gateware's settings as one word, the first in the lowest bits."""
        return 0

    @abstractmethod
    def bytes_per_second(self, baud: float) -> float: ...

    @abstractmethod
    def describe(self, board: Board, baud: int) -> str:
        """What a person needs to know to reach the board."""

    @abstractmethod
    def open(self, board: Board, baud: int, port: str | None) -> AbstractContextManager[Line]:
        """The line to a real board, at the place that the user gave with --port, if any."""
