"""Sharing a chip's block RAM among a design's memories."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from xnorforge.compiler.families.family import Family
from xnorforge.hw.memory import LOGIC_COLUMN, LUT_ROWS, Tiling
from xnorforge.hw.tile import BLOCK, LOGIC, LUT_RAM, SPRAM

# A deeper ROM in logic would set the clock. One that must answer in a single clock gets half.
DEEPEST_LOGIC_ROM = 64
# A block that saves fewer cells than this is not worth the wires to it.
LEAST_SAVING = 12
# The bits of a ROM of up to this many rows are mostly copies of each other.
FEW_ROWS = 4
# Cells for each bit of a queue in logic: a register, and its share of the choice among them.
QUEUE_BIT_CELLS = 1.8
# Cells for each 4 bits by 16 rows of a RAM in LUTs.
LUT_RAM_CELLS = 8

MemoryKind = Literal["rom", "loaded", "spram", "ram", "queue"]


class Memory(NamedTuple):
    """What a stage asks for, `copies` times over. It reads in `clocks` clocks.

    A "rom" is in the bitstream, and may be logic. The host fills a "loaded" one or an "spram", and
    the stage itself fills a "ram". Its cells count under `heading` in the estimate. Any rows
    beyond its `free_rows` are repeats or constants.
    """

    width: int
    depth: int
    kind: MemoryKind = "rom"
    clocks: int = 2
    copies: int = 1
    heading: str = "memories"
    free_rows: int = LUT_ROWS

    @property
    def is_loaded(self) -> bool:
        return self.kind in ("loaded", "spram")


def in_blocks(family: Family, width: int, depth: int) -> Tiling:
    shapes = family.block_shapes
    return _tiled(width, depth, BLOCK, next((s for s in shapes if s[0] >= depth), shapes[-1]))


def _tiled(width: int, depth: int, style: str, shape: tuple[int, int]) -> Tiling:
    tile_depth, tile_width = shape
    return Tiling(width, depth, style, tile_width, tile_depth, -(-width // tile_width))


def may_be_logic(depth: int, clocks: int) -> bool:
    return depth <= DEEPEST_LOGIC_ROM // (1 + (clocks == 1))


def rom_cells_per_bit(depth: int) -> float:
    """A LUT for each bank of rows, and more to choose among them."""
    banks = -(-depth // LUT_ROWS)
    return banks + min(banks - 1, 2.5)


def place_memories(family: Family, memories: Sequence[Memory], blocks: int) -> list[Tiling]:
    """Blocks go first to the memories that must have them, then to those that save most logic.

    The result may want more than the `blocks` that are free.
    """
    tilings, savings = [], {}
    for number, memory in enumerate(memories):
        width, depth, kind = memory[:3]
        tiling = in_blocks(family, width, depth)
        if kind == "spram" and family.spram_shape:
            tiling = _tiled(width, depth, SPRAM, family.spram_shape)
        elif kind == "queue" and family.queue_style:
            tiling = replace(tiling, style=family.queue_style)
        elif kind == "queue":
            savings[number] = QUEUE_BIT_CELLS * depth
        elif kind == "rom" and may_be_logic(depth, memory.clocks):
            is_tiny = depth <= FEW_ROWS
            savings[number] = (
                rom_cells(memory, width) / width if is_tiny else rom_cells_per_bit(depth)
            )
        else:
            blocks -= tiling.tiles * memory.copies
        tilings.append(tiling)

    for number in sorted(savings, key=lambda number: -savings[number]):
        tiling, saving = tilings[number], savings[number]
        worthwhile = sum(saving * (b.stop - b.start) >= LEAST_SAVING for b in tiling.slices())
        columns = min(max(0, blocks) // tiling.banks, worthwhile)
        if memories[number].kind == "queue" and columns < tiling.columns:
            tilings[number] = replace(tiling, style=LOGIC, columns=0)
        else:
            tilings[number] = replace(tiling, columns=columns)
        blocks -= tilings[number].tiles
    return tilings


def memory_cells(memory: Memory, tiling: Tiling) -> float:
    width, depth = memory.width, memory.depth
    if tiling.style == LUT_RAM:
        return -(-width // 4) * -(-depth // LUT_ROWS) * LUT_RAM_CELLS
    if memory.kind == "queue":
        return 0 if tiling.style == BLOCK else QUEUE_BIT_CELLS * width * depth
    return memory.copies * (rom_cells(memory, tiling.logic_width) + (tiling.banks - 1) * width)


def memory_registers(memory: Memory, tiling: Tiling) -> float:
    """Each tile's copy of the address, and a register after each step of a ROM in logic."""
    steps = 1 + -(-memory.depth // LUT_ROWS)
    in_logic = rom_cells(memory, tiling.logic_width) / rom_cells_per_bit(memory.depth) * steps
    return (
        memory.copies * (tiling.columns + len(tiling.logic_slices())) * tiling.address_width
        + in_logic
    )


def rom_cells(memory: Memory, bits: int) -> float:
    """For so many of its bits in logic. A shallow ROM has only so many different columns."""
    kinds = 1 << min(memory.depth, memory.free_rows, LUT_ROWS)
    whole_parts, rest = divmod(bits, LOGIC_COLUMN)
    columns = sum(
        count * kinds * (1 - (1 - 1 / kinds) ** width)
        for count, width in ((whole_parts, LOGIC_COLUMN), (1, rest))
    )
    return columns * rom_cells_per_bit(memory.depth)
