"""The ECP5: it has registers to spare, and its wires are what runs out."""

from xnorforge.compiler.device import Device
from xnorforge.compiler.families.family import Family, Flow
from xnorforge.hw.array import Column
from xnorforge.hw.families import ecp5
from xnorforge.hw.memory import LUT_ROWS
from xnorforge.hw.pipeline import Pipelining
from xnorforge.hw.popcount import Rank
from xnorforge.hw.tile import LUT_RAM

OWN_FACTORS = {
    "array": 1.03,
    "paired": 0.97,
    "sparse": 1.0,
    "lanes": 0.9,
    "control": 0.91,
    "fixed": 0.82,
    "biases": 0.99,
    "convolvers": 0.94,
    "windows": 0.9,
    "stations": 1.01,
    "encoder": 1.0,
    "memories": 0.99,
}
STOCK_FACTORS = {
    "array": 1.02,
    "paired": 0.99,
    "sparse": 1.0,
    "lanes": 1.07,
    "control": 0.58,
    "fixed": 2.57,
    "biases": 0.66,
    "convolvers": 1.04,
    "windows": 0.81,
    "stations": 1.07,
    "encoder": 1.0,
    "memories": 1.3,
    "chain ends": 0.71,
    "merged copies": 1.0,
    "converters": 0.99,
}
UNCHECKED = "nextpnr does not check the fastest clock of an ECP5's block RAM."


class Ecp5(Family):
    name = "ecp5"
    devices = (
        Device("ecp5-12", name, 12144, 32, 200),
        Device("ecp5-25", name, 24288, 56, 200),
        Device("ecp5-45", name, 43848, 108, 180),
        Device("ecp5-85", name, 83640, 208, 160),
    )
    pipelining = Pipelining(read_latency=3, wire_registers=1, rank_budget=0)
    own_flow, stock_flow = Flow(0.7, OWN_FACTORS), Flow(0.7, STOCK_FACTORS)

    block_shapes = ecp5.BLOCK_SHAPES
    queue_style = LUT_RAM  # block RAM is too slow to feed a port directly
    deepest_logic_fifo = 48

    register_cells, link_cells, byte_link_surcharge = 0, 248, 300
    chain_end_cells, shared_carry_cells = 4, 0

    block_ram_warnings = (
        f"{UNCHECKED} At speed grades 6, 7 and 8 it is 211, 254 and 271 MHz.",
        f"{UNCHECKED} At speed grades 6, 7 and 8 it is 154, 193 and 214 MHz in the mode that Yosys "
        "may choose for this form.",
    )

    def adder_cells(self, rank: Rank) -> float:
        # A chain has one cell to start it, and an even length.
        width = sum(rank.widths)
        return width + 1.5 * -(-width // (ecp5.Ecp5.longest_chain - 1))

    def accumulator_cells(self, column: Column) -> int:
        # One that doubles needs a choice before its adder, and a second adder for its bias.
        chains = ((width + 2) // 2 * 2 for width in (column.width, column.term_width) if width)
        return 3 * column.width + 6 if column.chooses else sum(chains)

    def fifo_cells(self, width: int, depth: int) -> float:
        banks = -(-depth // LUT_ROWS) * (depth <= self.deepest_logic_fifo)
        return width * (1 + 2 * banks)
