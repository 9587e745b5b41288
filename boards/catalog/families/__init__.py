"""The parts of each chip family."""

from xnorforge.boards.catalog.families.ecp5 import ECP5
from xnorforge.boards.catalog.families.ice40 import ICE40

CATALOG_FAMILIES = {"ice40": ICE40, "ecp5": ECP5}
