"""The flow of each chip family."""

from xnorforge.boards.flow.families.ecp5 import ECP5
from xnorforge.boards.flow.families.ice40 import ICE40

FLOW_FAMILIES = {"ice40": ICE40, "ecp5": ECP5}
