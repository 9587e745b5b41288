"""Sharing a chip's block RAM among a design's memories."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from xnorforge.hw import ecp5, ice40
from xnorforge.hw.ice40 import SPRAM_SHAPE
from xnorforge.hw.memory import LUT_ROWS, Store
from xnorforge.hw.tile import BLOCK, LOGIC, LUT_RAM, SPRAM

BLOCK_SHAPES = {"ice40": ice40.BLOCK_SHAPES, "ecp5": ecp5.BLOCK_SHAPES}
# A deeper ROM in logic would set the clock. One that must answer in a single clock gets half.
DEEPEST_LOGIC_ROM = 64
# A block that saves fewer cells than this is not worth the wires to it.
LEAST_SAVING = 12


class Need(NamedTuple):
    """A memory. One that is `written` at run time cannot be logic, except the answer queue."""

    width: int
    depth: int
    written: bool = False
    clocks: int = 2


def in_blocks(family: str, width: int, depth: int) -> Store:
    shapes = BLOCK_SHAPES[family]
    tile_depth, tile_width = next((shape for shape in shapes if shape[0] >= depth), shapes[-1])
    return Store(width, depth, BLOCK, tile_width, tile_depth, -(-width // tile_width))


def in_spram(width: int, depth: int) -> Store:
    tile_depth, tile_width = SPRAM_SHAPE
    return Store(width, depth, SPRAM, tile_width, tile_depth, -(-width // tile_width))


def rom_cells_per_bit(depth: int) -> float:
    """A LUT for each bank of rows, and more to choose among them."""
    banks = -(-depth // LUT_ROWS)
    return banks + min(banks - 1, 2.5)


def place_memories(family: str, needs: Mapping[str, Need], blocks: int) -> dict[str, Store]:
    """Blocks go first to the memories that must have them, then to those that save most logic.

    The result may want more than the `blocks` that are free.
    """
    stores = {name: in_blocks(family, n.width, n.depth) for name, n in needs.items()}
    savings = {}
    for name, need in needs.items():
        if name == "queue" and family == "ecp5":
            # Block RAM is too slow to feed a port directly.
            stores[name] = replace(stores[name], style=LUT_RAM)
        elif name == "queue":
            savings[name] = 2.0 * need.depth
        elif not need.written and need.depth <= DEEPEST_LOGIC_ROM // (1 + (need.clocks == 1)):
            savings[name] = rom_cells_per_bit(need.depth)

    fixed = (store for name, store in stores.items() if name not in savings)
    spare = max(0, blocks - sum(s.tiles for s in fixed if s.style == BLOCK))
    for name in sorted(savings, key=lambda name: -savings[name]):
        store = stores[name]
        worthwhile = sum(savings[name] * (b.stop - b.start) >= LEAST_SAVING for b in store.slices())
        columns = min(spare, worthwhile)
        if name == "queue" and columns < store.columns:
            stores[name] = replace(store, style=LOGIC, columns=0)
        else:
            stores[name] = replace(store, columns=columns)
        spare -= stores[name].tiles
    return stores


def block_bits(family: str) -> int:
    depth, width = BLOCK_SHAPES[family][0]
    return depth * width
