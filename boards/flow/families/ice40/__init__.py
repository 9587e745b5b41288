"""The flow for an iCE40."""

from pathlib import Path

from xnorforge.boards.catalog.board import BoardPin
from xnorforge.boards.flow.families.ice40 import bitstream, clocks, gates, passes, placement
from xnorforge.boards.flow.family import FlowFamily, LutCell

# More time tries more seeds, and keeps the user waiting.
BUDGET_SECONDS = 540
TIMING_MODELS = {"hx1k": "hx", "hx8k": "hx", "up5k": "u"}


def _pin_constraint(pin: BoardPin) -> str:
    return f"set_io -pullup {'yes' if pin.pulled_up else 'no'} {pin.port} {pin.pin}\n"


ICE40 = FlowFamily(
    folder=Path(__file__).parent,
    budget_seconds=lambda device: BUDGET_SECONDS,
    synthesis_command=lambda device: f"synth_ice40 -device {TIMING_MODELS[device.name]}",
    step_after_elaboration="flatten",
    fewest_control_users="-minsrst 8 -mince 4",  # a tile has one reset and one enable
    flip_flop_types=r"SB_DFF\w*",
    lut=LutCell("SB_LUT4", passes.LUT_INPUTS, output="O", table="LUT_INIT"),
    pins_option="--pcf",
    pin_constraint=_pin_constraint,
    pin_clock=r"(\w+)\$SB_IO_IN.*",
    logic_cell_type="ICESTORM_LC",
    block_ram_type="ICESTORM_RAM",
    improve_packed=passes.improve_packed,
    placer=placement.MODEL,
    pll=clocks.Ice40Pll,
    ceiling_mhz=clocks.ceiling_mhz,
    configuration_option="--asc",
    finish=bitstream.finish,
    gates=gates.MODEL,
)
