"""The UART's line: finding and using a board's serial port."""

import errno
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import serial
from serial.tools.list_ports import comports

from xnorforge.base.errors import InputError, ToolError
from xnorforge.boards.catalog.board import SAFE_BAUD, Board
from xnorforge.boards.host.line import Line
from xnorforge.hw.link.uart import BITS_PER_BYTE

try:
    from termios import error as TerminalError  # pyserial lets it through from a lost port
except ImportError:
    TerminalError = OSError  # type: ignore[assignment, misc]

PATIENCE_SECONDS = 1.0
#: Apple's driver for FTDI's bridges goes no faster.
FASTEST_MACOS_BAUD = 3_000_000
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


class SerialLine(Line):
    """An open serial port, which no other program can use meanwhile."""

    def __init__(self, name: str, baud: int, patience: float = PATIENCE_SECONDS) -> None:
        self.name, self.bytes_per_second = name, baud / BITS_PER_BYTE
        write_timeout = patience + SYSTEM_BUFFER_BYTES / self.bytes_per_second
        with self._errors():
            try:
                self._port = serial.Serial(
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

    @property
    def patience(self) -> float:
        return float(self._port.timeout)

    @patience.setter
    def patience(self, seconds: float) -> None:
        self._port.timeout = seconds

    def write(self, data: bytes) -> None:
        with self._errors():
            self._port.write(data)

    def read(self, wait: bool) -> bytes:
        with self._errors():
            return bytes(self._port.read(max(int(wait), self._port.in_waiting)))

    def discard_unsent(self) -> None:
        with self._errors():
            self._port.reset_output_buffer()

    def close(self) -> None:
        self._port.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, TerminalError) as error:
            remedy = REMEDIES.get(getattr(error, "errno", 0), "check --port and the cable")
            cause = getattr(error, "strerror", None) or error
            raise ToolError(f"cannot use the port {self.name}: {cause}; {remedy}") from error
