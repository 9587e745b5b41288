"""A USB bridge on the UART's pins of a simulated netlist."""

import numpy as np

from xnorforge.boards.flow.gates.line import NetlistLine, RoutedChip
from xnorforge.boards.transports.uart import Uart
from xnorforge.hw.link.symbols import FEWEST_CLOCKS_PER_BIT
from xnorforge.hw.link.uart import BITS_PER_BYTE


class UartLine(NetlistLine):
    def __init__(self, chip: RoutedChip, uart: Uart, clock_hz: float, baud: float) -> None:
        self._chip, self._uart, self._clock_hz = chip, uart, clock_hz
        self.bytes_per_second = baud / BITS_PER_BYTE
        self._tx_levels, self._unread = bytearray(), bytearray()
        chip.run(["rx"], np.ones((chip.START_CLOCKS, 1), np.uint8), ["tx"])

    def hurry(self) -> None:
        baud = self._clock_hz / FEWEST_CLOCKS_PER_BIT
        self.bytes_per_second = baud / BITS_PER_BYTE
        self._chip.force_settings(self._uart.settings(self._clock_hz, baud))
        self._tx_levels.clear()

    def read(self, wait: bool) -> bytes:
        data, self._unread = bytes(self._unread), bytearray()
        return data

    def write(self, data: bytes) -> None:
        clocks_per_bit = self._clock_hz / self.bytes_per_second / BITS_PER_BYTE
        framed = 1 << 9 | np.frombuffer(data, np.uint8).astype(np.int32) << 1
        bits = (framed[:, None] >> np.arange(BITS_PER_BYTE) & 1).astype(np.uint8).ravel()
        ends = np.ceil(np.arange(len(bits) + 1) * clocks_per_bit).astype(np.int64)
        levels = np.repeat(bits, np.diff(ends))[:, None]
        self._tx_levels += self._chip.run(["rx"], levels, ["tx"]).tobytes()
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
