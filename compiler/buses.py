"""The buses that a generated core may lie behind, and what each asks of the planner."""

from dataclasses import replace
from typing import Literal, get_args

from xnorforge.base.errors import CheckError, InputError
from xnorforge.compiler.design import Design
from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.export.wishbone import WishboneCore, bus_cycles, require_word_width
from xnorforge.compiler.planning.target import Surcharge, Target
from xnorforge.compiler.ports import PixelPorts, Ports
from xnorforge.hw.axi.wishbone import WORD_BITS
from xnorforge.model.feed import CODES
from xnorforge.model.network import Network
from xnorforge.model.raw_feed import RawFeed

Bus = Literal["axis", "wishbone"]
DEFAULT_BUS: Bus = "axis"


def make_core(design: Design, name: str, width: int | None, bus: Bus) -> AxiCore:
    if _is_streams(bus):
        return AxiCore(design, name, width)
    _require_pixel_in_word(design.ports)
    return WishboneCore(design, name, WORD_BITS if width is None else width)


def behind_bus(target: Target, network: Network, bus: Bus) -> Target:
    """The target for the streams inside a core with this bus."""
    if _is_streams(bus):
        return target
    require_word_width(target.width or WORD_BITS)
    feed = RawFeed.of(network, target.raw_options) if target.raw_options else CODES
    ports = Ports.of(network, WORD_BITS, feed)
    _require_pixel_in_word(ports)
    clocks = bus_cycles(ports)
    if target.cycles and target.cycles < clocks:
        raise CheckError(
            f"--bus wishbone takes {clocks} clocks to carry a sample and its answer, more than "
            f"--cycles {target.cycles}; raise --cycles, or use --bus axis"
        )
    return replace(target, width=WORD_BITS, link=Surcharge(WishboneCore.bus_cells))


def _is_streams(bus: Bus) -> bool:
    if bus not in get_args(Bus):
        raise InputError(f"the bus is {bus!r}, but must be one of {', '.join(get_args(Bus))}")
    return bus == "axis"


def _require_pixel_in_word(ports: Ports) -> None:
    if isinstance(ports, PixelPorts) and ports.pixel_bits > WORD_BITS:
        raise InputError(
            f"a pixel has {ports.pixel_bits} bits, but --bus wishbone takes at most {WORD_BITS}; "
            "use --bus axis"
        )
