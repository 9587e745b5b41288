"""The line to an SPI target, from a Linux host or from anything else that can swap bytes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from xnorforge.base.errors import ToolError
from xnorforge.boards.host.frames import WAIT
from xnorforge.boards.host.line import Line

#: Enough to bring out the end of a report, which lags the protocol by the target's registers.
CLOSING_WAITS = 2


class SpiLine(Line):
    """`swap` sends bytes, and gives as many: those that came in the same clocks."""

    # Replies come only while we send, so waiting longer brings none.
    patience = float("inf")

    def __init__(self, name: str, baud: float, swap: Callable[[bytes], bytes]) -> None:
        self.name, self.bytes_per_second, self._swap = name, baud / 8, swap
        self._unread, self._may_lag = bytearray(), False

    def write(self, data: bytes) -> None:
        self._unread += self._swap(data)
        self._may_lag = True

    def read(self, wait: bool) -> bytes:
        if wait and self._may_lag:
            self.write(WAIT * CLOSING_WAITS)
            self._may_lag = False
        data, self._unread = bytes(self._unread), bytearray()
        return data


@contextmanager
def open_spidev(path: str, baud: int) -> Iterator[SpiLine]:
    if not sys.platform.startswith("linux"):
        raise ToolError("only a Linux host can reach a board over SPI")
    from periphery import SPI  # it does not load on Windows

    def swap(data: bytes) -> bytes:
        with _errors(path):
            return bytes(device.transfer(data))

    with _errors(path):
        device = SPI(path, mode=0, max_speed=baud)
    with device:
        yield SpiLine(path, baud, swap)


@contextmanager
def _errors(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ToolError(
            f"cannot use the SPI device {path}: {error.strerror}; check --port"
        ) from error
