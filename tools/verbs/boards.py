import argparse
from dataclasses import asdict

from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.catalog.board import Board
from xnorforge.tools.verbs import Outcome

ROW = "{:22}{:14}{:>8}{:>12}{:>12}  {}"


def configure(parser: argparse.ArgumentParser) -> None:
    """This verb has no options of its own."""


def run(args: argparse.Namespace) -> Outcome:
    facts = [
        asdict(board) | {"luts": board.device.luts, "brams": board.device.brams}
        for board in BOARDS.values()
    ]
    heading = ROW.format("board", "chip", "cells", "block RAMs", "top baud", "programmer")
    return Outcome({"boards": facts}, "\n".join([heading, *map(_row, BOARDS.values())]))


def _row(board: Board) -> str:
    device, baud = board.device, max(board.bauds)
    return ROW.format(
        board.name, board.part, f"{device.luts:,}", device.brams, f"{baud:,}", board.programmer
    )
