"""The Verilog models of each chip family's cells."""

from xnorforge.sim.families.ecp5 import ECP5
from xnorforge.sim.families.ice40 import ICE40

SIM_FAMILIES = {"ice40": ICE40, "ecp5": ECP5}
