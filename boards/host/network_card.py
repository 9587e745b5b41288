"""What a host's network card and IP stack would do, for a board that is only simulated."""

import struct
import zlib
from ipaddress import IPv4Address

from xnorforge.boards.host.datagrams import FCS_BYTES, PREAMBLE_BYTES
from xnorforge.hw.link.ethernet import headers
from xnorforge.hw.link.ethernet.headers import IP_HEADER, IP_PAYLOAD, UDP_PAYLOAD, UDP_PORT

PREAMBLE = b"\x55" * (PREAMBLE_BYTES - 1) + b"\xd5"
SHORTEST_FRAME = 60


class NetworkCard:
    """Its frames are the bytes on the wire, from the preamble to the FCS."""

    def __init__(self, board: IPv4Address) -> None:
        self._board, self._host = board, IPv4Address(int(board) ^ 1)

    def wrap(self, payload: bytes, port: int) -> bytes:
        """A datagram from the host's `port`."""
        return _frame(self._host, port, self._board, UDP_PORT, payload)

    def unwrap(self, frame: bytes) -> tuple[bytes, int] | None:
        """A datagram's payload and the host's port, unless anything is amiss with the frame."""
        inner = frame[PREAMBLE_BYTES:-FCS_BYTES]
        if len(inner) < SHORTEST_FRAME:
            return None
        _, port, length = struct.unpack_from("!3H", inner, IP_PAYLOAD)
        payload = inner[UDP_PAYLOAD : IP_PAYLOAD + length]
        is_sound = frame == _frame(self._board, UDP_PORT, self._host, port, payload)
        return (payload, port) if is_sound else None


def on_the_wire(frame: bytes) -> bytes:
    padded = frame.ljust(SHORTEST_FRAME, b"\0")
    return PREAMBLE + padded + zlib.crc32(padded).to_bytes(FCS_BYTES, "little")


def _frame(source: IPv4Address, port: int, target: IPv4Address, to: int, payload: bytes) -> bytes:
    """With the choices that the board makes for its own."""
    length = UDP_PAYLOAD + len(payload)
    before = struct.pack(
        "!BxHxxBxBB",
        *(headers.WITHOUT_OPTIONS, length - IP_HEADER, headers.DONT_FRAGMENT),
        *(headers.TIME_TO_LIVE, headers.UDP),
    )
    addresses = source.packed + target.packed
    checksum = -int.from_bytes(before + addresses) % 0xFFFF
    stations = headers.mac_address(target) + headers.mac_address(source)
    udp = struct.pack("!3Hxx", port, to, length - IP_PAYLOAD)
    ip = before + checksum.to_bytes(2) + addresses
    return on_the_wire(stations + headers.IPV4 + ip + udp + payload)
