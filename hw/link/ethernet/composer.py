"""Making the frames that the board sends."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce
from ipaddress import IPv4Address
from operator import or_

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.link.ethernet import headers
from xnorforge.hw.link.ethernet.feeder import Feeder
from xnorforge.hw.link.ethernet.headers import Address, Fields, Header
from xnorforge.hw.link.ethernet.mailbox import FETCH_LATENCY, Count
from xnorforge.hw.pipeline import delay, stretch

KINDS = ("arp", "ping", "udp")
#: What to send: one of the kinds, to whom, and how many bytes follow the header.
Order = data.StructLayout({**dict.fromkeys(KINDS, 1), "to": Address, "payload": Count})
#: After a frame, the clocks until its last byte is made and the next order's counts are true.
REST_CLOCKS = 4
#: As many bytes as two levels of LUTs choose among.
BYTES_PER_CHOICE = 8


class Composer(wiring.Component):
    """For each order, a frame with no gap in it. Bit 8 of `o` marks its last byte.

    An order must be on offer in the clock in which it is taken, and may be withdrawn before. Each
    `fetch_ping` or `fetch_udp` asks for a byte of payload, as a `Mailbox` gives it.
    """

    def __init__(self, ip: IPv4Address) -> None:
        self.ip = ip
        fetches = {"fetch_ping": Out(1), "fetch_udp": Out(1), "ping": In(8), "udp": In(8)}
        streams = {"orders": In(stream.Signature(Order)), "o": Out(stream.Signature(9))}
        super().__init__({**streams, **fetches})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.feeder = feeder = Feeder(9, FETCH_LATENCY + 1)
        wiring.connect(m, feeder.o, wiring.flipped(self.o))
        order = Signal(Order, reset_less=True)
        with m.If(self.orders.ready):
            m.d.sync += order.eq(self.orders.payload)
        headers_by_kind = headers.reply_headers(self.ip, self.fields(m, order))

        go, starts = feeder.go, self.orders.valid & self.orders.ready
        place = Signal(max(map(len, headers_by_kind.values())))
        busy, in_payload, left = Signal(), Signal(), Signal(Count, reset_less=True)
        header_ends = Mux(order.ping, place[len(headers_by_kind["ping"]) - 1], place[-1])
        on_last = Mux(order.arp, header_ends, in_payload & left[-1])
        with m.If(go):
            m.d.sync += [
                place.eq(place << 1),
                in_payload.eq((in_payload | header_ends) & ~on_last),
                busy.eq(busy & ~on_last),
            ]
            with m.If(order.ping):
                m.d.sync += place[len(headers_by_kind["ping"])].eq(0)
        # It counts from the bytes less two, so that its sign marks the last.
        with m.If(place[0] | (go & in_payload)):
            m.d.sync += left.eq(Mux(place[0], order.payload, left) - 1)
        with m.If(starts):
            m.d.sync += place[0].eq(1), busy.eq(1)
        resting = stretch(m, busy, REST_CLOCKS)
        m.d.sync += self.orders.ready.eq(~(starts | busy | resting))

        fetches = {kind: go & in_payload & order[kind] for kind in ("ping", "udp")}
        m.d.comb += self.fetch_ping.eq(fetches["ping"]), self.fetch_udp.eq(fetches["udp"])
        parts = _header_parts(m, headers_by_kind, order, place)
        parts += [
            Mux(delay(m, fetch, FETCH_LATENCY), getattr(self, kind), 0)
            for kind, fetch in fetches.items()
        ]
        last = delay(m, on_last, FETCH_LATENCY)
        m.d.comb += [
            feeder.starts.eq(go & busy),
            feeder.word.eq(delay(m, Cat(reduce(or_, parts), last), name="byte")),
        ]
        return m

    def fields(self, m: Module, order: data.View) -> Fields:
        """The sums take a few clocks, and have the time in which the addresses go out."""
        to, payload = order.to, order.payload[:-1]
        ping_length = 1 + headers.PING_PAYLOAD - headers.IP_HEADER
        udp_length = 1 + headers.UDP_PAYLOAD - headers.IP_HEADER
        ip_length = delay(m, payload + Mux(order.ping, ping_length, udp_length), name="ip_length")
        fixed = (
            (headers.WITHOUT_OPTIONS + headers.DONT_FRAGMENT + headers.TIME_TO_LIVE << 8)
            + int(self.ip)
        ) % 0xFFFF
        fixed_sum = delay(m, Mux(order.ping, fixed + headers.ICMP, fixed + headers.UDP))
        return Fields(
            mac=_bytes(to.mac),
            ip=_bytes(to.ip),
            port=_bytes(to.word),
            ip_length=_bytes(ip_length),
            ip_checksum=_bytes(~_sum(m, [to.ip[:16], to.ip[16:], fixed_sum, ip_length])),
            udp_length=_bytes(delay(m, payload + (1 + headers.UDP_PAYLOAD - headers.IP_PAYLOAD))),
            # A reply differs from its request only in its type.
            ping_checksum=_bytes(_sum(m, [to.word, Const(int.from_bytes(headers.ECHO_REQUEST))])),
        )


def _bytes(number: Value) -> Header:
    return [number[low : low + 8] for low in reversed(range(0, len(number), 8))]


def _sum(m: Module, words: Sequence[Value]) -> Value:
    """In ones' complement, where a carry out of 16 bits comes in again."""
    total = reduce(lambda a, b: delay(m, a + b, name="sum"), words)
    for _ in range(2):
        total = delay(m, total[:16] + total[16:], name="sum")
    return total[:16]


def _header_parts(
    m: Module, headers_by_kind: Mapping[str, Header], order: data.View, place: Value
) -> list[Value]:
    """Values whose OR is the byte that `place` marked `FETCH_LATENCY` clocks ago, or else 0."""
    sources, uses = dict[object, int | Value](), defaultdict[object, list[Value]](list)
    for kind, header in headers_by_kind.items():
        for number, byte in enumerate(header):
            key = byte if isinstance(byte, int) else f"field {id(byte)}"
            sources[key] = byte
            uses[key].append(order[kind] & place[number])
    offers = [Mux(delay(m, Cat(uses[key]).any()), byte, 0) for key, byte in sources.items() if key]
    groups = (offers[n : n + BYTES_PER_CHOICE] for n in range(0, len(offers), BYTES_PER_CHOICE))
    return [delay(m, reduce(or_, group), FETCH_LATENCY - 1, "header") for group in groups]
