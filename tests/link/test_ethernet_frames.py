"""The frames on the RGMII pins, made and judged by scapy."""

import zlib
from ipaddress import IPv4Address

import numpy as np
import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_NOP, checksum
from scapy.layers.l2 import ARP, Dot1Q, Ether

from tests.link import bench
from tests.link.ethernet_bench import CLOCK_HZ, LINK, replies_to, wire
from xnorforge.boards.host.frames import RESTART, Report, Request
from xnorforge.boards.host.network_card import NetworkCard
from xnorforge.boards.transports.ethernet import SLOWEST_CLOCK_HZ

PREAMBLE = bytes.fromhex("55555555555555d5")
OUR_MAC, OUR_IP, PORT = "02:58:c6:33:64:4d", LINK.ip, 22606
MAC, HOST = "f0:de:f1:0a:0b:0c", "203.0.113.250"
LAYOUT = bench.deployment("tiny").layout
GREETING = RESTART + Request().encode(5, LAYOUT)[0]


def sent(packet):
    frame = bytes(packet).ljust(60, b"\0")
    return PREAMBLE + frame + zlib.crc32(frame).to_bytes(4, "little")


def to_board(*, mac=MAC, to=OUR_MAC, **fields):
    return Ether(src=mac, dst=to) / IP(**{"src": HOST, "dst": OUR_IP} | fields)


def from_board(mac=MAC, host=HOST):
    return Ether(src=OUR_MAC, dst=mac) / IP(src=OUR_IP, dst=host, id=0, flags="DF", ttl=64)


def who_has(to="ff:ff:ff:ff:ff:ff", mac=MAC, **fields):
    return Ether(src=mac, dst=to) / ARP(**{"hwsrc": mac, "psrc": HOST, "pdst": OUR_IP} | fields)


def greeting(port=777, **fields):
    return to_board(**fields) / UDP(sport=port, dport=PORT) / GREETING


@pytest.fixture(scope="module", params=[SLOWEST_CLOCK_HZ, CLOCK_HZ, 263e6])
def board(request):
    with wire("tiny", request.param) as simulator:
        yield simulator


@pytest.mark.parametrize("to", ["ff:ff:ff:ff:ff:ff", OUR_MAC])
def test_arp(board, to):
    answer = ARP(op="is-at", hwsrc=OUR_MAC, psrc=OUR_IP, hwdst=MAC, pdst=HOST)
    assert replies_to(board, sent(who_has(to))) == [sent(Ether(src=OUR_MAC, dst=MAC) / answer)]


def test_pings_of_any_size_from_any_host(board):
    rng = np.random.default_rng(0)
    for size in (0, 1, 17, 18, 19, 56, 1471, 1472, *rng.integers(200, size=40)):
        host, data = ".".join(map(str, rng.integers(1, 224, 4))), rng.bytes(size)
        numbers = {name: int(rng.integers(1 << 16)) for name in ("id", "seq")}
        ping = to_board(src=host, id=numbers["seq"]) / ICMP(type=8, **numbers) / data
        echo = from_board(host=host) / ICMP(type=0, **numbers) / data
        assert replies_to(board, sent(ping)) == [sent(echo)]


@pytest.mark.parametrize("number", [0, 1, 0xF7FE, 0xF7FF, 0xF800, 0xF8FF, 0xFFFF])
def test_a_pings_checksum_carries_round(board, number):
    [reply] = replies_to(board, sent(to_board() / ICMP(id=number)))
    assert checksum(reply[8 + 34 : 8 + 42]) == 0


def test_an_ip_checksum_carries_round_twice(board):
    """For one of these hosts, the first carry brings the sum to exactly 0x10000."""
    for last in range(-2, 3):
        low = from_board(host="203.0.0.0") / ICMP(type=0)
        host = str(IPv4Address("203.0.0.0") + Ether(bytes(low))[IP].chksum + last)
        echo = from_board(host=host) / ICMP(type=0)
        assert replies_to(board, sent(to_board(src=host) / ICMP())) == [sent(echo)]


def test_a_datagram_is_answered_to_its_sender_alone(board):
    for mac, host, port in ((MAC, HOST, 777), ("00:11:22:33:44:55", "10.255.255.255", 65535)):
        [reply] = replies_to(board, sent(greeting(port, mac=mac, src=host)))
        payload = reply[8 + 42 :][: LAYOUT.report_bytes]
        assert Report.decode(payload, LAYOUT).request_crc == Request().encode(5, LAYOUT)[1]
        assert reply == sent(
            from_board(mac, host) / UDP(sport=PORT, dport=port, chksum=0) / payload
        )


def damaged(frame, place):
    return frame[:place] + bytes([frame[place] ^ 4]) + frame[place + 1 :]


IGNORED = {
    "ARP for another host": sent(who_has(pdst="198.51.100.78")),
    "an ARP reply": sent(who_has(op="is-at")),
    "ARP to another station": sent(who_has(to="02:58:c6:33:64:4c")),
    "ARP from a group": sent(who_has(mac="01:00:5e:00:00:01")),
    "another station": sent(greeting(to="02:58:c6:33:64:4c")),
    "a broadcast frame": sent(greeting(to="ff:ff:ff:ff:ff:ff")),
    "a broadcast ping": sent(to_board(dst="255.255.255.255") / ICMP()),
    "from all stations": sent(greeting(mac="ff:ff:ff:ff:ff:ff")),
    "another host": sent(greeting(dst="199.51.100.77")),
    "another port": sent(to_board() / UDP(dport=PORT + 1) / GREETING),
    "TCP": sent(to_board() / TCP(dport=PORT) / GREETING),
    "an echo reply": sent(to_board() / ICMP(type=0)),
    "a first fragment": sent(greeting(flags="MF")),
    "a later fragment": sent(greeting(frag=185)),
    "IP options": sent(greeting(options=[IPOption_NOP()] * 4)),
    "a VLAN": sent(Ether(src=MAC, dst=OUR_MAC) / Dot1Q() / greeting()[IP]),
    "a wrong IP checksum": sent(greeting(chksum=0x1234)),
    "a packet longer than its frame": sent(greeting(len=200)),
    "a packet shorter than its headers": sent(to_board(len=27) / ICMP()),
    "a packet of no length": sent(greeting(len=0)),
    "a jumbo frame": sent(to_board() / ICMP() / bytes(3000)),
    "a ping that fills its mailbox": sent(to_board() / ICMP() / bytes(2019 + 30)),
    "a damaged ping": damaged(sent(to_board() / ICMP() / bytes(40)), 70),
    "a damaged ARP request": damaged(sent(who_has()), -1),
    "a damaged datagram": damaged(sent(greeting()), 8 + 7),
    "a runt": PREAMBLE + bytes(who_has()) + zlib.crc32(bytes(who_has())).to_bytes(4, "little"),
    "a stranger in mid-session": sent(to_board() / UDP(sport=9, dport=PORT) / GREETING[4:]),
}


def test_what_is_not_for_the_board_gets_no_answer(board):
    assert [name for name, frame in IGNORED.items() if replies_to(board, frame)] == []
    for frame in IGNORED.values():
        assert len(replies_to(board, frame, sent(greeting()))) == 1


def test_scraps_of_frames_do_not_stop_it(board):
    whole = sent(greeting())
    for length in range(1, len(whole)):
        board.transfer(whole[:length])
    assert len(replies_to(board, whole)) <= 1
    assert len(replies_to(board, whole)) == 1


def test_back_to_back_pings_get_right_answers_or_none(board):
    pings = [ICMP(seq=n) / bytes(n * 37 % 300) for n in range(1, 60)]
    echoes = [sent(from_board() / ICMP(type=0, seq=p.seq) / bytes(p.payload)) for p in pings]
    replies = replies_to(board, *(sent(to_board() / ping) for ping in pings))
    assert replies == [echo for echo in echoes if echo in replies]
    assert len(replies) > len(pings) / 2


def test_the_simulated_hosts_own_frames():
    card, other = NetworkCard(LINK.address), {"mac": "02:58:c6:33:64:4c", "src": "198.51.100.76"}
    for payload in (b"x", bytes(range(200))):
        request = to_board(**other, id=0, flags="DF") / UDP(sport=7, dport=PORT, chksum=0) / payload
        assert card.wrap(payload, 7) == sent(request)
        reply = sent(from_board(*other.values()) / UDP(sport=PORT, dport=7, chksum=0) / payload)
        assert card.unwrap(reply) == (payload, 7)
        assert not any(card.unwrap(damaged(reply, place)) for place in range(len(reply)))
