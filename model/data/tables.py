"""CSV files, TSV files and sheets as a `DataTable` and its labels."""

import logging
import math
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model.data.cells import SAMPLE_ROWS, DecimalMarks, Row, as_text, read_rows
from xnorforge.model.data.labels import parse_labels
from xnorforge.model.data.layout import find_column, find_layout
from xnorforge.model.data_table import DataTable, real_names
from xnorforge.model.inputs import Column
from xnorforge.model.reading import Array
from xnorforge.model.words import number, shown, word_codes

log = logging.getLogger(__name__)


def read_table(
    contents: bytes, label_column: str | int | None, header: bool | None, drop: Sequence[str | int]
) -> tuple[DataTable, Array | None]:
    rows = read_rows(contents)
    top = list(islice(rows, SAMPLE_ROWS))
    layout = find_layout(top, header, None if label_column is None else str(label_column))
    names, first_rows = layout.names, top[layout.start :]
    if 0 in layout.skipped and first_rows[0].cells[0].strip():
        log.info("column 1 has no name, so it is taken for row names and left out")
    present = [index for index in range(len(names)) if index not in layout.skipped]
    kept, label = choose_columns([names[index] for index in present], label_column, drop)
    kept, label = [present[index] for index in kept], None if label is None else present[label]

    def place(sample: int) -> str:
        return f"row {next(islice(read_rows(contents), layout.start + sample, None)).line}"

    text = [index for index in kept if index in layout.text]
    body = _Body(names, kept, text + ([] if label is None else [label]), top[0].delimiter)
    cells = body.read(contents, top[layout.start - 1].line if layout.start else 0, first_rows, rows)
    body.marks.require_plain(place)
    columns = [
        Column(name, body.words_of(index))
        for index, name in zip(kept, real_names([names[index] for index in kept]), strict=True)
    ]
    data = cells if len(kept) == len(names) else cells.take(kept, axis=1)
    table = DataTable.of(np.asarray(data, np.float64), columns)
    if label is None:
        return table, None
    codes = cells[:, label].astype(np.int64)
    return table, parse_labels(body.words_of(label), codes, place, body.marks)


def choose_columns(
    names: list[str], label_column: str | int | None, drop: Sequence[str | int]
) -> tuple[list[int], int | None]:
    """The indices of the data's columns, and of the labels."""
    label = None if label_column is None else find_column(label_column, names, "--label-column")
    dropped = {find_column(column, names, "--drop-column") for column in drop}
    if label in dropped:
        raise InputError(f"--drop-column names the column of the labels, {label_column!r}")
    kept = [index for index in range(len(names)) if index != label and index not in dropped]
    if not kept:
        raise InputError("it has no columns besides the labels and those that are dropped")
    return kept, label


class _Body:
    """Reads the samples into a matrix of all columns. Each word is kept once, and has a code."""

    def __init__(self, names: list[str], kept: list[int], text: list[int], delimiter: str) -> None:
        self.names, self.delimiter, self.marks = names, delimiter, DecimalMarks(delimiter)
        self.codes = {index: word_codes() for index in text}
        self.numeric = [index for index in kept if index not in self.codes]
        self.unread = sorted(set(range(len(names))) - set(kept) - set(text))

    def words_of(self, column: int) -> tuple[str, ...]:
        return tuple(word.strip() for word in self.codes.get(column, ()))

    def read(self, contents: bytes, above: int, top: list[Row], rest: Iterator[Row]) -> Array:
        """numpy's parser is faster. What it rejects is read, or explained, row by row."""
        if self.delimiter != ";" and self.numeric:
            with suppress(ValueError):
                cells = self._read_clean(contents, above)
                # The labels must have the same decimal mark.
                for sample, row in enumerate(top):
                    self.marks.see(sample, [row.cells[index] for index in self.numeric])
                return cells
            self.codes = {index: word_codes() for index in self.codes}
        return self._read_rows(chain(top, rest))

    def _read_clean(self, contents: bytes, above: int) -> Array:
        converters: dict[int | str, Callable[[str], int]] = dict.fromkeys(self.unread, len)
        converters |= {index: codes.__getitem__ for index, codes in self.codes.items()}
        # Integers are parsed far faster than floats. Before 2.3, numpy cast what was not one.
        is_whole = b"." not in contents[: 1 << 20]
        cells = np.loadtxt(
            as_text(contents),
            np.int32 if is_whole else np.float64,
            comments=None,
            delimiter=self.delimiter,
            converters=converters,
            skiprows=above,
            ndmin=2,
            quotechar='"',
        )
        # numpy does not see a quote that follows a space.
        has_quotes = any('"' in word for codes in self.codes.values() for word in codes)
        if cells.shape[1] != len(self.names) or has_quotes or not np.isfinite(cells).all():
            raise ValueError("not a clean table")
        return cells

    def _read_rows(self, rows: Iterator[Row]) -> Array:
        width, numbers, words = len(self.names), array("d"), array("d")
        count = 0
        for count, (line, cells, _) in enumerate(rows, 1):
            if len(cells) != width:
                cells = self._padded(line, cells)
            picked = [cells[index] for index in self.numeric]
            numbers.fromlist(self._numbers(line, picked))
            self.marks.see(count - 1, picked)
            words.fromlist([codes[cells[index]] for index, codes in self.codes.items()])
        matrix = np.zeros((count, width))
        for columns, values in ((self.numeric, numbers), (list(self.codes), words)):
            matrix[:, columns] = np.frombuffer(values).reshape(count, len(columns))
        return matrix

    def _padded(self, line: int, cells: list[str]) -> list[str]:
        """A row may leave off empty cells of text at its end, if a header gives the width."""
        width = len(self.names)
        if any(self.names) and max(self.numeric, default=0) < len(cells) < width:
            return cells + [""] * (width - len(cells))
        fault = "is missing" if len(cells) < width else "is one too many"
        raise InputError(
            f"row {line}, column {min(len(cells), width) + 1} {fault}: the row has "
            f"{len(cells)} cells and the table has {width} columns"
        )

    def _numbers(self, line: int, cells: list[str]) -> list[float]:
        with suppress(ValueError):
            plain = list(map(float, cells))
            if math.isfinite(sum(plain)) and "_" not in "".join(cells):
                return plain
        values = []
        for column, cell in zip(self.numeric, cells, strict=True):
            value = number(cell)
            if value is None or not math.isfinite(value):
                raise self._not_a_number(line, column, cell)
            values.append(value)
        return values

    def _not_a_number(self, line: int, column: int, cell: str) -> InputError:
        fault = f"{shown(cell)} is not a finite number" if cell.strip() else "the cell is empty"
        name = self.names[column]
        option = f"--drop-column {name!r}" if name else "--drop-column, or --header for a header"
        return InputError(
            f"row {line}, column {column + 1}: {fault}; mend it, remove the row, or give {option}"
        )
