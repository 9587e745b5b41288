"""SPI: the pins that a user chose, and the rates that the chip allows."""

import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from amaranth import IOBufferInstance, IOPort, Module

from xnorforge.base.errors import CheckError, InputError
from xnorforge.boards.catalog.board import SLOWEST_BAUD, Board, BoardPin
from xnorforge.boards.host.line import Line
from xnorforge.boards.host.spi import open_spidev
from xnorforge.boards.transports.transport import Transport
from xnorforge.compiler.families import FAMILIES
from xnorforge.compiler.planning.target import Surcharge
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.link import spi
from xnorforge.hw.link.link import Link

#: nextpnr does not time the way from SCK's pin to MISO's, so this leaves it 40 ns.
FASTEST_BAUD = 25_000_000
PINS_FORM = ",".join(f"{port}=PIN" for port in spi.PINS)


@dataclass(frozen=True)
class Spi(Transport):
    """`spi_pins` has the form `PINS_FORM`, and takes the place of the board's."""

    name, title = "spi", "SPI"
    has_c_driver = True
    spi_pins: str | None = None

    def gateware(self, fabric: Fabric) -> spi.Spi:
        return spi.Spi()

    def surcharge(self, board: Board) -> Surcharge:
        return Surcharge(FAMILIES[board.chip.family].byte_link_surcharge)

    def pins(self, board: Board) -> list[BoardPin]:
        """With nothing attached, the board is not selected."""
        text = board.spi_pins if self.spi_pins is None else self.spi_pins
        if not text:
            raise InputError(f"{board.name} has no usual pins for SPI; give --spi-pins {PINS_FORM}")
        parts = [re.fullmatch(r"\s*(\w+)\s*=\s*(\w+)\s*", p, re.ASCII) for p in text.split(",")]
        sites = {part[1].lower(): part[2].upper() for part in parts if part}
        if sites.keys() != spi.PINS.keys() or len(parts) != len(sites):
            raise InputError(f"the SPI pins are {text!r}, but must have the form {PINS_FORM}")
        return [BoardPin(port, sites[port], board.spi_standard, port == "cs") for port in spi.PINS]

    def ports(self, m: Module, system: Link, board: Board) -> list[Any]:
        """MISO is let go while the board is not selected, so that the bus may have others on it."""
        miso = IOPort(1, name="miso")
        m.submodules.miso_buffer = IOBufferInstance(miso, o=system.miso, oe=~system.cs)
        return [system.sck, system.cs, system.mosi, miso]

    def pin_clocks(self, baud: int) -> dict[str, float]:
        return {"sck": baud}

    def allowed_bauds(self, board: Board, baud: int | None = None) -> tuple[int, ...]:
        if baud is not None and not SLOWEST_BAUD <= baud <= FASTEST_BAUD:
            raise InputError(
                f"--baud is {baud}, but SPI takes from {SLOWEST_BAUD} to {FASTEST_BAUD}"
            )
        return (baud or FASTEST_BAUD,)

    def choose_baud(self, clock_hz: float, bauds: Iterable[int]) -> int:
        if (baud := max(bauds)) > clock_hz:
            raise CheckError(
                f"a clock of {clock_hz / 1e6:g} MHz is too slow for SPI at {baud / 1e6:g} MHz; "
                f"give --baud {int(clock_hz)} or less"
            )
        return baud

    def bytes_per_second(self, baud: float) -> float:
        return baud / 8

    def describe(self, board: Board, baud: int) -> str:
        sites = ", ".join(f"{pin.port.upper()} {pin.pin}" for pin in self.pins(board))
        return f"SPI at up to {baud / 1e6:g} MHz, on the pins {sites}"

    def open(self, board: Board, baud: int, port: str | None) -> AbstractContextManager[Line]:
        if port is None:
            raise InputError(
                "this build is reached over SPI; name the device with --port, such as "
                "/dev/spidev0.0, or simulate the board with --port virtual"
            )
        return open_spidev(port, baud)
