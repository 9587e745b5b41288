"""From the user's data to features, and what the model will remember of both."""

import logging
import re
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.base.errors import InputError
from xnorforge.model.columns import are_ids, to_features, with_sound_names
from xnorforge.model.data_table import DataTable, as_array, is_id_name
from xnorforge.model.encoding import require_finite_data
from xnorforge.model.inputs import Column, TrainingRange
from xnorforge.model.reading import Array
from xnorforge.model.training.encoders import feature_ranges
from xnorforge.model.training.tasks import Classification
from xnorforge.model.words import is_missing, merge_spellings, shown

MOST_CATEGORIES = 64
DATE_OR_TIME = re.compile(
    r"""\d{1,4}([-/.])\w{1,3}\1\d{1,4} | ^\d{4}-\d\d$  # 31/12/2024, 31-Dec-24, 2024-12
    | \d\.?\s[^\W\d]{3,9}\.?\s\d{4} | \s\d\d?,\s\d{4}  # 31 December 2024, Dec 31, 2024
    | \d:\d\d""",
    re.VERBOSE,
)
# Fewer values than this may all differ, or count the rows, by chance.
FEWEST_IDS = 10
# The share of samples that may peak below the least peak.
FAINTEST = 0.01

log = logging.getLogger(__name__)


def as_features(data: ArrayLike) -> tuple[Array, tuple[Column, ...]]:
    """The features, one sample a row, and the columns that they came from if it was a table."""
    array = np.atleast_1d(as_array(data))
    if not array.size:
        raise InputError(f"the data must be numbers, not an empty array of shape {array.shape}")
    columns: tuple[Column, ...] = ()
    if isinstance(array, DataTable):
        columns = with_sound_names([_column(array, index) for index in range(array.shape[1])])
        if all(column.ignored for column in columns):
            raise InputError("every column of the data only numbers its rows")
        array = to_features(array, columns)
    array = array[:, None] if array.ndim == 1 else array
    require_finite_data(array)
    return array, columns


def refuse_labels_as_feature(data: Array, columns: Sequence[Column], task: Classification) -> None:
    """A table that still holds its column of labels would score perfectly, and learn nothing."""
    ends = accumulate(column.features for column in columns)
    for index, (column, end) in enumerate(zip(columns, ends, strict=True)):
        if not column.categories or column.categories != task.names:
            continue
        if (data[:, end - column.features : end].argmax(axis=1) == task.targets).all():
            raise InputError(
                f"{column.title(index)} of the data holds the labels; leave it out with "
                "--drop-column, or give it as --label-column"
            )


def training_range(data: Array, images: bool) -> TrainingRange:
    rows = data.reshape(len(data), -1)
    peaks = np.maximum(rows.max(axis=1).astype(np.float64), -rows.min(axis=1).astype(np.float64))
    least_peak = np.quantile(peaks[peaks > 0], FAINTEST) if peaks.any() else 0
    if images:
        low, high = (np.full(rows.shape[1], float(end)) for end in (rows.min(), rows.max()))
    else:
        low, high = feature_ranges(rows.T)
    return TrainingRange(low, high, float(least_peak))


def _column(table: DataTable, index: int) -> Column:
    given, cells = table.columns[index], table[:, index]
    title = given.title(index)
    if not given.categories:
        ignored = table.shape[1] > 1 and _numbers_rows(given.name, cells)
        if ignored:
            log.warning("%s only numbers the rows, so it is left out", title)
        return Column(given.name, ignored=ignored)
    words, _ = merge_spellings(given.categories, cells.astype(np.int64))
    if fault := _not_categories(words, len(cells)):
        option = f"--drop-column {given.name!r}" if given.name else "--drop-column and its index"
        raise InputError(f"{title} holds {fault}; leave it out with {option}, or make it numbers")
    log.info("%s has %d categories, a feature for each: %s", title, len(words), shown(*words))
    return Column(given.name, tuple(words))


def _numbers_rows(name: str, cells: Array) -> bool:
    """Whole numbers that all differ, and are named as an id or count the rows from 0 or 1."""
    counts_rows = cells.min() in (0, 1) and np.ptp(cells) == len(cells) - 1
    return len(cells) >= FEWEST_IDS and bool(counts_rows or is_id_name(name)) and are_ids(cells)


def _not_categories(words: list[str], samples: int) -> str | None:
    filled = [word for word in words if not is_missing(word)]
    if not filled:
        return "no values"
    if all(DATE_OR_TIME.search(word) for word in filled):
        return f"dates or times such as {shown(filled[0])}"
    if len(words) > min(MOST_CATEGORIES, max(samples // 2, FEWEST_IDS)):
        return f"{len(words)} different texts such as {shown(filled[0])}, too many for categories"
    return None
