"""A simulated netlist behind a serial port, for the host's own driver."""

from typing import Any

import numpy as np

from xnorforge.boards.flow.families import FLOW_FAMILIES
from xnorforge.boards.flow.gates.circuit import Circuit
from xnorforge.boards.flow.gates.simulation import Simulation
from xnorforge.boards.flow.shell import RESET_BITS
from xnorforge.boards.protocol import BITS_PER_BYTE, baud_step

# The reset's timer, and a little for the synchroniser before it.
START_CLOCKS = (1 << RESET_BITS) + 16


class SimulatedLine:
    """As much of a pyserial port as the driver uses. The board runs only while bytes go out."""

    name, timeout = "the simulated netlist", float("inf")

    def __init__(self, module: dict[str, Any], family: str, clock_hz: float, baud: float) -> None:
        models, circuit = FLOW_FAMILIES[family].gates, Circuit(module)
        models.add_cells(circuit)
        pads = {cell.name.partition("$")[0]: cell.nets for cell in circuit.cells}
        self._rx, self._tx = pads["rx"][models.pad_input], pads["tx"][models.pad_output]
        self._baud_nets = {
            int(cell.attributes["baud_bit"], 2): cell.nets[models.lut_output]
            for cell in circuit.cells
            if "baud_bit" in cell.attributes
        }
        self._simulation, self._clock_hz, self.baudrate = Simulation(circuit), clock_hz, baud
        self._tx_levels, self._unread = bytearray(), bytearray()
        self._simulation.run([self._rx], np.ones((START_CLOCKS, 1), np.uint8), self._tx)

    def force_baud(self, baud: float) -> None:
        """Override the constants that set the board's rate."""
        step, self.baudrate = baud_step(self._clock_hz, baud), baud
        levels = np.array([[step >> bit & 1 for bit in self._baud_nets]], np.uint8)
        self._simulation.run(list(self._baud_nets.values()), levels, self._tx)
        self._tx_levels.clear()

    @property
    def in_waiting(self) -> int:
        return len(self._unread)

    def read(self, size: int) -> bytes:
        data = bytes(self._unread[:size])
        del self._unread[:size]
        return data

    def reset_output_buffer(self) -> None:
        """There is none."""

    def write(self, data: bytes) -> None:
        clocks_per_bit = self._clock_hz / self.baudrate
        framed = 1 << 9 | np.frombuffer(data, np.uint8).astype(np.int32) << 1
        bits = (framed[:, None] >> np.arange(BITS_PER_BYTE) & 1).astype(np.uint8).ravel()
        ends = np.ceil(np.arange(len(bits) + 1) * clocks_per_bit).astype(np.int64)
        levels = np.repeat(bits, np.diff(ends))[:, None]
        self._tx_levels += self._simulation.run([self._rx], levels, self._tx).tobytes()
        self._listen([int((1.5 + bit) * clocks_per_bit) for bit in range(BITS_PER_BYTE - 1)])

    def _listen(self, middles: list[int]) -> None:
        """Sample the middle of each bit after a falling edge, as a USB bridge does."""
        levels = self._tx_levels
        while 0 < (start := levels.find(b"\1\0") + 1) < len(levels) - middles[-1]:
            *bits, stop = (levels[start + middle] for middle in middles)
            if stop:
                self._unread.append(sum(bit << n for n, bit in enumerate(bits)))
            del levels[: start + middles[-1]]
        del levels[: start - 1 if start else -1]
