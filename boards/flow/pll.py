"""The clocks that a board's PLL can make, within the limits of the data sheets."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from amaranth import Instance, Value

from xnorforge.base.errors import CheckError, InputError
from xnorforge.boards.catalog.board import Board


@dataclass(frozen=True)
class Clock:
    """A frequency, and the parameters of the PLL's cell that make it."""

    mhz: float
    parameters: dict[str, int]

    @property
    def hz(self) -> float:
        return self.mhz * 1e6


class Pll(ABC):
    """Each family has a subclass."""

    def __init__(self, board: Board) -> None:
        self.board = board
        if board.clock_mhz > (limit := self.fastest_oscillator_mhz()):
            raise InputError(
                f"{board.name}: clock_mhz is {board.clock_mhz}, but this chip takes at most "
                f"{limit:g} with {board.clock_standard}"
            )

    @abstractmethod
    def fastest_oscillator_mhz(self) -> float:
        """The limit of the way from the board's clock pin into the PLL."""

    @abstractmethod
    def clocks(self) -> Iterator[Clock]:
        """Those with the faster phase detector, which jitter less, come first."""

    @abstractmethod
    def instance(self, reference: Value, output: Value, locked: Value) -> Instance:
        """The cell, set to no clock in particular, with the attribute `main_pll`."""

    def fastest(self, limit_mhz: float) -> Clock:
        clocks = [clock for clock in self.clocks() if clock.mhz <= limit_mhz]
        if not clocks:
            raise CheckError(
                f"timing is missed: the design allows {limit_mhz:.1f} MHz, "
                "and the board's PLL makes no clock that slow"
            )
        return max(clocks, key=lambda clock: round(clock.mhz, 9))

    def detectors(self, slowest_mhz: float) -> Iterator[tuple[int, float]]:
        """Each input divider, and the frequency that it leaves for the phase detector."""
        for divider in range(1, int(self.board.clock_mhz / slowest_mhz) + 1):
            yield divider, self.board.clock_mhz / divider
