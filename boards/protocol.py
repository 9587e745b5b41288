"""The link's baud rate, and the inferences that it carries."""

import sys
from collections.abc import Iterable

from xnorforge.base.errors import CheckError, InputError
from xnorforge.boards.catalog.board import FASTEST_BAUD, SAFE_BAUD, SLOWEST_BAUD, Board
from xnorforge.compiler.ports import Ports
from xnorforge.hw.link.format import (
    FEWEST_CLOCKS_PER_BIT,
    PHASE_BITS,
    whole_bytes,
)

BITS_PER_BYTE = 10  # with the start and stop bits
#: A UART loses its last bit at about 5%; the rest is left for the bridge and for jitter.
BAUD_TOLERANCE = 0.02
#: Apple's driver for FTDI's bridges goes no faster.
FASTEST_MACOS_BAUD = 3_000_000


def fastest_host_baud() -> int:
    return FASTEST_MACOS_BAUD if sys.platform == "darwin" else FASTEST_BAUD


def allowed_bauds(board: Board, baud: int | None = None) -> tuple[int, ...]:
    """The rate that was asked for, or else those of the board's that this host can open."""
    if baud is None:
        return tuple(each for each in board.bauds if each <= fastest_host_baud()) or board.bauds
    # A bridge makes slow rates in fine steps. Of some bridges we know only a rate that is safe.
    any_up_to = FASTEST_BAUD if board.bauds == (SAFE_BAUD,) else min(board.bauds)
    if baud not in board.bauds and not SLOWEST_BAUD <= baud <= any_up_to:
        listed = "".join(f"{each}, " for each in board.bauds if each > any_up_to)
        raise InputError(
            f"--baud is {baud}, but {board.name} takes {listed}{'or ' * bool(listed)}"
            f"any rate from {SLOWEST_BAUD} to {any_up_to}"
        )
    return (baud,)


def baud_step(clock_hz: float, baud: float) -> int:
    return round(baud / clock_hz * (1 << PHASE_BITS))


def choose_baud(clock_hz: float, bridge_bauds: Iterable[int]) -> int:
    """The highest of the bridge's rates that the link can keep at this clock."""
    bauds = sorted(bridge_bauds, reverse=True)
    for baud in bauds:
        made = baud_step(clock_hz, baud) * clock_hz / (1 << PHASE_BITS)
        if clock_hz >= FEWEST_CLOCKS_PER_BIT * baud and abs(made / baud - 1) <= BAUD_TOLERANCE:
            return baud
    raise CheckError(
        f"a clock of {clock_hz / 1e6:g} MHz makes none of the baud rates {bauds}; give --baud "
        f"from {clock_hz / (1 << PHASE_BITS) / BAUD_TOLERANCE / 2:.0f} "
        f"to {clock_hz / FEWEST_CLOCKS_PER_BIT:.0f}"
    )


def sample_bytes(ports: Ports) -> int:
    return ports.planes * whole_bytes(ports.codes)


def link_rate(ports: Ports, baud: int) -> float:
    """Inferences a second if the busier direction of the line carried nothing but payload."""
    return baud / BITS_PER_BYTE / max(sample_bytes(ports), whole_bytes(1 + ports.output_width))
