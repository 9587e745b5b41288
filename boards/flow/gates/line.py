"""A simulated netlist at the end of a line, for the host's own driver."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from xnorforge.boards.flow.families import FLOW_FAMILIES
from xnorforge.boards.flow.gates.circuit import LOW, Circuit, Levels
from xnorforge.boards.flow.gates.simulation import Simulation
from xnorforge.boards.flow.shell import RESET_BITS
from xnorforge.boards.host.line import Line


class RoutedChip:
    """A netlist, by the names of its pins."""

    #: The reset's timer, and a little for the synchroniser before it.
    START_CLOCKS = (1 << RESET_BITS) + 16

    def __init__(self, module: dict[str, Any], family: str) -> None:
        self._models, circuit = FLOW_FAMILIES[family].gates, Circuit(module)
        self._models.add_cells(circuit)
        self._pads = {cell.name.partition("$")[0]: cell.nets for cell in circuit.cells}
        self._settings = {
            int(cell.attributes["setting_bit"], 2): cell.nets[self._models.lut_output]
            for cell in circuit.cells
            if "setting_bit" in cell.attributes
        }
        self._simulation = Simulation(circuit)

    def run(self, inputs: Sequence[str], levels: Levels, output: str) -> Levels:
        """Drive `inputs` with a row of `levels` for each clock, and give those of `output`."""
        nets = [self._pads[name][self._models.pad_input] for name in inputs]
        return self._simulation.run(nets, levels, self._pads[output][self._models.pad_output])

    def force_settings(self, word: int) -> None:
        """Override the constants that hold the transport's settings."""
        levels = np.array([[word >> bit & 1 for bit in self._settings]], np.uint8)
        self._simulation.run(list(self._settings.values()), levels, LOW)


class NetlistLine(Line):
    """A transport's far end, on the pins of a `RoutedChip`, which runs only while bytes go out."""

    name, patience = "the simulated netlist", float("inf")

    @abstractmethod
    def hurry(self) -> None:
        """Go on at the fastest rate that the gateware can keep."""
