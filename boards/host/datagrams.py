"""The line to a board on Ethernet: the protocol's bytes, cut into UDP datagrams."""

import errno
import select
import socket
import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from xnorforge.base.errors import ToolError
from xnorforge.boards.host.line import Line
from xnorforge.hw.link.ethernet.headers import UDP_PAYLOAD
from xnorforge.hw.link.ethernet.mailbox import MAILBOX_BYTES

WIRE_BYTES_PER_SECOND = 125e6
#: The most that an ordinary frame holds. It is even, so a lost datagram of waits shifts no escape.
DATAGRAM_BYTES = 1472
PREAMBLE_BYTES, FCS_BYTES, GAP_BYTES = 8, 4, 12
#: The share of the wire's time that full datagrams have for their payload.
PAYLOAD_SHARE = DATAGRAM_BYTES / (
    PREAMBLE_BYTES + UDP_PAYLOAD + DATAGRAM_BYTES + FCS_BYTES + GAP_BYTES
)
#: A round trip takes a millisecond or less, and a lost datagram costs this long.
PATIENCE_SECONDS = 0.5
#: One read takes no more datagrams than this, so that a flood cannot hold it.
MOST_READ = 256
LONGEST_DATAGRAM = 1 << 16


class DatagramLine(Line):
    """Whatever carries the datagrams may lose, repeat or reorder them."""

    bytes_per_second = WIRE_BYTES_PER_SECOND * PAYLOAD_SHARE
    buffer_bytes = MAILBOX_BYTES
    window_seconds = 0.001
    # A write, and the replies to it, fit in half of the buffer that Linux gives a socket.
    write_bytes, shortest_frame_bytes = 42 * DATAGRAM_BYTES, 40 * DATAGRAM_BYTES

    def write(self, data: bytes) -> None:
        for start in range(0, len(data), DATAGRAM_BYTES):
            self.send(data[start : start + DATAGRAM_BYTES])

    @abstractmethod
    def send(self, datagram: bytes) -> None: ...


class UdpLine(DatagramLine):
    """Its socket is connected, so it sends to one address and hears no other."""

    def __init__(self, host: str, port: int, patience: float = PATIENCE_SECONDS) -> None:
        self.name, self.patience = f"{host}:{port}", patience
        with self._errors(), ExitStack() as unless_connected:
            self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            unless_connected.callback(self.close)
            self._socket.connect((host, port))
            unless_connected.pop_all()

    def write(self, data: bytes) -> None:
        with self._errors():
            super().write(data)

    def send(self, datagram: bytes) -> None:
        try:
            self._socket.send(datagram)
        except OSError as error:
            if error.errno != errno.ENOBUFS:
                raise
            # Where Linux waits for room, other systems drop the datagram and say so.
            time.sleep(self.window_seconds)
            self._socket.send(datagram)

    def read(self, wait: bool) -> bytes:
        heard, seconds = list[bytes](), self.patience * wait
        with self._errors():
            while len(heard) < MOST_READ and select.select([self._socket], [], [], seconds)[0]:
                heard.append(self._socket.recv(LONGEST_DATAGRAM))
                seconds = 0
        return b"".join(heard)

    def close(self) -> None:
        self._socket.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ToolError(
                f"cannot reach the board at {self.name}: {error.strerror}; check the cable, and "
                "that this host has another address in the board's subnet"
            ) from error
