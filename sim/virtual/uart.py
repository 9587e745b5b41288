"""The virtual board's UART, as a serial port that the host opens like any other."""

import os
import select
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.resources import files

from xnorforge.base.errors import ToolError
from xnorforge.boards.host.line import Line
from xnorforge.boards.host.serial_ports import SerialLine
from xnorforge.boards.transports.uart import Uart
from xnorforge.sim.virtual.board import PATIENCE_SECONDS, Bridge, VirtualBoard

#: Replies wait until this many bytes have been simulated.
CHUNK_BYTES = 256


def arguments(clock_hz: float, baud: int, bridge_error: float = 0) -> tuple[float, ...]:
    """Those of uart.h, for a bridge whose rate is off by `bridge_error`."""
    return Uart().settings(clock_hz, baud), clock_hz / baud / (1 + bridge_error)


@contextmanager
def open_line(board: VirtualBoard, baud: int, patience: float = PATIENCE_SECONDS) -> Iterator[Line]:
    with serial_port(board) as name, closing(SerialLine(name, baud, patience)) as line:
        yield line


@contextmanager
def serial_port(board: VirtualBoard) -> Iterator[str]:
    """The name of a pseudo-terminal that leads to the board, which is closed with it."""
    import tty  # not on Windows, where real boards still work

    with closing(board):
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        name = os.ttyname(theirs)
        bridge = threading.Thread(target=_carry, args=(board, ours), daemon=True)
        bridge.start()
        try:
            yield name
        finally:
            board.stop()
            os.close(theirs)
            bridge.join()


def _carry(board: VirtualBoard, terminal: int) -> None:
    """Carry bytes both ways. Closing the terminal tells a host that the board is gone."""
    os.set_blocking(terminal, False)
    unread = bytearray()
    with suppress(ToolError, OSError):
        while True:
            # The host may be busy writing, so never wait for it to read.
            readable, writable, _ = select.select([terminal], [terminal] * bool(unread), [], 0.1)
            with suppress(BlockingIOError):
                if writable:
                    del unread[: os.write(terminal, unread)]
            with suppress(BlockingIOError):
                unread += board.transfer(os.read(terminal, CHUNK_BYTES) if readable else b"")
    os.close(terminal)


BRIDGE = Bridge(
    files(__package__) / "uart.h", arguments, lambda board, build: open_line(board, build.baud)
)
