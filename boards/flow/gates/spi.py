"""A controller on the SPI pins of a simulated netlist."""

import numpy as np

from xnorforge.base.errors import CheckError
from xnorforge.boards.flow.gates.line import NetlistLine, RoutedChip
from xnorforge.boards.host.spi import SpiLine
from xnorforge.boards.transports.spi import Spi

INPUTS = ("cs", "sck", "mosi")
#: The simulator sees a pin once a clock, so SCK needs one clock low and one high.
CLOCKS_PER_BIT = 2


class SpiNetlistLine(NetlistLine, SpiLine):
    """Nothing in the gateware is set for a rate, so it runs at the simulator's fastest."""

    def __init__(self, chip: RoutedChip, spi: Spi, clock_hz: float, baud: float) -> None:
        SpiLine.__init__(self, self.name, clock_hz / CLOCKS_PER_BIT, self._swap_bytes)
        self._chip = chip
        unselected = np.tile(np.array([1, 0, 0], np.uint8), (chip.START_CLOCKS, 1))
        if chip.run(INPUTS, unselected, ["miso"]).any():
            raise CheckError("it drives MISO while it is not selected")

    def _swap_bytes(self, data: bytes) -> bytes:
        bits = np.unpackbits(np.frombuffer(data, np.uint8))
        levels = np.zeros((len(bits), CLOCKS_PER_BIT, len(INPUTS)), np.uint8)
        levels[:, 1, INPUTS.index("sck")] = 1
        levels[:, :, INPUTS.index("mosi")] = bits[:, None]
        seen = self._chip.run(INPUTS, levels.reshape(-1, len(INPUTS)), ["miso"])
        return np.packbits(seen[::CLOCKS_PER_BIT]).tobytes()
