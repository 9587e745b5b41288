"""Shapes that nothing was tuned on, and what the planner makes of them."""

import random
import time
from collections.abc import Iterator
from itertools import count, islice, pairwise
from typing import Any

import numpy as np

from bench.designs import random_network
from xnorforge.boards.catalog import BOARDS
from xnorforge.compiler.planning.planner import choose_outline
from xnorforge.compiler.planning.target import Target

TFC = (784, 64, 64, 64, 10)
FIRST_SEED = 2000
SURVEYED = 100
# A UP5K's block RAM holds 122,880 bits, so larger networks leave it no room for samples.
MOST_WEIGHTS = 100_000
BANDS = (0, 30_000, 60_000, 80_000, MOST_WEIGHTS)


def weights_of(widths: tuple[int, ...]) -> int:
    return sum(inputs * neurons for inputs, neurons in pairwise(widths))


def random_shapes() -> Iterator[tuple[int, ...]]:
    """Networks of 2, 3, 4, 5 and 6 layers in turn."""
    draw = random.Random(FIRST_SEED)
    for number in count():
        widths: tuple[int, ...] = ()
        while not 0 < weights_of(widths) < MOST_WEIGHTS:
            hidden = (draw.randint(24, 140) for _ in range(1 + number % 5))
            widths = (draw.randint(100, 1000), *hidden, draw.randint(2, 16))
        yield widths


def planned_rows() -> Iterator[dict[str, Any]]:
    """Synapses a clock, as a share of TFC's. The cycles are exact; only the clock needs a build."""
    shapes = list(islice(random_shapes(), SURVEYED))
    weights = np.array([weights_of(widths) for widths in shapes])
    for board in ("icebreaker", "ulx3s-25f"):
        rates, seconds = np.array([_plan(widths, board) for widths in (TFC, *shapes)]).T
        for low, high in pairwise(BANDS):
            band = (low <= weights) & (weights < high)
            shares = 100 * rates[1:][band] / rates[0]
            yield {
                "board": board,
                "weights": f"{low:,} to {high:,}",
                "shapes": len(shares),
                "at 80% or more": int((shares >= 80).sum()),
                "least, %": round(shares.min()),
                "median, %": round(np.median(shares)),
                "slowest plan, s": round(seconds[1:][band].max(), 1),
            }


def _plan(widths: tuple[int, ...], board: str) -> tuple[float, float]:
    network, start = random_network(widths), time.monotonic()
    cycles = choose_outline(network, Target(BOARDS[board].device)).cycles_per_inference
    return network.synapses / cycles, time.monotonic() - start
