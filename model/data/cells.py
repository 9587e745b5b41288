"""A table's file as rows of cells."""

import csv
import gzip
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.data.arrays import GZIP
from xnorforge.model.data.workbooks import is_workbook, sheet_as_text
from xnorforge.model.words import number

FORMATS = "npy, npz, IDX, CSV, TSV, a workbook or an image"
SAMPLE_ROWS = 200
CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")
# From a sample's index to its place in a message.
Place = Callable[[int], str]


class Row(NamedTuple):
    """`line` counts from 1, as an editor does. Empty cells at the end are left off."""

    line: int
    cells: list[str]
    delimiter: str


def read_rows(contents: bytes, delimiters: str = "\t;|, ") -> Iterator[Row]:
    """Rows that hold something, split at the first of `delimiters` that most of them contain.

    One that gives numbers goes before one that does not, which may be part of a column of text.
    """
    splitting = []
    for delimiter in delimiters:
        sample = list(islice(_split(contents, delimiter, strict=False), SAMPLE_ROWS))
        later = sample[len(sample) // 2 :]
        if 2 * sum(len(row.cells) > 1 for row in later) >= len(later):
            cells = (cell for row in later for cell in row.cells)
            if delimiter != " " and any(number(cell) is not None for cell in cells):
                return _split(contents, delimiter, strict=True)
            splitting.append(delimiter)
    return _split(contents, (splitting or delimiters)[0], strict=True)


class DecimalMarks:
    """Watches a table's numbers for a comma or a point that may separate thousands."""

    def __init__(self, delimiter: str = ",") -> None:
        self._first: dict[str, tuple[str, int]] = {}
        # Semicolons come from locales that write 1.234 for a thousand and more.
        self._decimal = set() if delimiter == ";" else {"."}

    def see(self, sample: int, cells: list[str]) -> None:
        text = "".join(cells)
        for mark in ",.":
            if mark in text and not (mark in self._first and mark in self._decimal):
                marked = [cell.strip() for cell in cells if mark in cell]
                self._first.setdefault(mark, (marked[0], sample))
                if not all(map(THOUSANDS.fullmatch, marked)):
                    self._decimal.add(mark)

    def require_plain(self, place: Place) -> None:
        def first(mark: str) -> str:
            cell, sample = self._first[mark]
            return f"{cell!r} in {place(sample)}"

        remedy = "save it with commas between cells, decimal points and no thousands separators"
        if len(self._first) == 2:
            raise InputError(f"{first(',')} and {first('.')} disagree; {remedy}")
        for mark in self._first.keys() - self._decimal:
            raise InputError(f"{first(mark)} may be a decimal or thousands; {remedy}")


def read_utf8(path: Path, sheet: str | None = None) -> bytes:
    """The text of a table, or of a workbook's sheet, in UTF-8."""
    limits.require_within(path.stat().st_size, limits.TABLE_BYTES, "the table's size in bytes")
    if is_workbook(path):
        return sheet_as_text(path, sheet).encode()
    contents = path.read_bytes()
    if contents.startswith(GZIP):
        with gzip.open(path) as file:
            contents = file.read(limits.TABLE_BYTES + 1)
        if len(contents) > limits.TABLE_BYTES:
            raise InputError(f"it unpacks to more than the limit of {limits.TABLE_BYTES:,} bytes")
    # Imported here, as only text needs it.
    from bs4 import UnicodeDammit

    text = UnicodeDammit(contents, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    start = text[:1000]
    if len(CONTROL.findall(start)) > len(start) // 50:
        raise InputError(f"this is not {FORMATS}")
    return text.encode()


def as_text(contents: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(contents), "utf-8", newline="")


def _split(contents: bytes, delimiter: str, strict: bool) -> Iterator[Row]:
    reader = csv.reader(as_text(contents), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield Row(reader.line_num, cells, delimiter)
    except csv.Error as error:
        # A wide row is one overlong cell under the wrong delimiter.
        if strict:
            raise InputError(f"row {reader.line_num}: {error}") from error
        yield Row(reader.line_num, [""], delimiter)
