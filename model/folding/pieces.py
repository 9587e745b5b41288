"""Working on a wide table a few rows at a time, so that its float copies stay small."""

from collections.abc import Iterator

PIECE_VALUES = 1 << 18


def pieces(rows: int, width: int, values: int = PIECE_VALUES) -> Iterator[slice]:
    """Runs of rows that hold about `values` values each, and at least one row."""
    size = max(1, values // width)
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))
