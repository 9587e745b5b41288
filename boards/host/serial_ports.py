"""Finding and opening a board's serial port."""

import errno
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import serial
from serial.tools.list_ports import comports

from xnorforge.base.errors import InputError, ToolError
from xnorforge.boards.catalog.board import SAFE_BAUD, Board
from xnorforge.boards.protocol import BITS_PER_BYTE, FASTEST_MACOS_BAUD

try:
    from termios import error as TerminalError  # pyserial lets it through from a lost port
except ImportError:
    TerminalError = OSError  # type: ignore[assignment, misc]

PATIENCE_SECONDS = 1.0
#: A write may have to wait for the system's whole buffer to go out.
SYSTEM_BUFFER_BYTES = 16384
#: Where the UART is among a bridge's ports. They count from the end, as programming can take the
#: first one away. That one drives the configuration pins and must not be written to.
UART_PLACES = {"0403:6011": -2, "1209:b1c0": -2}
REMEDIES = {
    errno.EACCES: "`xnorforge doctor` shows how to get access",
    errno.EAGAIN: "another program is using it",
    errno.EBUSY: "another program is using it",
}


def find_port(board: Board) -> str:
    """The port of the one board of this kind that is plugged in."""
    bridges = defaultdict(list)
    for port in sorted(comports(), key=_channel_order):
        usb_id = f"{port.vid or 0:04x}:{port.pid or 0:04x}"
        if usb_id in board.usb_ids:
            bridges[usb_id, _bridge_of(port)].append(str(port.device))
    found = [ports[UART_PLACES.get(usb_id, -1) :][0] for (usb_id, _), ports in bridges.items()]
    if len(found) > 1:
        raise InputError(f"the {board.name} could be on {' or '.join(found)}; choose with --port")
    if not found:
        raise ToolError(
            f"found no serial port of a {board.name}; plug it in, name its port with --port, or "
            "simulate it with --port virtual"
        )
    return found[0]


def _bridge_of(port: Any) -> str:
    """Windows hides where an FTDI bridge is, but gives its serial number and the port's letter."""
    return str(
        port.location.partition(":")[0] if port.location else (port.serial_number or "")[:-1]
    )


def _channel_order(port: Any) -> tuple[str, int, str]:
    """Where nothing else tells a bridge's ports apart, COM9 comes before COM10."""
    return port.location or port.serial_number or "", len(port.device), port.device


def open_port(name: str, baud: int, patience: float = PATIENCE_SECONDS) -> Any:
    """`patience` is how many seconds late the board may be."""
    write_timeout = patience + SYSTEM_BUFFER_BYTES * BITS_PER_BYTE / baud
    with port_errors(name):
        try:
            return serial.Serial(
                name, baud, timeout=patience, write_timeout=write_timeout, exclusive=True
            )
        except (ValueError, OSError) as error:
            # pyserial has a class of its own for a port that will not open at any rate.
            if isinstance(error, serial.SerialException):
                raise
            slower = FASTEST_MACOS_BAUD if baud > FASTEST_MACOS_BAUD else SAFE_BAUD
            raise ToolError(
                f"cannot set {name} to {baud} baud: {error}; build again with --baud {slower}"
            ) from error


@contextmanager
def port_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, TerminalError) as error:
        remedy = REMEDIES.get(getattr(error, "errno", 0), "check --port and the cable")
        cause = getattr(error, "strerror", None) or error
        raise ToolError(f"cannot use the port {name}: {cause}; {remedy}") from error
