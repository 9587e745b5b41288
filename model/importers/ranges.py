"""The range of a data set, for a first layer that takes plain numbers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.model.blocks import pieces
from xnorforge.model.folding.refusal import refusal
from xnorforge.model.reading import Array

# Each tail is taken to end this many times as far beyond its last 1% as that lies beyond its last
# 10%. That is 6.5 standard deviations for normal data, and more where the tails are heavy.
TAIL = 4
SORTED_AT_ONCE = 1 << 24


@dataclass(frozen=True, eq=False)
class DataRange:
    """Each range has a row of lows and a row of highs, with an entry for each feature.

    `full` holds every value. `usual` comes from percentiles, so that no outlier stretches it, and
    `narrowest` is the least that adding, removing or changing one row can leave of it.
    """

    full: Array
    usual: Array
    narrowest: Array
    whole: bool
    are_signs: bool = False


def as_rows(data: ArrayLike, features: int) -> Array:
    array = np.asarray(data)
    if array.dtype.kind not in "biuf":
        raise refusal(f"the data holds {array.dtype}", "give numbers alone")
    if array.size != features and (array.ndim == 0 or array[:1].size != features):
        raise refusal(
            f"the model takes {features} values a sample, but the data has shape {array.shape}",
            "if a column is the label, give --label-column",
        )
    return array.reshape(-1, features)


def data_range(rows: Array) -> DataRange:
    count, features = rows.shape
    if rows.dtype == np.uint8:
        # Any pixel can take any value, whatever it did in these images.
        every_byte = np.array([[0.0], [255.0]])
        full = np.array([[rows.min()], [rows.max()]], float)
        return DataRange(full, every_byte, every_byte, whole=True)
    outer, inner = count // 100, count // 10
    ranks = np.array([0, outer, inner, outer + 1, inner - 1]).clip(0, count - 1)
    ends, whole, are_signs = np.empty((len(ranks), 2, features)), True, True
    for columns in pieces(features, count, SORTED_AT_ONCE):
        ordered = np.array(rows[:, columns].T, order="C")
        ordered.sort()
        ends[..., columns] = ordered.T[np.stack([ranks, count - 1 - ranks], axis=1)]
        whole = whole and (rows.dtype.kind != "f" or bool((ordered == np.rint(ordered)).all()))
        are_signs = are_signs and bool((abs(ordered) == 1).all())
    if not np.isfinite(ends[0]).all():
        column = int(np.isfinite(ends[0]).all(axis=0).argmin())
        row = int(np.isfinite(rows[:, column]).argmin())
        raise refusal(f"{cell(rows, row, column)} is not a finite number", "mend or remove the row")
    usual, narrowest = (far + TAIL * (far - near) for far, near in (ends[1:3], ends[3:5]))
    return DataRange(ends[0], usual, narrowest, whole, are_signs and ends[0].min() < 0)


def cell(rows: Array, row: int, column: int) -> str:
    return f"row {row + 1}, column {column + 1} of the data: {rows[row, column]:g}"
