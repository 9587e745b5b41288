"""`Family`: what the compiler must know of a family of chips."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from xnorforge.compiler.device import Device
from xnorforge.hw.array import Column
from xnorforge.hw.pipeline import Pipelining
from xnorforge.hw.popcount import Rank


class Flow(NamedTuple):
    """How a design fares in one flow: that of `build`, or stock Yosys and nextpnr.

    Beyond the share `routable` of the cells, routing fails or costs more clock than the cells gain.
    `factors` correct each heading of the count, by least squares on packed designs: see
    `make bench BENCH="fit stock-fit"`.
    """

    routable: float
    factors: Mapping[str, float]


class Family(ABC):
    name: str
    devices: tuple[Device, ...]
    pipelining: Pipelining
    own_flow: Flow
    stock_flow: Flow

    #: The rows and bits of a block RAM in each of its modes, the widest first, and of an SPRAM.
    block_shapes: tuple[tuple[int, int], ...]
    spram_shape: tuple[int, int] | None = None
    #: Where a queue always lies, if it is not to compete for block RAM.
    queue_style: str | None = None
    #: Stock Yosys keeps a FIFO of up to this many words out of block RAM.
    deepest_logic_fifo: int

    #: Cells for a register with no logic before it.
    register_cells: int
    #: The serial link, its self-test, and a board's clock and reset, at the narrowest ports.
    link_cells: int
    #: The cells that an SPI link takes beyond those, mostly as its protocol moves whole bytes.
    byte_link_surcharge: int
    #: Stock tools spend these on each carry chain, and on each adder whose carry others share.
    chain_end_cells: int
    shared_carry_cells: int

    #: What users must know if they synthesise a core with block RAM, in own cells or portable.
    block_ram_warnings: tuple[str, str] | None = None

    @abstractmethod
    def adder_cells(self, rank: Rank) -> float:
        """One rank of a tree. The registers that delay its carries hide in its chains."""

    @abstractmethod
    def accumulator_cells(self, column: Column) -> int:
        """With its bias."""

    @abstractmethod
    def fifo_cells(self, width: int, depth: int) -> float:
        """The words of a FIFO under stock tools, without its counters."""
