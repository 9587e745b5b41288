"""The protocol's bytes in UDP datagrams, beside the answers to ARP and ping."""

from ipaddress import IPv4Address

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring

from xnorforge.hw.fabric import Fabric
from xnorforge.hw.link.ethernet.composer import Composer, Order
from xnorforge.hw.link.ethernet.feeder import Feeder
from xnorforge.hw.link.ethernet.headers import Address
from xnorforge.hw.link.ethernet.mac import PINS, Mac
from xnorforge.hw.link.ethernet.mailbox import FETCH_LATENCY, Mailbox
from xnorforge.hw.link.ethernet.sorter import Sorter
from xnorforge.hw.link.symbols import Symbols
from xnorforge.hw.link.transport import Transport
from xnorforge.hw.pipeline import delay, delay_flag

#: The inbox, the outbox, and one for a ping's payload. Each takes a block RAM.
MAILBOXES = 3
#: Replies leave at the end of a report, or once there are more than 2 to this power of bytes.
REPLY_BITS = 10


class Ethernet(Transport):
    """It serves one peer at a time: the last whose datagram began with the protocol's reset.

    The clock must be faster than the wire's 125 MHz, as a frame cannot pause.
    """

    def __init__(self, ip: IPv4Address, fabric: Fabric) -> None:
        self.ip, self.fabric = ip, fabric
        super().__init__(Symbols.BYTES, PINS, settings={})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.mac = mac = Mac({name: getattr(self, name) for name in PINS})
        m.submodules.sorter = sorter = Sorter(self.ip)
        m.submodules.composer = composer = Composer(self.ip)
        inbox, outbox, pings = (Mailbox(self.fabric) for _ in range(MAILBOXES))
        m.submodules.inbox, m.submodules.outbox, m.submodules.pings = inbox, outbox, pings
        wiring.connect(m, mac.received, sorter.i)
        wiring.connect(m, composer.o, mac.to_send)

        peer, changes_peer = self.take_requests(m, sorter, inbox, outbox)
        self.pass_requests_on(m, inbox)
        self.take_replies(m, outbox, changes_peer)
        echo = self.take_echoes(m, sorter, pings)

        # One datagram takes all that is waiting, unless that is a quarter more than is usual.
        reply, waiting = Signal(Order), delay(m, outbox.waiting, name="waiting")
        is_long = waiting[REPLY_BITS] & waiting[REPLY_BITS - 2 : REPLY_BITS].any()
        m.d.sync += reply.udp.eq(~waiting[-1])
        m.d.sync += reply.payload.eq(Mux(is_long, (1 << REPLY_BITS) - 1, waiting))
        order = Signal(Order)
        m.d.comb += [
            order.eq(reply),
            order.to.eq(peer),
            composer.orders.valid.eq(echo.valid | reply.udp),
            composer.orders.payload.eq(Mux(echo.valid, echo.payload, order)),
            echo.ready.eq(composer.orders.ready),
            pings.fetch.eq(composer.fetch_ping),
            outbox.fetch.eq(composer.fetch_udp),
            composer.ping.eq(pings.fetched),
            composer.udp.eq(outbox.fetched),
        ]
        return m

    def take_requests(
        self, m: Module, sorter: Sorter, inbox: Mailbox, outbox: Mailbox
    ) -> tuple[Value, Value]:
        """The peer, and a strobe when another host takes its place."""
        peer, has_peer, sender = Signal(Address, reset_less=True), Signal(), sorter.sender
        pairs = zip(*(_words(Cat(each.word, each.ip)) for each in (peer, sender)), strict=True)
        is_peer = delay(m, has_peer & delay(m, Cat(a == b for a, b in pairs)).all(), name="is_peer")
        # A newcomer is not to get what is still on its way for the peer. It will ask again.
        may_change = delay(m, inbox.waiting[-1] & outbox.waiting[-1], name="may_change")
        accepts = sorter.datagram & (is_peer | (sorter.restarts & may_change))
        stored = _store(m, inbox, sorter, sorter.datagram_byte, accepts)
        with m.If(delay_flag(m, accepts, name="accepted")):
            m.d.sync += peer.eq(sender), has_peer.eq(1)
        m.d.comb += self.line.lost.eq(delay_flag(m, accepts) & ~stored)
        return peer, delay_flag(m, accepts & ~is_peer, name="changes_peer")

    def pass_requests_on(self, m: Module, inbox: Mailbox) -> None:
        m.submodules.requests = feeder = Feeder(8, FETCH_LATENCY)
        wiring.connect(m, feeder.o, wiring.flipped(self.line.requests))
        m.d.comb += [
            inbox.fetch.eq(feeder.go & ~inbox.waiting[-1]),
            feeder.starts.eq(inbox.fetch),
            feeder.word.eq(inbox.fetched),
        ]

    def take_replies(self, m: Module, outbox: Mailbox, changes_peer: Value) -> None:
        """What the core still says after a change of peer is dropped, up to the new one's reset."""
        replies, muted = self.line.replies, Signal()
        taken = replies.valid & replies.ready
        m.d.sync += muted.eq(changes_peer | (muted & ~self.line.resetting))
        reported = delay_flag(m, taken & self.line.ends_report, 2)
        is_enough = outbox.held[REPLY_BITS] & ~outbox.held[-1]
        m.d.comb += [
            replies.ready.eq(delay(m, ~outbox.full)),
            outbox.byte.eq(delay(m, replies.payload)),
            outbox.write.eq(delay_flag(m, taken)),
            outbox.discard.eq(delay_flag(m, muted | self.line.resetting)),
            outbox.commit.eq((reported | is_enough) & ~outbox.discard),
        ]

    def take_echoes(self, m: Module, sorter: Sorter, pings: Mailbox) -> stream.Interface:
        """One ARP request or ping may wait for its answer. Others are ignored meanwhile."""
        echo, waits = stream.Signature(Order).create(), Signal()
        is_ping = _store(m, pings, sorter, sorter.ping_byte, sorter.ping & ~waits)
        is_arp = delay_flag(m, sorter.arp & ~waits)
        with m.If(~waits):
            m.d.sync += echo.p.arp.eq(is_arp), echo.p.ping.eq(is_ping), echo.p.to.eq(sorter.sender)
        m.d.sync += [
            waits.eq(is_arp | is_ping | (waits & ~(echo.valid & echo.ready))),
            echo.valid.eq(waits & delay_flag(m, waits)),
            echo.p.payload.eq(pings.waiting),
        ]
        return echo


def _store(m: Module, box: Mailbox, sorter: Sorter, strobe: Value, accepts: Value) -> Value:
    """Keep a payload if it is accepted and fits. Gives a strobe for that, a clock later."""
    overflowed = Signal()
    m.d.sync += overflowed.eq((overflowed | (strobe & box.full)) & ~sorter.ended)
    m.d.comb += [
        box.byte.eq(delay(m, sorter.byte)),
        box.write.eq(delay_flag(m, strobe & ~box.full)),
        box.commit.eq(delay_flag(m, accepts & ~overflowed)),
        box.discard.eq(delay_flag(m, sorter.ended & ~(accepts & ~overflowed))),
    ]
    return box.commit


def _words(value: Value) -> list[Value]:
    """Parts that two levels of LUTs can compare."""
    return [value[low : low + 8] for low in range(0, len(value), 8)]
