"""A PHY on the RGMII pins of a simulated netlist, and a host behind it."""

import re

import numpy as np

from xnorforge.boards.flow.gates.line import NetlistLine, RoutedChip
from xnorforge.boards.host.datagrams import GAP_BYTES, PAYLOAD_SHARE, DatagramLine
from xnorforge.boards.host.network_card import NetworkCard
from xnorforge.boards.transports.ethernet import Ethernet
from xnorforge.hw.link.ethernet.mac import RX_PINS, TX_PINS
from xnorforge.hw.link.ethernet.mailbox import MAILBOX_BYTES

#: The simulator sees a pin once a clock, so each half of a byte takes one.
CLOCKS_PER_BYTE = 2
#: LiteEth holds its PHY in reset for this many clocks more, and a few for its synchronisers.
PHY_RESET_CLOCKS = 256 + 32
HOST_PORT = 50_000
# A half of a byte on the pins, as a number whose bits are in the order of `RX_PINS`.
CLOCK, CONTROL, DATA_SHIFT = 1, 2, 2
FRAME = re.compile(rb"[^\0]+(?=\0)")


class EthernetNetlistLine(NetlistLine, DatagramLine):
    def __init__(self, chip: RoutedChip, link: Ethernet, clock_hz: float, baud: float) -> None:
        self._chip, self._card = chip, NetworkCard(link.address)
        self.bytes_per_second = clock_hz / CLOCKS_PER_BYTE * PAYLOAD_SHARE
        self._heard, self._may_lag = bytearray(), False
        self._run(b"", (chip.START_CLOCKS + PHY_RESET_CLOCKS) // CLOCKS_PER_BYTE)

    def send(self, datagram: bytes) -> None:
        self._run(self._card.wrap(datagram, HOST_PORT), GAP_BYTES)
        self._may_lag = True

    def read(self, wait: bool) -> bytes:
        if wait and self._may_lag:
            # Time for the board to empty its inbox and its outbox.
            self._run(b"", 2 * MAILBOX_BYTES)
            self._may_lag = False
        payloads, ends = [], 0
        for found in FRAME.finditer(bytes(self._heard)):
            payloads.append(self._payload(found[0]))
            ends = found.end()
        self._heard = self._heard[ends:].lstrip(b"\0")
        return b"".join(payloads)

    def _payload(self, halves: bytes) -> bytes:
        """The low half of each byte must come while the board's clock is high."""
        levels = np.frombuffer(halves, np.uint8)[: len(halves) & ~1].reshape(-1, 2)
        low, high = (levels >> DATA_SHIFT).T
        datagram = self._card.unwrap((low | high << 4).tobytes())
        return datagram[0] if datagram and (levels & CLOCK == (1, 0)).all() else b""

    def _run(self, frame: bytes, idle_bytes: int) -> None:
        data = np.frombuffer(frame + bytes(idle_bytes), np.uint8)
        halves = np.stack([(data & 15) << DATA_SHIFT | CLOCK, data >> 4 << DATA_SHIFT], axis=1)
        halves[: len(frame)] |= CONTROL
        levels = np.unpackbits(halves.reshape(-1, 1), axis=1, count=len(RX_PINS), bitorder="little")
        seen = np.packbits(self._chip.run(RX_PINS, levels, TX_PINS), axis=1, bitorder="little")
        self._heard += np.where(seen & CONTROL, seen, 0).tobytes()
