"""The iCE40: a register takes a whole cell, and cells are what runs out."""

from xnorforge.compiler.device import Device
from xnorforge.compiler.families.family import Family, Flow
from xnorforge.hw.array import Column
from xnorforge.hw.families import ice40
from xnorforge.hw.pipeline import Pipelining
from xnorforge.hw.popcount import Rank

OWN_FACTORS = {
    "array": 0.96,
    "paired": 0.98,
    "sparse": 1.0,
    "lanes": 1.35,
    "control": 0.56,
    "fixed": 0.53,
    "biases": 0.49,
    "convolvers": 0.91,
    "windows": 1.27,
    "stations": 1.17,
    "encoder": 1.0,
    "memories": 1.06,
}
STOCK_FACTORS = {
    "array": 1.0,
    "paired": 0.88,
    "sparse": 1.1,
    "lanes": 1.23,
    "control": 1.18,
    "fixed": 0.85,
    "biases": 0.88,
    "convolvers": 0.96,
    "windows": 1.04,
    "stations": 1.37,
    "encoder": 1.2,
    "memories": 1.17,
    "chain ends": 1.76,
    "merged copies": 0.67,
    "converters": 0.6,
}


class Ice40(Family):
    name = "ice40"
    devices = (
        Device("hx1k", name, 1280, 16, 150),
        Device("hx8k", name, 7680, 32, 150),
        Device("up5k", name, 5280, 30, 90, sprams=4),
    )
    pipelining = Pipelining(read_latency=1, wire_registers=0, rank_budget=11)
    own_flow, stock_flow = Flow(0.96, OWN_FACTORS), Flow(0.92, STOCK_FACTORS)

    block_shapes, spram_shape = ice40.BLOCK_SHAPES, ice40.SPRAM_SHAPE
    deepest_logic_fifo = 4

    register_cells, link_cells, byte_link_surcharge = 1, 351, 120
    # Unrolled neurons share four kinds of carry, and nextpnr packs one adder of each kind well.
    chain_end_cells, shared_carry_cells = 0, 1

    def adder_cells(self, rank: Rank) -> float:
        return rank.carries + sum(rank.widths) + rank.spare_width * rank.registered

    def accumulator_cells(self, column: Column) -> int:
        return (2 + column.chooses) * column.width + column.term_width

    def fifo_cells(self, width: int, depth: int) -> float:
        return 2 * width * (depth if depth <= self.deepest_logic_fifo else 1)
