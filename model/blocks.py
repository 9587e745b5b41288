"""Walking through a data set of any size in little memory."""

import mmap
from collections.abc import Iterator

import numpy as np

from xnorforge.model.reading import Array

# Small enough for a block and its float copy to stay in the processor's cache.
BLOCK_VALUES = 1 << 18
# Fewer rows make slow matrix products, but a block of large images must not fill the memory.
FEWEST_BLOCK_ROWS, MOST_BLOCK_VALUES = 64, 1 << 24
RELEASE_EVERY = 64
SPREAD_PARTS = 16


def pieces(rows: int, width: int, values: int = BLOCK_VALUES, fewest: int = 1) -> Iterator[slice]:
    """Runs of rows that hold about `values` values each, and at least the `fewest` rows."""
    size = max(fewest, values // width)
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


def blocks(data: Array, width: int = 1) -> Iterator[tuple[int, Array]]:
    """Yield each block's first row number and its flat rows, which will grow to `width`."""
    width = max(width, data[:1].size)
    fewest = min(FEWEST_BLOCK_ROWS, -(-MOST_BLOCK_VALUES // width))
    runs = pieces(len(data), width, fewest=fewest)
    for count, rows in enumerate(runs, 1):
        block = data[rows]
        yield rows.start, block.reshape(len(block), -1)
        if count % RELEASE_EVERY == 0:
            _release(data)


def spread_rows(data: Array, count: int) -> Array:
    """A copy of at most `count` flat rows, evenly spaced."""
    chosen, parts = np.linspace(0, len(data) - 1, min(count, len(data))).astype(np.int64), []
    # Touching one row of a mapped file can bring in megabytes.
    for rows in np.array_split(chosen, SPREAD_PARTS):
        parts.append(data[rows])
        _release(data)
    return np.concatenate(parts).reshape(len(chosen), -1)


def _release(data: Array) -> None:
    """Give back the pages of a read-only mapped file, which would count as our memory."""
    owner: object = data
    while hasattr(owner, "base"):
        owner = owner.base
    if isinstance(owner, mmap.mmap) and hasattr(owner, "madvise") and memoryview(owner).readonly:
        owner.madvise(mmap.MADV_DONTNEED)
