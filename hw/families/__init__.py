"""The fabric of each chip family. None stands for portable Verilog."""

from xnorforge.hw.fabric import Fabric
from xnorforge.hw.families.ecp5 import Ecp5
from xnorforge.hw.families.ice40 import Ice40

FABRICS: dict[str | None, Fabric] = {None: Fabric(), "ice40": Ice40(), "ecp5": Ecp5()}
