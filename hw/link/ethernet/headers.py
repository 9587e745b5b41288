"""The headers of the frames that the board takes and sends, byte by byte."""

from collections.abc import Mapping, Sequence
from ipaddress import IPv4Address
from typing import Any, NamedTuple

from amaranth import Value
from amaranth.lib import data

from xnorforge.hw.link.format import RESTART_MARK

UDP_PORT = 22606
#: Before the IP address, this makes a MAC address of the kind that no maker is assigned.
MAC_PREFIX = bytes([0x02, 0x58])

# Where fields begin in a frame.
SOURCE_MAC, ETHER_TYPE, IP_HEADER, IP_LENGTH, IP_FLAGS, IP_PROTOCOL = 6, 12, 14, 16, 20, 23
IP_SOURCE, IP_DESTINATION, IP_PAYLOAD = 26, 30, 34
ARP_SOURCE, ARP_TARGET = 28, 38
#: Here a ping has its checksum and a datagram its destination port. A ping's rest is echoed.
SECOND_WORD, PING_PAYLOAD, UDP_PAYLOAD = 36, 38, 42

IPV4, ARP_FOR_IPV4 = bytes.fromhex("0800"), bytes.fromhex("0806 0001 0800 06 04")
ARP_REQUEST, ARP_REPLY = b"\0\1", b"\0\2"
ICMP, UDP = 1, 17
ECHO_REQUEST, ECHO_REPLY = b"\x08\0", b"\0\0"
WITHOUT_OPTIONS, DONT_FRAGMENT, TIME_TO_LIVE = 0x45, 0x40, 64

#: Whom a frame is from or for. `word` is a datagram's port, or a ping's checksum.
Address = data.StructLayout({"word": 16, "ip": 32, "mac": 48})
Header = Sequence[int | Value]


class Wanted(NamedTuple):
    """A byte whose bits under `mask` are those of `value`."""

    value: int
    mask: int = 0xFF


def mac_address(ip: IPv4Address) -> bytes:
    return MAC_PREFIX + ip.packed


def rules(ip: IPv4Address) -> dict[str, Mapping[int, Wanted]]:
    """What must stand at which places of a frame, for each thing that can be said of it."""
    from_one_station = {SOURCE_MAC: Wanted(0, mask=1)}
    whole_and_short = {
        IP_LENGTH: Wanted(0, mask=0xF8),
        IP_FLAGS: Wanted(0, mask=0x3F),
        IP_FLAGS + 1: Wanted(0),
    }
    return {
        "unicast": _at(0, mac_address(ip)),
        "broadcast": _at(0, b"\xff" * 6),
        "arp": from_one_station
        | _at(ETHER_TYPE, ARP_FOR_IPV4 + ARP_REQUEST)
        | _at(ARP_TARGET, ip.packed),
        "ip": from_one_station
        | _at(ETHER_TYPE, IPV4 + bytes([WITHOUT_OPTIONS]))
        | whole_and_short
        | _at(IP_DESTINATION, ip.packed),
        "ping": _at(IP_PROTOCOL, bytes([ICMP])) | _at(IP_PAYLOAD, ECHO_REQUEST),
        "udp": _at(IP_PROTOCOL, bytes([UDP])) | _at(SECOND_WORD, UDP_PORT.to_bytes(2)),
        "restart": _at(UDP_PAYLOAD, RESTART_MARK),
    }


def _at(start: int, values: bytes) -> dict[int, Wanted]:
    return {place: Wanted(value) for place, value in enumerate(values, start)}


class Fields(NamedTuple):
    """What varies among replies, each as its bytes in the order of the wire."""

    mac: Header
    ip: Header
    port: Header
    ip_length: Header
    ip_checksum: Header
    udp_length: Header
    ping_checksum: Header


def reply_headers(ip: IPv4Address, to: Fields) -> dict[str, Header]:
    """A datagram goes without a checksum, which IPv4 allows. The protocol has its own CRC."""
    own = mac_address(ip)

    def in_ip(protocol: int, *rest: Any) -> Header:
        opening = WITHOUT_OPTIONS, 0, *to.ip_length, 0, 0, DONT_FRAGMENT, 0, TIME_TO_LIVE, protocol
        return [*to.mac, *own, *IPV4, *opening, *to.ip_checksum, *ip.packed, *to.ip, *rest]

    return {
        "arp": [*to.mac, *own, *ARP_FOR_IPV4, *ARP_REPLY, *own, *ip.packed, *to.mac, *to.ip],
        "ping": in_ip(ICMP, *ECHO_REPLY, *to.ping_checksum),
        "udp": in_ip(UDP, *UDP_PORT.to_bytes(2), *to.port, *to.udp_length, 0, 0),
    }
