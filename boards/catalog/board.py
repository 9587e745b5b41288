"""`Board`: the few facts about a board that a build needs, and the table that states them."""

import importlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from xnorforge.base.errors import InputError
from xnorforge.boards.catalog.chip import KNOWN_CHIPS, PARTS, Chip
from xnorforge.boards.catalog.families import CATALOG_FAMILIES
from xnorforge.compiler.device import Device

Table = Mapping[str, Any]

PROGRAMMERS = ("dfu-util", "iceprog", "icesprog", "openFPGALoader")
SLOWEST_BAUD, SAFE_BAUD, FASTEST_BAUD = 9600, 115_200, 12_000_000
OTHER_CHIPS = (
    "For any other FPGA, `xnorforge generate --cycles N` writes portable Verilog for its own tools"
)


class BoardPin(NamedTuple):
    """The pin of the package that a port of the top module lies on."""

    port: str
    pin: str
    standard: str
    pulled_up: bool


@dataclass(frozen=True)
class Board:
    """docs/boards.md explains each field. `sram` and `flash` are the programmer's arguments."""

    name: str
    part: str
    package: str
    clock_pin: str
    clock_mhz: float
    rx_pin: str
    tx_pin: str
    speed: int = 6
    clock_standard: str = "LVCMOS33"
    uart_standard: str = "LVCMOS33"
    spi_pins: str = ""
    spi_standard: str = "LVCMOS33"
    rgmii_rx_pins: tuple[str, ...] = ()
    rgmii_tx_pins: tuple[str, ...] = ()
    rgmii_standard: str = "LVCMOS33"
    rgmii_rx_delay_ns: float = 2
    rgmii_tx_delay_ns: float = 2
    rgmii_pulled_up: bool = False
    phy_reset_pin: str | None = None
    high_pins: tuple[str, ...] = ()
    bauds: tuple[int, ...] = (SAFE_BAUD,)
    usb_ids: tuple[str, ...] = ()
    programmer: str | None = None
    sram: tuple[str, ...] | None = None
    flash: tuple[str, ...] | None = None
    note: str = ""

    @property
    def chip(self) -> Chip:
        return Chip(self.part, self.package, self.speed)

    @property
    def device(self) -> Device:
        return self.chip.device


def _text(pattern: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str) and bool(re.fullmatch(pattern, value, re.ASCII))


def _number(lowest: float, highest: float, *types: type) -> Callable[[Any], bool]:
    return lambda value: type(value) in types and lowest <= value <= highest


def _list(valid: Callable[[Any], bool], shortest: int = 0) -> Callable[[Any], bool]:
    return lambda items: type(items) is tuple and len(items) >= shortest and all(map(valid, items))


# Pins and standards go into constraint files, so they are single words.
_WORD = _text(r"\w+")
_LINE = _text(r"[^\x00-\x1f]*")
_PIN = (_WORD, 'a pin in quotes, such as "35" or "G2"')
_STANDARD = (_WORD, 'an I/O standard, such as "LVCMOS33"')
_ARGUMENTS = (_list(_LINE), 'a list of arguments, such as ["-b", "ulx3s"]')
_RGMII_PINS = (
    lambda pins: _list(_WORD)(pins) and len(pins) in (0, 6),
    "a list of six pins in quotes: the clock, the control, and data 0 to 3",
)
_RGMII_DELAY = (_number(0, 3, int, float), "from 0 to 3")
RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "name": (_LINE, "one line of text"),
    "part": (tuple(PARTS).__contains__, f"one of {', '.join(PARTS)}. {OTHER_CHIPS}"),
    "package": (_WORD, 'a package, such as "SG48" or "BG381"'),
    "speed": (_number(6, 8, int), "6, 7 or 8"),
    "clock_pin": _PIN,
    "clock_mhz": (_number(10, 400, int, float), "from 10 to 400, which a PLL can take"),
    "clock_standard": _STANDARD,
    "rx_pin": _PIN,
    "tx_pin": _PIN,
    "uart_standard": _STANDARD,
    "spi_pins": (_LINE, 'text such as "sck=45,cs=4,mosi=2,miso=47"'),
    "spi_standard": _STANDARD,
    "rgmii_rx_pins": _RGMII_PINS,
    "rgmii_tx_pins": _RGMII_PINS,
    "rgmii_standard": _STANDARD,
    "rgmii_rx_delay_ns": _RGMII_DELAY,
    "rgmii_tx_delay_ns": _RGMII_DELAY,
    "rgmii_pulled_up": (lambda value: isinstance(value, bool), "true or false"),
    "phy_reset_pin": _PIN,
    "high_pins": (_list(_WORD), "a list of pins in quotes"),
    "bauds": (
        _list(_number(SLOWEST_BAUD, FASTEST_BAUD, int), 1),
        f"a list of rates from {SLOWEST_BAUD} to {FASTEST_BAUD}",
    ),
    "usb_ids": (_list(_text("[0-9a-f]{4}:[0-9a-f]{4}")), 'a list such as ["0403:6010"]'),
    "programmer": (PROGRAMMERS.__contains__, f"one of {', '.join(PROGRAMMERS)}"),
    "sram": _ARGUMENTS,
    "flash": _ARGUMENTS,
    "note": (_LINE, "one line of text"),
}
REQUIRED = ("name", "part", "package", "clock_pin", "clock_mhz", "rx_pin", "tx_pin")


def board_from_table(table: Table, place: str) -> Board:
    """Check a table from TOML or JSON. `place` names it in errors."""
    if "platform" in table:
        table = {**_platform_facts(table["platform"], place), **table}
    fields: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value
        for key, value in table.items()
        if key != "platform" and value is not None
    }
    for key, value in fields.items():
        if key not in RULES:
            raise InputError(f"{place}: unknown key {key!r}; the keys are {', '.join(RULES)}")
        valid, rule = RULES[key]
        if not valid(value):
            raise InputError(f"{place}: {key} is {table[key]!r}, but must be {rule}")
    if missing := [key for key in REQUIRED if key not in fields]:
        raise InputError(f"{place}: {', '.join(missing)} must be given")
    board = Board(**fields)
    pins = [board.clock_pin, board.rx_pin, board.tx_pin, *board.high_pins]
    if len(set(pins)) < len(pins):
        raise InputError(f"{place}: a pin is used twice among {', '.join(pins)}")
    return board


def _platform_facts(name: Any, place: str) -> dict[str, Any]:
    """What amaranth-boards knows: the chip, the clock and the first UART."""
    module, _, class_name = str(name).partition(".")
    try:
        kind = getattr(importlib.import_module(f"amaranth_boards.{module}"), class_name)
        family = next((f for f in CATALOG_FAMILIES.values() if issubclass(kind, f.platform)), None)
        platform = kind() if family else None
    except (ImportError, AttributeError, TypeError) as error:
        raise InputError(
            f"{place}: amaranth-boards has no platform {name!r}; "
            'write it as "icebreaker.ICEBreakerPlatform"'
        ) from error
    if family is None or platform is None or platform.device not in family.parts:
        raise InputError(
            f"{place}: {name} has none of the chips that xnorforge builds for: "
            f"{KNOWN_CHIPS}. {OTHER_CHIPS}."
        )
    facts = {"part": platform.device, "package": platform.package}
    if family.has_speed_grades:
        facts["speed"] = int(platform.speed)
    if clock := platform.resources.get((platform.default_clk, 0)):
        facts["clock_pin"] = _first_pin(platform, clock)
        facts["clock_mhz"] = clock.clock.frequency / 1e6
        facts["clock_standard"] = clock.attrs.get("IO_TYPE")
    if uart := platform.resources.get(("uart", 0)):
        wires = {wire.name: _first_pin(platform, wire) for wire in uart.ios}
        facts |= {"rx_pin": wires["rx"], "tx_pin": wires["tx"]}
        facts["uart_standard"] = uart.attrs.get("IO_TYPE")
    return facts


def _first_pin(platform: Any, signal: Any) -> str:
    """A differential pair is placed by its positive pin."""
    pins = getattr(signal.ios[0], "p", signal.ios[0])
    connector_pins = dict(pair for connector in platform.connectors.values() for pair in connector)
    return str(pins.map_names(connector_pins, signal)[0])
