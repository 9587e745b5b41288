"""Sizes beyond which a file is refused before it is read. Each is far above real use."""

import math
from collections.abc import Sequence

from xnorforge.base.errors import InputError

MODEL_BYTES = 1 << 30
DATA_BYTES = 1 << 34
TABLE_BYTES = 1 << 30
IMAGE_PIXELS = 1 << 24
WIDTH = 1 << 20
DEPTH = 256
SYNAPSES = 1 << 28
MAP_VALUES = 1 << 24
PRODUCTS = 1 << 36
INPUT_BITS = 16
RAW_BITS = 24
RAW_SCALE = 1e18
RAW_CUTS = 1 << 22
LEVELS = 256
FAN_IN = 6
FEWEST_HEAD_BITS, HEAD_BITS = 2, 24
SCORE_BITS = 47


def require_within(amount: int, limit: int, what: str, remedy: str = "reduce it") -> None:
    if amount > limit:
        raise InputError(f"{what} is {amount:,}, and the limit is {limit:,}; {remedy}")


def require_layers_within(shapes: Sequence[tuple[int, ...]]) -> None:
    """Check a network by the shapes of its weights, which are known before they are read."""
    remedy = "train a smaller network"
    require_within(len(shapes), DEPTH, "the number of layers", remedy)
    widest = max((size for shape in shapes for size in shape), default=0)
    require_within(widest, WIDTH, "the number of inputs or neurons of a layer", remedy)
    require_within(sum(map(math.prod, shapes)), SYNAPSES, "the number of synapses", remedy)
