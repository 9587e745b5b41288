"""A sheet of an Excel or OpenDocument workbook, as the text of a table."""

import csv
import io
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.reading import first_bytes, open_zip
from xnorforge.model.words import number, shown

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
OLD_EXCEL = b"\xd0\xcf\x11\xe0"
MAIN_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
TOP_ROWS = 50

log = logging.getLogger(__name__)


def is_workbook(path: Path) -> bool:
    start = first_bytes(path, limits.DATA_BYTES)
    if not start.startswith(b"PK\3\4"):
        return start.startswith(OLD_EXCEL)
    with open_zip(path, limits.DATA_BYTES) as archive:
        if MAIN_PARTS.isdisjoint(archive.namelist()):
            return False
        unpacked = sum(member.file_size for member in archive.infolist())
    limits.require_within(unpacked, limits.TABLE_BYTES, "the workbook's unpacked size in bytes")
    return True


def sheet_as_text(path: Path, name: str | None) -> str:
    """The sheet of this name, or else the first that holds numbers. Row n becomes line n."""
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    names = book.sheet_names
    if name is not None and name not in names:
        raise InputError(f"it has the sheets {shown(*names)}; pick one as {path.name}:NAME")
    sheet = partial(book.get_sheet_by_name, load_merged_cells=False)
    if name is None and len(names) > 1:
        name = max(names, key=lambda each: _has_numbers(sheet(each).to_python()))
        log.info("reading the sheet %r; for another, give %s:NAME", name, path.name)
    rows = sheet(name or names[0]).to_python(skip_empty_area=False)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_plain(cell) for cell in row] for row in rows)
    return text.getvalue()


def _has_numbers(rows: Sequence[Sequence[object]]) -> bool:
    """In more than one row, as a sheet of notes may hold a stray one."""
    return sum(any(number(str(cell)) is not None for cell in row) for row in rows[:TOP_ROWS]) > 1


def _plain(cell: object) -> object:
    """A workbook holds whole numbers as floats."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    return " ".join(str(cell).split())
