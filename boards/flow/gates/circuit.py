"""`Circuit`: the gates, registers and memories that a family's cells come down to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xnorforge.base.errors import CheckError
from xnorforge.hw.fabric import Bitwise

Levels = NDArray[np.uint8]
LOW, HIGH = 0, 1  # the first two nets
MOST_INPUTS = 6  # of a gate, whose table is one 64-bit word
INPUT_PATTERNS = [
    sum((row >> place & 1) << row for row in range(1 << MOST_INPUTS))
    for place in range(MOST_INPUTS)
]


class Gate(NamedTuple):
    table: int
    inputs: Sequence[int]
    output: int


class Pin(NamedTuple):
    """An address pin adds `offset` to the place of a word, and a data pin to the place of its bit.

    A bit is not written while the net `mask` is high.
    """

    net: int
    offset: int
    mask: int = LOW


class Port(NamedTuple):
    enable: int
    address: Sequence[Pin]
    data: Sequence[Pin]


class Memory(NamedTuple):
    contents: Levels
    reader: Port
    writer: Port


@dataclass(frozen=True)
class Cell:
    """One of nextpnr's, with the circuit's numbers for its nets."""

    name: str
    type: str
    parameters: dict[str, str]
    attributes: dict[str, str]
    ports: frozenset[str]
    nets: dict[str, int]

    @property
    def pin(self) -> str:
        """For a cell at a pin, the name of its port."""
        return self.name.partition("$")[0]

    def number(self, parameter: str) -> int:
        return int(self.parameters.get(parameter, "0"), 2)

    def bits(self, *parameters: str) -> Levels:
        """Those of all these parameters, the lowest first."""
        text = "".join(self.parameters[name][::-1] for name in parameters)
        return np.array(np.frombuffer(text.encode(), np.uint8) == ord("1"), np.uint8)

    def unmodelled(self, what: str) -> CheckError:
        return CheckError(f"the {self.type} cell {self.name} {what}")


class Circuit:
    """All registers and memories tick together. A net with no driver stays low.

    A clock from a pin is an input like any other, and its `edge` enables what it clocks. `inputs`
    and `outputs` are the nets of the pins, by the names of their ports.
    """

    def __init__(self, module: dict[str, Any]) -> None:
        self._numbers, self._nets = count(HIGH + 1), dict[int, int]()
        self.cells = [self._cell(name, cell) for name, cell in module["cells"].items()]
        self.gates: list[Gate] = []
        self.registers: list[Gate] = []
        self.memories: list[Memory] = []
        self.high_at_start = [HIGH]
        self.inputs, self.outputs = dict[str, int](), dict[str, int]()
        # Many cells ask for the same ones.
        self.earlier, self.edge = cache(self._earlier), cache(self._edge)
        self.both = cache(self._both)

    def _cell(self, name: str, cell: dict[str, Any]) -> Cell:
        # Yosys adds a space to a string that looks like a number.
        parameters = {key: value.strip() for key, value in cell["parameters"].items()}
        wires = cell["connections"]
        nets = {
            port: self._nets.get(bits[0]) or self._nets.setdefault(bits[0], self.new_net())
            for port, bits in wires.items()
            if bits not in ([], ["x"])
        }
        return Cell(name, cell["type"], parameters, cell["attributes"], frozenset(wires), nets)

    def new_net(self) -> int:
        return next(self._numbers)

    def lut(self, table: int, inputs: Sequence[int], output: int | None = None) -> int:
        # A LUT may feed its own cell's carry through a pin that it ignores. That is no loop.
        heeded = [net if _heeds(table, place) else LOW for place, net in enumerate(inputs)]
        self.gates.append(Gate(table, heeded, output or self.new_net()))
        return self.gates[-1].output

    def gate(self, function: Bitwise, *inputs: int, output: int | None = None) -> int:
        return self.lut(function(*INPUT_PATTERNS[: len(inputs)]), inputs, output)

    def register(
        self, function: Bitwise, *inputs: int, output: int | None = None, start: int = 0
    ) -> int:
        """`function` gives the next level from the present one and the `inputs`."""
        output = output or self.new_net()
        table = function(*INPUT_PATTERNS[: 1 + len(inputs)])
        self.registers.append(Gate(table, (output, *inputs), output))
        self.high_at_start += [output] * start
        return output

    def _earlier(self, net: int) -> int:
        """Its level a tick ago."""
        return self.register(lambda held, level: level, net)

    def _edge(self, net: int, falling: bool = False) -> int:
        """High in the tick in which the net rises, or falls."""
        levels = (self.earlier(net), net) if falling else (net, self.earlier(net))
        return self.gate(lambda high, low: high & ~low, *levels)

    def _both(self, first: int, second: int) -> int:
        return second if first == HIGH else self.gate(lambda a, b: a & b, first, second)


class GateModel(NamedTuple):
    """A family's packed cells. `add_cells` gives a circuit the gates of all its cells.

    `lut_output` names the port of a LUT's result.
    """

    add_cells: Callable[[Circuit], None]
    lut_output: str


def _heeds(table: int, place: int) -> bool:
    return bool((table ^ table << (1 << place)) & INPUT_PATTERNS[place])


def choose(choice: int, if_high: int, if_low: int) -> int:
    """A multiplexer, for the functions of gates and registers."""
    return choice & if_high | ~choice & if_low
