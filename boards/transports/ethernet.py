"""Gigabit Ethernet: a board's PHY, and the address that the user gave it."""

import re
from collections.abc import Iterable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network

from xnorforge.base.errors import CheckError, InputError, ToolError
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.catalog.board import Board, BoardPin
from xnorforge.boards.catalog.families import CATALOG_FAMILIES
from xnorforge.boards.host.datagrams import PAYLOAD_SHARE, WIRE_BYTES_PER_SECOND, UdpLine
from xnorforge.boards.host.line import Line
from xnorforge.boards.transports.transport import Transport
from xnorforge.compiler.planning.target import Surcharge
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.link.ethernet import mac, transport
from xnorforge.hw.link.ethernet.headers import UDP_PORT, mac_address

GIGABIT = int(8 * WIRE_BYTES_PER_SECOND)
#: The board moves a byte a clock, and must stay ahead of the wire, whose clock is another's.
SLOWEST_CLOCK_HZ = 128e6
#: Beyond the serial link's, in whole builds. `make bench BENCH=link` measures both alone.
CELLS = 1950
THIS_NETWORK = IPv4Network("0.0.0.0/8")


@dataclass(frozen=True)
class Ethernet(Transport):
    name, title, uses_pin_cells = "ethernet", "Ethernet", True
    ip: str | None = None

    @property
    def address(self) -> IPv4Address:
        if self.ip is None:
            raise InputError("--link ethernet needs --ip A.B.C.D, a free address on your network")
        address = _one_host(self.ip, "--ip")
        if address.is_loopback:
            raise InputError(f"--ip is {self.ip}, which always means the host itself")
        return address

    def gateware(self, fabric: Fabric) -> transport.Ethernet:
        return transport.Ethernet(self.address, fabric)

    def library(self, board: Board) -> str:
        try:
            from xnorforge.hw.link.ethernet.liteeth import mac_verilog
        except ImportError as error:
            raise ToolError(
                f"an Ethernet link needs LiteEth, and {error.name} is not installed; "
                "in xnorforge's folder, run `pip install '.[ethernet]'`"
            ) from error
        return mac_verilog(self._phy_of(board), board.rgmii_rx_delay_ns, board.rgmii_tx_delay_ns)

    def surcharge(self, board: Board) -> Surcharge:
        return Surcharge(CELLS, transport.MAILBOXES)

    def suits(self, board: Board) -> bool:
        has_pins = board.rgmii_rx_pins and board.rgmii_tx_pins
        return bool(has_pins and CATALOG_FAMILIES[board.chip.family].rgmii)

    def _phy_of(self, board: Board) -> mac.LiteEthPhy:
        if self.suits(board) and (phy := CATALOG_FAMILIES[board.chip.family].rgmii):
            return phy
        others = ", ".join(name for name, each in BOARDS.items() if self.suits(each))
        raise InputError(
            f"{board.name} has no gigabit Ethernet that xnorforge knows of; these have: {others}"
        )

    def pins(self, board: Board) -> list[BoardPin]:
        self._phy_of(board)
        ports = *mac.RX_PINS, *mac.TX_PINS, mac.RESET_PIN
        sites = *board.rgmii_rx_pins, *board.rgmii_tx_pins, board.phy_reset_pin
        return [
            BoardPin(port, site, board.rgmii_standard, board.rgmii_pulled_up and "rx_d" in port)
            for port, site in zip(ports, sites, strict=True)
            if site
        ]

    def pin_clocks(self, baud: int) -> dict[str, float]:
        return {"rx_clk": WIRE_BYTES_PER_SECOND}

    def allowed_bauds(self, board: Board, baud: int | None = None) -> tuple[int, ...]:
        if baud not in (None, GIGABIT):
            raise InputError(f"--baud is {baud}, but Ethernet always runs at a gigabit a second")
        return (GIGABIT,)

    def choose_baud(self, clock_hz: float, bauds: Iterable[int]) -> int:
        if clock_hz < SLOWEST_CLOCK_HZ:
            raise CheckError(
                f"timing is missed: the clock is {clock_hz / 1e6:.1f} MHz, and Ethernet needs "
                f"{SLOWEST_CLOCK_HZ / 1e6:g}. Ask for a smaller design with --cycles."
            )
        return GIGABIT

    def bytes_per_second(self, baud: float) -> float:
        return baud / 8 * PAYLOAD_SHARE

    def describe(self, board: Board, baud: int) -> str:
        station = mac_address(self.address).hex(":")
        return f"gigabit Ethernet at {self.address}, UDP port {UDP_PORT}, MAC {station}"

    def open(self, board: Board, baud: int, port: str | None) -> AbstractContextManager[Line]:
        """`port` is A.B.C.D or A.B.C.D:N, for a board behind something that forwards datagrams."""
        host, colon, number = (port or str(self.address)).partition(":")
        if colon and not (re.fullmatch(r"\d{1,5}", number, re.ASCII) and 0 < int(number) < 1 << 16):
            raise InputError(f"--port is {port!r}, but a UDP port is a number from 1 to 65535")
        return closing(UdpLine(str(_one_host(host, "--port")), int(number or UDP_PORT)))


def _one_host(text: str, flag: str) -> IPv4Address:
    try:
        address = IPv4Address(str(text))
    except ValueError:
        raise InputError(
            f"{flag} is {text!r}, but must be an address of the form A.B.C.D"
        ) from None
    if address.is_multicast or address.is_reserved or address in THIS_NETWORK:
        raise InputError(f"{flag} is {text}, which cannot be the address of one board")
    return address
