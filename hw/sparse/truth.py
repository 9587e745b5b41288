"""Functions of up to four bits, each held as the 16 bits of its truth table."""

from functools import lru_cache

from xnorforge.hw.carry import LUT_INPUT_PATTERNS

#: The functions that each give one input.
VARIABLES = LUT_INPUT_PATTERNS
ALWAYS = 0xFFFF
LUT_INPUTS = len(VARIABLES)


@lru_cache(1 << 16)
def composed(table: int, operands: tuple[int, ...]) -> int:
    """`table` applied to other functions. It must ignore any inputs beyond them."""
    rows = [ALWAYS * (table >> address & 1) for address in range(1 << len(operands))]
    for operand in operands:
        rows = [
            low & ~operand | high & operand for low, high in zip(rows[::2], rows[1::2], strict=True)
        ]
    return rows[0]


def depends_on(table: int, place: int) -> bool:
    return bool((table ^ table >> (1 << place)) & ~VARIABLES[place] & ALWAYS)
