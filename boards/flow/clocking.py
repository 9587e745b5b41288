"""Choosing a design's clock, within the limits of its chip that nextpnr does not check."""

from xnorforge.boards.catalog.board import Board
from xnorforge.boards.catalog.chip import Chip
from xnorforge.boards.flow.families import FLOW_FAMILIES
from xnorforge.boards.flow.pll import Clock, Pll
from xnorforge.compiler.outline import Outline


def ceiling_mhz(chip: Chip, brams: int, sprams: int) -> float:
    """The fastest clock for a design with these memories, however well it is routed."""
    return FLOW_FAMILIES[chip.family].ceiling_mhz(chip, brams, sprams)


def fastest_clock(board: Board, design: Outline, fmax_mhz: float, margin: float) -> Clock:
    """For a design routed for `fmax_mhz`. The margin holds against the chip's limits too."""
    ceiling = ceiling_mhz(board.chip, design.brams, design.sprams)
    return pll_of(board).fastest(min(fmax_mhz, ceiling) * (1 - margin))


def pll_of(board: Board) -> Pll:
    return FLOW_FAMILIES[board.chip.family].pll(board)
