"""What to compile for: a board, a number of cycles, or both."""

import argparse
from pathlib import Path
from typing import Any, get_args

from xnorforge.base.errors import InputError
from xnorforge.boards.catalog import find_board
from xnorforge.compiler.planning.target import Goal, Target

# The options beside the board, as `Target` and the Python calls name them.
AIMS = (
    "cycles",
    "goal",
    "reloadable",
    "max_cells",
    "max_brams",
    "raw_inputs",
    "raw_bits",
    "raw_scale",
)


def add_target_options(parser: argparse.ArgumentParser, board_required: bool = False) -> None:
    group = parser.add_argument_group("target")
    group.add_argument(
        "--board",
        required=board_required,
        help="a name from `xnorforge boards`, or your own .toml board file",
    )
    group.add_argument("--cycles", type=int, metavar="N", help="at most N clocks an inference")
    group.add_argument(
        "--goal",
        choices=get_args(Goal),
        help="what to optimise on a board (default: throughput, or area if --cycles is given)",
    )
    group.add_argument(
        "--reloadable",
        action="store_true",
        help="load the weights at run time, so that they can change without a new build",
    )
    group.add_argument(
        "--max-cells", type=int, metavar="N", help="at most N logic cells, to leave room for yours"
    )
    group.add_argument("--max-brams", type=int, metavar="N", help="at most N block RAMs")
    group.add_argument(
        "--raw-inputs",
        action="store_true",
        help="put the encoder on the chip, so that the core takes an integer for each feature",
    )
    group.add_argument(
        "--raw-bits", type=int, metavar="N", help="the bits of each (default: 8 for pixels, or 16)"
    )
    group.add_argument(
        "--raw-scale",
        type=float,
        metavar="S",
        help="each is its feature times S (default: 1 for whole numbers, or else a power of 2)",
    )


def read_aims(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in AIMS}


def make_target(board: str | Path | None, **fields: Any) -> Target:
    target = Target(None if board is None else find_board(board).device, **fields)
    if board is None and target.cycles is None:
        raise InputError("give a target: --board NAME, --cycles N, or both")
    if board is None and target.goal is not None:
        raise InputError("--goal says how to use a board; give --board too")
    return target
