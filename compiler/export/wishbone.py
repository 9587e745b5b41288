"""A design as a Wishbone core: the AXI4-Stream core at 32 bits, behind registers."""

import re
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from xnorforge.base.errors import InputError
from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.export.identity import identity_hash
from xnorforge.compiler.export.stock_cost import REGISTER_CELLS
from xnorforge.compiler.ports import Ports
from xnorforge.hw.axi.wishbone import (
    ACCESS_CLOCKS,
    WORD_BITS,
    Control,
    Register,
    Status,
    WishboneTarget,
    WithWishboneClock,
)


@dataclass(frozen=True, eq=False)
class WishboneCore(AxiCore):
    """Its ports and timing are those of the streams behind the registers."""

    bus, bus_cells, with_clock = "wishbone", REGISTER_CELLS, WithWishboneClock

    width: int | None = WORD_BITS

    def __post_init__(self) -> None:
        super().__post_init__()
        if re.fullmatch(r"irq|wb_[a-z]{2,3}_[io]", self.name):
            raise InputError(f"the name {self.name!r} is kept for a port; choose another")
        require_word_width(self.width)

    @cached_property
    def identity(self) -> int:
        """Tells models apart, and also cores of one model that take different weight images."""
        digest = identity_hash(self.design, asdict(self.ports))
        return int.from_bytes(digest[: WORD_BITS // 8], "little")

    @property
    def bus_facts(self) -> dict[str, Any]:
        """Registers are given by their offsets in bytes, and bits by their masks."""
        return {
            "identity": self.identity,
            "bus_cycles_per_inference": bus_cycles(self.ports),
            "registers": {each.name: each * WORD_BITS // 8 for each in Register},
            "status_bits": {name: bit.value for name, bit in Status.__members__.items()},
            "control_bits": {name: bit.value for name, bit in Control.__members__.items()},
        }

    def component(self, family: str | None = None) -> WishboneTarget:
        return WishboneTarget(super().component(family), self.identity)


def bus_cycles(ports: Ports) -> int:
    """The fewest clocks in which a master can write a sample and read its answer."""
    return ACCESS_CLOCKS * (ports.beats + -(-ports.output_width // WORD_BITS))


def require_word_width(width: int | None) -> None:
    if width != WORD_BITS:
        raise InputError(
            f"--width is {width}, but --bus wishbone has registers of {WORD_BITS} bits; "
            "leave out one of the two"
        )
