"""What a build and a host must know of a transport."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager

from xnorforge.boards.catalog.board import Board, BoardPin
from xnorforge.boards.host.line import Line
from xnorforge.hw.link import transport


class Transport(ABC):
    """A baud rate is the number of bits a second on its wires, with whatever they add."""

    @abstractmethod
    def gateware(self) -> transport.Transport: ...

    @abstractmethod
    def pins(self, board: Board) -> list[BoardPin]:
        """One for each of the gateware's pins."""

    @abstractmethod
    def allowed_bauds(self, board: Board, baud: int | None = None) -> tuple[int, ...]:
        """The rate that was asked for, or else those of the board's that this host can use."""

    @abstractmethod
    def choose_baud(self, clock_hz: float, bauds: Iterable[int]) -> int:
        """The highest of these rates that the gateware can keep at this clock."""

    @abstractmethod
    def settings(self, clock_hz: float, baud: float) -> int:
        """The gateware's settings as one word, the first in the lowest bits."""

    @abstractmethod
    def bytes_per_second(self, baud: float) -> float: ...

    @abstractmethod
    def open(self, board: Board, baud: int, port: str | None) -> AbstractContextManager[Line]:
        """The line to a real board, at the place that the user gave with --port, if any."""
