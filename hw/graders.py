"""Three ways to find a raw input's level, which is the number of thresholds that its grade reaches.

Each takes a grade in any clock, and never stalls.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Value

from xnorforge.hw.fabric import Addition, Fabric
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.pipeline import delay, delay_flag, wrapping_counter
from xnorforge.hw.tile import resized

#: From a grade, and the flag that says that there is one, to its level.
Grader = Callable[[Module, Value, Value], Value]
TABLE_LATENCY = 2
CLAMP_LATENCY = 2
# A longer carry chain would set the clock, so a comparison takes this many bits in each.
COMPARED_BITS = 12


class Halving(NamedTuple):
    """One step of a binary search. It compares by adding the threshold's complement.

    That is a `table`'s word at the low `found_bits` of the level so far, and above them the row.
    With only one word, it is a constant.
    """

    table: TiledMemory | int
    found_bits: int


def comparison_clocks(bits: int) -> int:
    return -(-bits // COMPARED_BITS)


def search(
    m: Module, grade: Value, valid: Value, steps: Sequence[Halving], rows: int, fabric: Fabric
) -> Value:
    """Each step finds one more bit of the level. The inputs take the `rows` in turn."""
    found = Const(0, 0)
    for table, found_bits in steps:
        reading = 0 if isinstance(table, int) else TABLE_LATENCY
        if isinstance(table, int):
            complement = Const(table, len(grade) + 1)
        else:
            row = wrapping_counter(m, rows, valid, "row")[0]
            complement = table.read(m, fabric, reading, Cat(found[:found_bits], row))
        grade = delay(m, grade, reading, "grade")
        reached, comparing = _carries(m, grade, complement, fabric), comparison_clocks(len(grade))
        found = Cat(reached, delay(m, found, reading + comparing, "found"))
        grade, valid = (
            delay(m, grade, comparing, "grade"),
            delay_flag(m, valid, reading + comparing),
        )
    return found


def _carries(m: Module, grade: Value, addend: Value, fabric: Fabric) -> Value:
    """Whether the sum outgrows the grade's bits, `comparison_clocks` later."""
    bits, clocks, carry = len(grade), comparison_clocks(len(grade)), None
    addend = resized(addend, bits + 1)
    for clock in range(clocks):
        part = slice(bits * clock // clocks, bits * (clock + 1) // clocks)
        a, b = (delay(m, operand[part], clock, "grade") for operand in (grade, addend))
        (total,) = fabric.add(m, [Addition(a, b, carry, len(a) + 1)])
        is_beyond = delay(m, addend[bits], clock) if clock == clocks - 1 else 0
        carry = delay(m, total[-1] | is_beyond, name="reached")
    return carry


def look_up(m: Module, grade: Value, valid: Value, table: TiledMemory, fabric: Fabric) -> Value:
    """The table has the level of every grade."""
    return table.read(m, fabric, TABLE_LATENCY, grade)


def clamp(m: Module, grade: Value, valid: Value, base: int, highest: int) -> Value:
    """`grade - base`, held from 0 to `highest`, which is all ones."""
    bits = highest.bit_length()
    above = delay(m, grade - Const(base), name="above")
    above = Cat(above, above[-1].replicate(bits))
    held = Mux(above[-1], 0, Mux(above[bits:].any(), highest, above[:bits]))
    return delay(m, held, name="level")
