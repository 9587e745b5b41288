"""What the families' fabrics share: LUTs and carry cells, placed by hand.

Small adders lie end to end on one carry chain. The cell between two of them does two jobs: its sum
is the carry out of the one below, and it forces the carry into the one above. So a k-bit adder with
carries in and out takes k + 1 cells, where synthesis spends k + 2 to k + 4.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from amaranth import Cat, Const, Instance, Module, Signal, Value

from xnorforge.hw.fabric import Addition, Bitwise, Fabric
from xnorforge.hw.pipeline import named

LUT_INPUT_PATTERNS = (0xAAAA, 0xCCCC, 0xF0F0, 0xFF00)


def truth_table(function: Bitwise, inputs: int = 4) -> int:
    return int(function(*LUT_INPUT_PATTERNS[:inputs])) & 0xFFFF


def bit(value: Value, index: int) -> Value | None:
    """None stands for a constant 0, which needs no wire."""
    return value[index] if index < len(value) else None


@dataclass(frozen=True)
class Cell:
    """One place on a carry chain. It adds `a` and `b`, or as a `joint` makes `a` the next carry."""

    a: Value | None
    b: Value | None = None
    joint: bool = False


def chains(widths: Sequence[int], longest: int) -> Iterator[slice]:
    """Split adders into runs that share a chain. Timing analysis sees a run as one long adder."""
    start, cells = 0, 1
    for index, width in enumerate(widths):
        if index > start and cells + width > longest:
            yield slice(start, index)
            start, cells = index, 1
        cells += width
    yield slice(start, len(widths))


class CarryFabric(Fabric, ABC):
    @abstractmethod
    def lut(self, table: int, inputs: Sequence[Value], output: Value) -> Instance: ...

    @abstractmethod
    def chain(self, m: Module, cells: Sequence[Cell]) -> Value:
        """The sum bit of each cell. The first cell is a joint."""

    def bitwise(self, m: Module, function: Bitwise, *operands: Value) -> Value:
        table = truth_table(function, len(operands))
        result = Signal(len(operands[0]), name="bitwise")
        signals = (named(m, operand, "operand") for operand in operands)
        for output, *inputs in zip(result, *signals, strict=True):
            m.submodules += self.lut(table, inputs, output)
        return result

    def function(self, m: Module, table: int, inputs: Sequence[Value]) -> Value:
        output = Signal(name="lut")
        m.submodules += self.lut(table, inputs, output)
        return output

    def look_up(self, m: Module, rows: Sequence[int], width: int, address: Value) -> Value:
        """Left to synthesis, the bits would share logic, and be several LUTs deep."""
        tables = [sum((row >> n & 1) << k for k, row in enumerate(rows)) for n in range(width)]
        outputs = {0: Const(0), (1 << len(rows)) - 1: Const(1)}
        for table in tables:
            if table not in outputs:
                outputs[table] = Signal(name="looked_up")
                m.submodules += self.lut(table, list(address), outputs[table])
        return Cat(outputs[table] for table in tables)

    def add(self, m: Module, additions: Sequence[Addition]) -> list[Value]:
        sums = []
        for run in chains([addition.width for addition in additions], self.longest_chain):
            cells, spans = [], []
            for a, b, carry, width in additions[run]:
                cells.append(Cell(carry, joint=True))
                spans.append(slice(len(cells), len(cells) + width))
                operand_bits = max(min(max(len(a), len(b)), width), width - 1)
                cells += [Cell(bit(a, index), bit(b, index)) for index in range(operand_bits)]
            if spans[-1].stop > len(cells):
                cells.append(Cell(None, joint=True))
            bits = self.chain(m, cells)
            sums += [bits[span] for span in spans]
        return sums
