"""Choosing a sparse network's widths and input code, from its data and the room on its chip."""

from bisect import bisect_right
from dataclasses import replace
from itertools import pairwise

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.network import ClassHead, CutEncoder, Network, ValueHead
from xnorforge.model.reading import Array
from xnorforge.model.table import Table, group_weights
from xnorforge.model.training.encoders import are_two_valued, default_cuts
from xnorforge.model.training.settings import Settings, Share
from xnorforge.model.training.sparse.kernels import PINS
from xnorforge.model.training.tasks import Classification, Task

# Sizes are counted in tables. The default is for when no chip is named.
DEFAULT_SIZE, MOST_TABLES = 2500, 9000
# More tables than the samples can teach gain nothing, but so few cost little.
SAMPLES_A_TABLE, ALWAYS_USEFUL = 4, 400
# Each size that is tried is this much larger than the last.
GROWTH = 1.02
# From this size on, the widths of the layers are in this ratio.
PROPORTIONS = {0: (1,), 200: (4, 3), 1500: (12, 10, 5), 6000: (16, 13, 10, 6)}
# Larger groups would take one more clock to count.
SMALLEST_GROUP, LARGEST_GROUP = 3, 255
CODES_A_TABLE = 0.3
# A code that more pins read than this, on average, is slow to reach them.
MOST_READERS = 32


def with_sizes(settings: Settings, data: Array, task: Task, share: Share | None) -> Settings:
    """The settings with the widths and the code filled in: the largest that are useful and fit."""
    features = data[0].size
    most_cuts = 1 if settings.encoding == "cut" or are_two_valued(data) else default_cuts(features)

    def sized(tables: int) -> Settings:
        cuts = settings.bits or min(max(int(CODES_A_TABLE * tables / features), 1), most_cuts)
        limits.require_within(features * cuts, limits.WIDTH, "the number of inputs")
        hidden = settings.hidden or _widths(tables, features * cuts, task.outputs)
        encoding = settings.encoding or ("cut" if cuts == 1 else "thermometer")
        return replace(settings, hidden=hidden, encoding=encoding, bits=cuts)

    def taken(tables: int) -> float:
        return share(_costliest(sized(tables), features, task)) if share else 0

    if settings.hidden:
        _require_equal_groups(settings.hidden, task.outputs)
        largest = sum(settings.hidden)
    else:
        useful = max(len(data) // SAMPLES_A_TABLE, ALWAYS_USEFUL)
        largest = min(useful, MOST_TABLES if share else DEFAULT_SIZE)
    if taken(largest) <= 1:
        return sized(largest)
    sizes = sorted({int(largest / GROWTH**power) for power in range(200)})
    if fitting := bisect_right(sizes, 1.0, key=taken):
        return sized(sizes[fitting - 1])
    raise InputError(_no_room(settings, sized(sizes[0]), features, taken(sizes[0])))


def _widths(tables: int, codes: int, outputs: int) -> tuple[int, ...]:
    ratio = PROPORTIONS[max(size for size in PROPORTIONS if size <= tables)]
    tables = min(tables, MOST_READERS * codes * sum(ratio) // (PINS * ratio[0]))
    *hidden, last = (max(tables * part // sum(ratio), PINS) for part in ratio)
    return *hidden, outputs * min(max(last // outputs, SMALLEST_GROUP), LARGEST_GROUP)


def _costliest(settings: Settings, features: int, task: Task) -> Network:
    """A network of these sizes in which the compiler finds nothing to remove."""
    rng, cuts = np.random.default_rng(0), settings.bits or 1
    widths = (features * cuts, *settings.widths)
    limits.require_layers_within([(width,) for width in widths] + [(widths[-1], task.outputs)])
    tables = []
    for inputs, neurons in pairwise(widths):
        # An odd number of ones makes a table depend on all its pins.
        entries = rng.random((neurons, 2**PINS)) < 0.5
        entries[:, 0] ^= entries.sum(axis=1) % 2 == 0
        tables.append(Table(np.arange(neurons * PINS).reshape(-1, PINS) % inputs, entries))
    group, ones = widths[-1] // task.outputs, np.ones(task.outputs, np.int64)
    weights = group_weights(task.outputs, group)
    head: ClassHead | ValueHead = ValueHead(weights, np.ones(task.outputs), np.zeros(task.outputs))
    if isinstance(task, Classification):
        head = ClassHead(weights, ones, np.linspace(0, group, task.outputs).astype(np.int64))
    encoder = CutEncoder(np.tile(np.arange(cuts, dtype=np.float64), (features, 1)))
    return Network(encoder, tuple(tables), head)


def _require_equal_groups(widths: tuple[int, ...], outputs: int) -> None:
    if widths[-1] % outputs:
        raise InputError(
            f"the {outputs} outputs share out the last layer equally, so the last --hidden width "
            f"must be a multiple of {outputs}, not {widths[-1]}"
        )


def _no_room(given: Settings, least: Settings, features: int, taken: float) -> str:
    shape = "-".join(map(str, (features * (least.bits or 1), *least.widths)))
    remedies = [
        "raise --max-cells" if given.max_cells else "choose a larger board",
        *(["give smaller --hidden widths"] if given.hidden else []),
        *(["give fewer --bits"] if given.bits and given.bits > 1 else []),
        "leave out --sparse",
    ]
    return (
        f"{'the' if given.hidden else 'even the smallest'} sparse network, {shape}, would take "
        f"{taken:.0%} of the cells that it may have; {', or '.join(remedies)}"
    )
