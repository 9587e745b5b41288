"""From a table's columns to a model's features: by name where both have names, else in order."""

import logging
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.base.errors import InputError
from xnorforge.model.data_table import DataTable, as_array
from xnorforge.model.inputs import Column
from xnorforge.model.reading import Array
from xnorforge.model.words import find_words, shown, spelling

UNIT = re.compile(r"\s*([(\[].*[)\]]|°\w?|%)$")

log = logging.getLogger(__name__)


def to_features(data: Array, wanted: Sequence[Column]) -> Array:
    """A plain array of what a model with the `wanted` columns takes. It may know of none."""
    if not isinstance(data, DataTable):
        features = sum(column.features for column in wanted)
        if not wanted or data.ndim != 2 or data.shape[1] != len(wanted) or len(wanted) == features:
            return data
        data = DataTable.of(data, [Column()] * len(wanted))
    cells, pairs = np.asarray(data), _match(data, wanted)
    finite = np.asarray(np.isfinite(cells).all(axis=0))
    for column, place in pairs:
        if not column.categories and (data.columns[place].categories or not finite[place]):
            _refuse_cells(cells[:, place], data.columns[place], place)
    if any(column.categories for column, _ in pairs):
        return np.column_stack([_features(data, place, column) for column, place in pairs])
    places = [place for _, place in pairs]
    return cells if places == list(range(cells.shape[1])) else cells.take(places, axis=1)


def named_columns(data: ArrayLike) -> tuple[Column, ...]:
    """The columns of a table of numbers with a header. Other data has none worth keeping."""
    table = as_array(data)
    if not isinstance(table, DataTable) or any(column.categories for column in table.columns):
        return ()
    columns = with_sound_names(table.columns)
    return columns if columns[0].name else ()


def with_sound_names(columns: Sequence[Column]) -> tuple[Column, ...]:
    """The columns, without their names unless these tell all that are used apart."""
    names = [column.name for column in columns if column.features]
    if all(names) and len(set(names)) == len(names):
        return tuple(columns)
    if any(names):
        log.warning("some columns share a name or have none, so the model takes them in order")
    return tuple(Column("", column.categories, column.ignored) for column in columns)


def _match(table: DataTable, wanted: Sequence[Column]) -> list[tuple[Column, int]]:
    """Each column that the model uses, with its place in the table."""
    given, used = table.columns, [column for column in wanted if column.features]
    if any(column.name for column in used) and any(column.name for column in given):
        return list(zip(used, _by_name(used, given), strict=True))
    ids = [place for place, column in enumerate(wanted) if column.ignored]
    if len(given) == len(wanted) and all(are_ids(table[:, place]) for place in ids):
        return [(column, place) for place, column in enumerate(wanted) if column.features]
    # Any other width is for the caller to judge.
    in_order = used if len(given) == len(used) else [Column()] * len(given)
    return [(column, place) for place, column in enumerate(in_order)]


def are_ids(cells: Array) -> bool:
    """Whether these are whole numbers that all differ."""
    return bool((cells == np.rint(cells)).all()) and len(np.unique(cells)) == len(cells)


def _by_name(used: Sequence[Column], given: Sequence[Column]) -> list[int]:
    names = [column.name for column in given]
    found = find_words([column.name for column in used], names)
    places = []
    for column, place in zip(used, found, strict=True):
        if place is None:
            place = _with_or_without_unit(column.name, names)
            if place is None or place in found or place in places:
                raise InputError(
                    f"the model needs a column named {column.name!r}, and the data has "
                    f"{shown(*names)}; name the columns {shown(*(each.name for each in used))}"
                )
            log.warning("column %r is taken for the model's %r", names[place], column.name)
        places.append(place)
    if len(set(names)) < len(names):
        for name in (names[place] for place in places if names.count(names[place]) > 1):
            raise InputError(f"{names.count(name)} columns are named {name!r}; rename all but one")
    return places


def _with_or_without_unit(wanted: str, names: Sequence[str]) -> int | None:
    """Two different units do not match."""
    places = [
        place
        for place, name in enumerate(names)
        if spelling(UNIT.sub("", name)) == spelling(wanted)
        or spelling(UNIT.sub("", wanted)) == spelling(name)
    ]
    return places[0] if len(places) == 1 else None


def _refuse_cells(cells: Array, column: Column, place: int) -> None:
    if not column.categories:
        row = np.argmin(np.isfinite(cells))
        raise InputError(
            f"sample {row + 1}, {column.title(place)}: the cell is empty or not a finite number; "
            "mend it or remove the sample"
        )
    raise InputError(
        f"{column.title(place)} holds text such as {shown(column.categories[0])}, where numbers "
        "are needed; for labels give --label-column, or leave it out with --drop-column"
    )


def _features(table: DataTable, place: int, wanted: Column) -> Array:
    cells, given = table[:, place], table.columns[place]
    if not wanted.categories:
        return np.asarray(cells)
    values, codes = np.unique(cells, return_inverse=True)
    words = [given.categories[int(v)] if given.categories else f"{v:.15g}" for v in values]
    found = find_words(words, wanted.categories)
    if None in found:
        row = int(np.argmax(np.array([index is None for index in found])[codes]))
        raise InputError(
            f"sample {row + 1}, {given.title(place)}: the model was not trained on "
            f"{shown(words[codes[row]])}; it knows {shown(*wanted.categories)}"
        )
    return np.asarray(np.eye(len(wanted.categories))[np.array(found, np.int64)[codes]])
