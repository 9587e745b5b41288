"""The flow for an ECP5."""

from pathlib import Path

from xnorforge.boards.catalog.board import BoardPin
from xnorforge.boards.flow.families.ecp5 import bitstream, clocks, gates, passes, placement
from xnorforge.boards.flow.family import FlowFamily, LutCell
from xnorforge.compiler.device import Device

# For a 25F. More time tries more seeds, and keeps the user waiting.
BUDGET_SECONDS = 1620
# About a 25F's. A larger chip takes longer to route, and gets a budget for each such share of it.
CELLS_PER_BUDGET = 24_000


def _budget_seconds(device: Device) -> int:
    return BUDGET_SECONDS * max(1, round(device.luts / CELLS_PER_BUDGET))


def _pin_constraint(pin: BoardPin) -> str:
    pull = "UP" if pin.pulled_up else "NONE"
    return (
        f'LOCATE COMP "{pin.port}" SITE "{pin.pin}";\n'
        f'IOBUF PORT "{pin.port}" IO_TYPE={pin.standard} PULLMODE={pull};\n'
    )


ECP5 = FlowFamily(
    folder=Path(__file__).parent,
    budget_seconds=_budget_seconds,
    # Wide LUTs make popcounts about twice as large, and a DSP block has no model to simulate.
    synthesis_command=lambda device: "synth_lattice -family ecp5 -nowidelut -nodsp",
    step_after_elaboration="coarse",
    fewest_control_users="-minsrst 16",  # a tile has one reset, but an enable for each slice
    flip_flop_types="TRELLIS_FF",
    lut=LutCell("LUT4", ("A", "B", "C", "D"), output="Z", table="INIT"),
    improve_synthesised=passes.free_chain_ends,
    pins_option="--lpf",
    pin_constraint=_pin_constraint,
    pin_clock=r"(?:\$glbnet\$)?(\w+)\$TRELLIS_IO_IN",
    logic_cell_type="TRELLIS_COMB",
    block_ram_type="DP16KD",
    tied_types=("DP16KD", "EHXPLLL"),
    placer=placement.MODEL,
    pll=clocks.Ecp5Pll,
    ceiling_mhz=clocks.ceiling_mhz,
    configuration_option="--textcfg",
    finish=bitstream.finish,
    gates=gates.MODEL,
)
