"""The UART: its pins on a board, and the baud rates that a bridge, a host and a clock allow."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass

from xnorforge.base.errors import CheckError, InputError
from xnorforge.boards.catalog.board import FASTEST_BAUD, SAFE_BAUD, SLOWEST_BAUD, Board, BoardPin
from xnorforge.boards.host.line import Line
from xnorforge.boards.host.serial_ports import FASTEST_MACOS_BAUD, SerialLine, find_port
from xnorforge.boards.transports.transport import Transport
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.link import uart
from xnorforge.hw.link.symbols import FEWEST_CLOCKS_PER_BIT
from xnorforge.hw.link.uart import BITS_PER_BYTE, PHASE_BITS

#: A UART loses its last bit at about 5%; the rest is left for the bridge and for jitter.
BAUD_TOLERANCE = 0.02


@dataclass(frozen=True)
class Uart(Transport):
    name, title = "uart", "UART"
    has_c_driver, late_seconds = True, 0.05

    def gateware(self, fabric: Fabric) -> uart.Uart:
        return uart.Uart()

    def pins(self, board: Board) -> list[BoardPin]:
        """The wires idle high, even with nothing attached."""
        sites = {"rx": board.rx_pin, "tx": board.tx_pin}
        return [BoardPin(*site, board.uart_standard, pulled_up=True) for site in sites.items()]

    def allowed_bauds(self, board: Board, baud: int | None = None) -> tuple[int, ...]:
        if baud is None:
            fastest = FASTEST_MACOS_BAUD if sys.platform == "darwin" else FASTEST_BAUD
            return tuple(each for each in board.bauds if each <= fastest) or board.bauds
        # A bridge makes slow rates in fine steps. Of some bridges we know only a rate that is safe.
        any_up_to = FASTEST_BAUD if board.bauds == (SAFE_BAUD,) else min(board.bauds)
        if baud not in board.bauds and not SLOWEST_BAUD <= baud <= any_up_to:
            listed = "".join(f"{each}, " for each in board.bauds if each > any_up_to)
            raise InputError(
                f"--baud is {baud}, but {board.name} takes {listed}{'or ' * bool(listed)}"
                f"any rate from {SLOWEST_BAUD} to {any_up_to}"
            )
        return (baud,)

    def choose_baud(self, clock_hz: float, bauds: Iterable[int]) -> int:
        bauds = sorted(bauds, reverse=True)
        for baud in bauds:
            made = self.settings(clock_hz, baud) * clock_hz / (1 << PHASE_BITS)
            if clock_hz >= FEWEST_CLOCKS_PER_BIT * baud and abs(made / baud - 1) <= BAUD_TOLERANCE:
                return baud
        raise CheckError(
            f"a clock of {clock_hz / 1e6:g} MHz makes none of the baud rates {bauds}; give --baud "
            f"from {clock_hz / (1 << PHASE_BITS) / BAUD_TOLERANCE / 2:.0f} "
            f"to {clock_hz / FEWEST_CLOCKS_PER_BIT:.0f}"
        )

    def settings(self, clock_hz: float, baud: float) -> int:
        return round(baud / clock_hz * (1 << PHASE_BITS))

    def bytes_per_second(self, baud: float) -> float:
        return baud / BITS_PER_BYTE

    def describe(self, board: Board, baud: int) -> str:
        return f"UART at {baud:,} baud"

    def open(self, board: Board, baud: int, port: str | None) -> AbstractContextManager[Line]:
        return closing(SerialLine(port or find_port(board), baud))
