"""A small network on every board that we know: built, and run through the virtual board."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bench.commands import run_verb
from bench.designs import random_codes, random_network
from bench.pool import side_by_side
from xnorforge.base.errors import CheckError
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.catalog.board import Board
from xnorforge.model import native
from xnorforge.model.golden import predict
from xnorforge.model.reading import Array


def catalog_rows() -> Iterator[dict[str, Any]]:
    network = random_network((32, 16, 4))
    data = random_codes(network, 100)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        native.save(network, scratch / "model.npz")
        np.save(scratch / "data.npy", data)
        cases = ((board, scratch, predict(network, data)) for board in BOARDS.values())
        yield from side_by_side(_try_board, cases)


def _try_board(board: Board, scratch: Path, expected: Array) -> dict[str, Any]:
    name, answers = board.name, scratch / f"{board.name}.npy"
    options = ("--board", name, "--goal", "area", "--seeds", "1")
    facts, _ = run_verb(scratch, "build", "model.npz", *options, "-o", name)
    run_verb(scratch, "infer", name, "--data", "data.npy", "--port", "virtual", "--out", answers)
    if not np.array_equal(np.load(answers), expected):
        raise CheckError(f"the virtual {name} gave other answers than the golden model")
    return {
        "board": name,
        "chip": board.part,
        "cells": facts["luts"],
        "reaches, MHz": round(facts["fmax_mhz"], 1),
        "clock, MHz": round(facts["clock_mhz"], 2),
        "baud": facts["baud"],
    }
