"""`DataTable`: data that keeps the names of its columns, from a file or from a DataFrame."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.base.errors import InputError
from xnorforge.model.inputs import Column
from xnorforge.model.reading import Array
from xnorforge.model.words import are_mostly_numbers, distinct_words, number, spelling

# What pandas, R, databases and people call a column that only tells rows apart.
ID_NAME = re.compile(
    r"(row[ _]?)?(id|idx|index|no|nr|num|number|names?)|row|#|unnamed: 0|.+[ _.-](id|no|nr)"
)
CAMEL_CASE_ID = re.compile(r".*[a-z]I[dD]")
KIND_ROWS = 200


class DataTable(np.ndarray[Any, np.dtype[np.float64]]):
    """A matrix with `columns`. A cell of text is held as its index in the column's categories.

    Picked rows and copies keep the columns. Whatever else is made from it is a plain array.
    """

    columns: tuple[Column, ...] = ()

    @classmethod
    def of(cls, cells: Array, columns: Iterable[Column]) -> "DataTable":
        table = cells.view(cls)
        table.columns = tuple(columns)
        return table

    def __getitem__(self, key: Any) -> Any:
        part = np.asarray(self)[key]
        rest = key[1:] if isinstance(key, tuple) else ()
        has_every_column = all(axis is ... or repr(axis) == repr(slice(None)) for axis in rest)
        if self.ndim == 2 and has_every_column and part.shape[-1:] == self.shape[1:]:
            return DataTable.of(part, self.columns)
        return part

    def copy(self, *arguments: Any, **options: Any) -> Any:
        return DataTable.of(super().copy(*arguments, **options), self.columns)

    def astype(self, *arguments: Any, **options: Any) -> Any:
        return DataTable.of(super().astype(*arguments, **options), self.columns)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]


def as_array(data: ArrayLike) -> Array:
    """A `DataTable` for whatever has named columns or text, else the plain array."""
    if isinstance(data, DataTable) and data.columns:
        return DataTable.of(np.atleast_2d(np.asarray(data)), data.columns)
    by_name: Any = data
    if isinstance(by_name, list) and by_name and all(isinstance(r, Mapping) for r in by_name):
        by_name = {name: [row.get(name) for row in by_name] for name in by_name[0]}
    if names := _column_names(by_name):
        return _from_columns(names, [np.atleast_1d(by_name[name]) for name in names])
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError("every sample of the data must have the same shape") from error
    if array.dtype.kind in "OSU" and array.ndim in (1, 2) and array.size:
        columns = list(np.atleast_2d(array).T)
        return _from_columns([""] * len(columns), columns)
    if array.dtype.kind not in "biuf":
        raise InputError(f"the data must be numbers, not {array.dtype}")
    return array


def is_id_name(name: str) -> bool:
    return bool(ID_NAME.fullmatch(spelling(name)) or CAMEL_CASE_ID.fullmatch(name))


def real_names(names: Sequence[str]) -> list[str]:
    """Names that only count the columns, as pandas's own do, say nothing of what these hold."""
    counts = list(names) == [str(index) for index in range(len(names))]
    return [""] * len(names) if counts else list(names)


def _column_names(data: Any) -> list[Any]:
    """Of a DataFrame of pandas or polars, one row of pandas, a dict, or a structured array."""
    if isinstance(data, np.ndarray | np.void):
        return list(data.dtype.names or ())
    if hasattr(data, "columns"):
        return list(data.columns)
    keys = list(data.keys()) if hasattr(data, "keys") else []
    return keys if isinstance(data, Mapping) or all(isinstance(key, str) for key in keys) else []


def _from_columns(names: Sequence[object], given: Sequence[Array]) -> DataTable:
    cells, columns = np.empty((len(given[0]), len(given))), []
    for index, name in enumerate(real_names([str(name).strip() for name in names])):
        if given[index].shape != (len(cells),):
            raise InputError(
                f"{Column(name).title(index)} has shape {given[index].shape}; each column needs "
                f"a name of its own and one cell for each of the {len(cells)} samples"
            )
        cells[:, index], categories = _as_numbers(given[index])
        columns.append(Column(name, categories))
    return DataTable.of(cells, columns)


def _as_numbers(column: Array) -> tuple[Array, tuple[str, ...]]:
    """The cells, and the categories if they are text. A word among numbers becomes NaN."""
    if column.dtype.kind in "biuf":
        return column, ()
    words, codes = distinct_words(column)
    # With no file to show its customs, a comma may separate decimals or thousands.
    plain = [word.replace(",", ";") for word in words]
    if are_mostly_numbers(plain[code] for code in codes[:KIND_ROWS]):
        return np.array(list(map(number, plain)), np.float64)[codes], ()
    return codes, tuple(words)
