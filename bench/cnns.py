"""Convolutional shapes that nothing was tuned on, and how busy their plans keep their arrays."""

import random
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice
from typing import Any

import numpy as np

from bench.designs import TERNARY
from bench.images import Conv, image_network, square
from xnorforge.base.errors import CheckError
from xnorforge.boards.catalog import BOARDS
from xnorforge.compiler.lowering import lower
from xnorforge.compiler.outline import Outline
from xnorforge.compiler.planning.planner import choose_outline
from xnorforge.compiler.planning.target import Target
from xnorforge.compiler.stages.scanner.outline import ScannerOutline
from xnorforge.model.network import SIGNS, Network
from xnorforge.model.windows import Axis, Image, Pool, Window

# The planner's search and its cost model were tried on the shapes of lower seeds only.
FIRST_UNSEEN_SEED = 3000
SURVEYED = 50
# The weights of each board's shapes. They leave room in its memory for the lines of the images.
MOST_WEIGHTS = {"icebreaker": 60_000, "ulx3s-25f": 400_000}
LEAST_BUSY = 60


def random_cnn(seed: int, most_weights: int) -> Network:
    """Two to five convolutions and one or two dense layers. One in five reads a signal."""
    draw, weights = random.Random(seed), most_weights + 1
    while weights > most_weights:
        is_signal = draw.random() < 0.2
        sides = (1, draw.randint(128, 1024)) if is_signal else draw.choices(range(20, 65), k=2)
        reads = image = Image(sides[0], sides[1], draw.choice([1, 3]))
        levels = draw.choice([SIGNS, SIGNS, SIGNS, TERNARY])
        layers, channels, weights = [], draw.randint(8, 32), 0

        def window(kernel: int, stride: int, padding: int = 0, flat: bool = is_signal) -> Window:
            whole = square(kernel, stride, padding)
            return Window(Axis(), whole.columns) if flat else whole

        for _ in range(draw.randint(2, 5)):
            kernel = draw.choice([3, 5, 7, 9] if is_signal else [3, 3, 3, 5])
            if (reads.width if is_signal else min(reads[:2])) < kernel + 4:
                break
            sliding = window(kernel, draw.choice([1, 1, 1, 2]), draw.choice([0, kernel // 2]))
            pools = draw.choice(
                [(), (Pool(window(2, 2)),), (Pool(window(draw.choice([2, 3]), 2)),)]
            )
            weights += sliding.taps * reads.channels * channels
            reads = sliding.over(reads, channels)
            reads = pools[0].over(reads) if pools else reads
            layers.append(Conv(channels, sliding, pools, levels=levels))
            channels = round(channels * draw.uniform(1, 2.2))
        classes, hidden = draw.randint(2, 16), draw.choice([0, draw.randint(24, 128)])
        layers += [Conv(hidden, levels=levels)] * (hidden > 0)
        weights += (reads.size + classes) * hidden or reads.size * classes
    return image_network(image, layers, classes, bits=draw.choice([None, 8, 8]), seed=seed)


def busy_share(network: Network, outline: Outline) -> float:
    """The products of bits that a scanner's layers need, over those that its arrays could make."""
    scanner = outline.stages[0]
    assert isinstance(scanner, ScannerOutline)
    needed = offered = 0
    for layer, folded in zip(lower(network), scanner.layers, strict=False):
        pixels = folded.scanned.geometry.outputs.pixels
        needed += pixels * layer.neurons * layer.inputs * len(folded.scanned.layer.terms)
        offered += folded.fold.pe * folded.fold.lanes * folded.simd
    return needed / (offered * outline.cycles_per_inference)


def planned_cnns(board: str, first_seed: int) -> Iterator[tuple[Network, Outline, float]]:
    """Each shape that fits the board, its plan, and the seconds that the plan took."""
    for seed in count(first_seed):
        network, start = random_cnn(seed, MOST_WEIGHTS[board]), time.process_time()
        with suppress(CheckError):
            outline = choose_outline(network, Target(BOARDS[board].device))
            yield network, outline, time.process_time() - start


def busy_rows() -> Iterator[dict[str, Any]]:
    for board in MOST_WEIGHTS:
        planned = list(islice(planned_cnns(board, FIRST_UNSEEN_SEED), SURVEYED))
        shares = np.array([100 * busy_share(network, outline) for network, outline, _ in planned])
        least, lower_quarter, median, upper_quarter, most = np.percentile(shares, range(0, 101, 25))
        yield {
            "board": board,
            "shapes": len(shares),
            f"at {LEAST_BUSY}% or more": int((shares >= LEAST_BUSY).sum()),
            "least, %": round(least),
            "lower quartile, %": round(lower_quarter),
            "median, %": round(median),
            "upper quartile, %": round(upper_quarter),
            "most, %": round(most),
            "slowest plan, s": round(max(seconds for *_, seconds in planned), 1),
        }
