"""Telling the frames that are for the board from all others, as they go by."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from ipaddress import IPv4Address

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.link.ethernet import headers
from xnorforge.hw.link.ethernet.headers import Address, Wanted
from xnorforge.hw.link.format import RESTART_MARK
from xnorforge.hw.pipeline import delay, named

#: The bytes of a frame that rules look at. Every sound frame is longer.
PLACES = headers.UDP_PAYLOAD + len(RESTART_MARK)
LENGTH_BITS = 11

#: Bytes of frames without their preamble and FCS. `error` comes with the `last`.
Received = wiring.Signature({"valid": Out(1), "data": Out(8), "last": Out(1), "error": Out(1)})


class Sorter(wiring.Component):
    """Gives out each `byte`, with a strobe if it would be a ping's payload or a datagram's.

    After the last one `ended` strobes, and with it one of `arp`, `ping` and `datagram` if the frame
    is whole and asks something of the board. Then `sender` is good for two more clocks, and
    `restarts` says whether a datagram begins with the protocol's reset.
    """

    def __init__(self, ip: IPv4Address) -> None:
        self.ip = ip
        strobes = "ping_byte", "datagram_byte", "ended", "arp", "ping", "datagram", "restarts"
        outputs = {"byte": Out(8), "sender": Out(Address), **dict.fromkeys(strobes, Out(1))}
        super().__init__({"i": In(Received), **outputs})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        early = delay(m, self.i.data)
        byte, error = delay(m, early, name="byte"), delay(m, self.i.error, 2)
        valid, last = delay(m, self.i.valid, 2), delay(m, self.i.valid & self.i.last, 2)
        # One bit for each place, set once the frame has gone past it.
        passed = Signal(PLACES, reset_less=True)
        with m.If(valid):
            m.d.sync += passed.eq(Cat(1, passed))
        with m.If(last):
            m.d.sync += passed.eq(0)

        def within(start: int, count: int = 1) -> Value:
            return valid & Cat(1, passed)[start] & ~passed[start + count - 1]

        @cache
        def differs(wanted: Wanted) -> Value:
            return delay(m, early & wanted.mask != wanted.value, name="differs")

        def breaks(rule: Mapping[int, Wanted]) -> list[Value]:
            return [within(place) & differs(wanted) for place, wanted in rule.items()]

        inside = self.follow_length(m, byte, valid, within(headers.IP_LENGTH + 1))
        faults = {name: breaks(rule) for name, rule in headers.rules(self.ip).items()}
        faults["ip"] += [
            within(headers.IP_PAYLOAD + 4) & ~self.checksum_is_right(m, byte, within),
            within(headers.UDP_PAYLOAD - 1) & ~inside,
        ]
        faults["restart"].append(within(PLACES - 1) & ~inside)
        faults["whole"] = [last & (error | ~passed[-1])]
        first = delay(m, within(0), name="first")
        holds = {name: _holds(m, terms, first, name) for name, terms in faults.items()}

        sender = self.sender
        for field, arrives in (
            (sender.mac, within(headers.SOURCE_MAC, 6)),
            # Each field is shifted on until the place where this kind of frame ends it.
            (
                sender.ip,
                within(headers.IP_SOURCE, 4) | within(headers.ARP_SOURCE, 4) & holds["arp"],
            ),
            (
                sender.word,
                within(headers.IP_PAYLOAD, 2) | within(headers.SECOND_WORD, 2) & holds["ping"],
            ),
        ):
            with m.If(delay(m, arrives)):
                m.d.sync += field.eq(Cat(self.byte, field))

        ended = delay(m, last, 2)
        sound = named(m, ended & holds["whole"], "sound")
        # A packet that its frame cuts short is still open after the last byte.
        packet = sound & holds["unicast"] & holds["ip"] & ~delay(m, inside)
        m.d.sync += [
            self.byte.eq(byte),
            self.ping_byte.eq(valid & inside & passed[headers.PING_PAYLOAD - 1]),
            self.datagram_byte.eq(valid & inside & passed[headers.UDP_PAYLOAD - 1]),
            self.ended.eq(ended),
            self.arp.eq(sound & holds["arp"] & (holds["unicast"] | holds["broadcast"])),
            self.ping.eq(packet & holds["ping"]),
            self.datagram.eq(packet & holds["udp"]),
            self.restarts.eq(holds["restart"]),
        ]
        return m

    def follow_length(self, m: Module, byte: Value, valid: Value, on_length: Value) -> Value:
        """Whether this byte is still part of the IP packet, and not padding."""
        left, inside = Signal(LENGTH_BITS, reset_less=True), Signal(reset_less=True)
        previous, on_last = Signal(LENGTH_BITS - 8, reset_less=True), Signal(reset_less=True)
        # The length is known four bytes into the packet, and its end is needed two bytes early.
        with m.If(valid):
            m.d.sync += previous.eq(byte), left.eq(left - 1), on_last.eq(left == 4 + 2)
            m.d.sync += inside.eq(inside & ~on_last)
        with m.If(on_length):
            m.d.sync += left.eq(Cat(byte, previous)), on_last.eq(0), inside.eq(1)
        return inside

    def checksum_is_right(self, m: Module, byte: Value, within: Callable[..., Value]) -> Value:
        """From two clocks after the IP header. Its words must sum to -0 in ones' complement."""
        newer, older = Signal(9, reset_less=True), Signal(8, reset_less=True)
        carry, header_bytes = newer[8], headers.IP_PAYLOAD - headers.IP_HEADER
        with m.If(delay(m, within(headers.IP_HEADER, header_bytes))):
            m.d.sync += newer.eq(older + self.byte + carry), older.eq(newer[:8])
        with m.If(delay(m, within(0))):
            m.d.sync += newer.eq(0), older.eq(0)
        return delay(m, Cat(newer[:8], older[0] ^ carry, older[1:]).all(), name="checksum_is_right")


def _holds(m: Module, faults: Iterable[Value], first: Value, name: str) -> Value:
    """Whether the frame has had none of the faults, up to two clocks ago."""
    holds = Signal(reset_less=True, name=f"is_{name}")
    m.d.sync += holds.eq((holds | first) & ~delay(m, Cat(faults).any(), name="fault"))
    return holds
