"""The virtual board's RGMII pins, as a UDP port on the loopback address."""

import select
import socket
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.resources import files
from ipaddress import IPv4Address
from typing import cast

from xnorforge.base.errors import ToolError
from xnorforge.boards.host.datagrams import DATAGRAM_BYTES, WIRE_BYTES_PER_SECOND, UdpLine
from xnorforge.boards.host.line import Line
from xnorforge.boards.host.network_card import NetworkCard
from xnorforge.boards.manifest import Build
from xnorforge.boards.transports.ethernet import Ethernet
from xnorforge.sim.virtual.board import PATIENCE_SECONDS, Bridge, VirtualBoard

LOOPBACK = "127.0.0.1"
#: How often an idle port looks whether it is to close.
POLL_SECONDS = 0.1


def arguments(clock_hz: float, baud: int) -> tuple[float, ...]:
    return (clock_hz / WIRE_BYTES_PER_SECOND,)


def frames_in(heard: bytes) -> Iterator[bytes]:
    """Those of one message from ethernet.h."""
    while heard:
        end = 2 + int.from_bytes(heard[:2], "little")
        yield heard[2:end]
        heard = heard[end:]


class VirtualPort:
    """UDP port `number` leads to the board at `address`, which is closed with it."""

    def __init__(self, board: VirtualBoard, address: IPv4Address) -> None:
        self._board, self._card = board, NetworkCard(address)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind((LOOPBACK, 0))
        self._socket.setblocking(False)
        self.number: int = self._socket.getsockname()[1]
        self._frames, self._lock = deque[bytes](), threading.Lock()
        self._closing = threading.Event()
        self._carrier = threading.Thread(target=self._carry, daemon=True)
        self._carrier.start()

    def collect(self) -> None:
        """Empty the socket, which holds far less than a host can send while the board takes one."""
        with self._lock, suppress(OSError):
            while True:
                payload, (_, port) = self._socket.recvfrom(DATAGRAM_BYTES)
                self._frames.append(self._card.wrap(payload, port))

    def close(self) -> None:
        self._closing.set()
        self._board.stop()
        self._carrier.join()
        self._board.close()

    def _carry(self) -> None:
        # The first empty message lets the board's reset end.
        with self._socket, suppress(ToolError):
            self._deliver(self._board.transfer(b""))
            while not self._closing.is_set():
                self.collect()
                if not self._frames:
                    select.select([self._socket], [], [], POLL_SECONDS)
                    continue
                self._deliver(self._board.transfer(self._frames.popleft()))
                self.collect()
                if not self._frames:
                    self._deliver(self._board.transfer(b""))

    def _deliver(self, heard: bytes) -> None:
        for datagram in filter(None, map(self._card.unwrap, frames_in(heard))):
            self._socket.sendto(datagram[0], (LOOPBACK, datagram[1]))


class _VirtualLine(UdpLine):
    def __init__(self, port: VirtualPort) -> None:
        super().__init__(LOOPBACK, port.number, PATIENCE_SECONDS)
        self._port = port

    def write(self, data: bytes) -> None:
        super().write(data)
        self._port.collect()


@contextmanager
def open_line(board: VirtualBoard, build: Build) -> Iterator[Line]:
    address = cast(Ethernet, build.transport).address
    with closing(VirtualPort(board, address)) as port, closing(_VirtualLine(port)) as line:
        yield line


BRIDGE = Bridge(files(__package__) / "ethernet.h", arguments, open_line)
