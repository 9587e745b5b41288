"""A simulated netlist at the end of a line, for the host's own driver."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from xnorforge.boards.flow.families import FLOW_FAMILIES
from xnorforge.boards.flow.gates.circuit import Circuit, Levels
from xnorforge.boards.flow.gates.simulation import Simulation
from xnorforge.boards.flow.shell import RESET_BITS
from xnorforge.boards.host.line import Line


class RoutedChip:
    """A netlist, by the names of its pins."""

    #: The reset's timer, and a little for the synchroniser before it.
    START_CLOCKS = (1 << RESET_BITS) + 16

    def __init__(self, module: dict[str, Any], family: str) -> None:
        models, circuit = FLOW_FAMILIES[family].gates, Circuit(module)
        models.add_cells(circuit)
        self._inputs, self._outputs = circuit.inputs, circuit.outputs
        self._settings = {
            int(cell.attributes["setting_bit"], 2): cell.nets[models.lut_output]
            for cell in circuit.cells
            if "setting_bit" in cell.attributes
        }
        self._simulation = Simulation(circuit)

    def run(self, inputs: Sequence[str], levels: Levels, outputs: Sequence[str]) -> Levels:
        """Drive `inputs` with a row of `levels` for each clock, and give those of `outputs`."""
        driven = [self._inputs[name] for name in inputs]
        return self._simulation.run(driven, levels, [self._outputs[name] for name in outputs])

    def force_settings(self, word: int) -> None:
        """Override the constants that hold the transport's settings."""
        levels = np.array([[word >> bit & 1 for bit in self._settings]], np.uint8)
        self._simulation.run(list(self._settings.values()), levels, [])


class NetlistLine(Line):
    """A transport's far end, on the pins of a `RoutedChip`, which runs only while bytes go out."""

    name, patience = "the simulated netlist", float("inf")

    def hurry(self) -> None:
        """Go on at the fastest rate that the gateware can keep, if it is not at that already."""
