"""A table of labels: alone, beside row numbers, or beside the names of images."""

from collections.abc import Sequence
from pathlib import PureWindowsPath

from xnorforge.base.errors import InputError
from xnorforge.model.data.cells import DecimalMarks, Row, read_rows
from xnorforge.model.data.images import is_image_name
from xnorforge.model.data.labels import parse_labels, require_count
from xnorforge.model.data.layout import ROW_NAMES, find_column
from xnorforge.model.data_table import is_id_name
from xnorforge.model.reading import Array
from xnorforge.model.words import distinct_words, number


def read_label_table(
    contents: bytes, samples: int, files: Sequence[str], column: str | int | None
) -> Array:
    """One label for each sample: by the name of its file if the table lists those, or in order."""
    rows = _rows(contents, samples)
    key, body = _by_file(rows, files) or (None, _in_order(rows, samples))
    width, first_line = max(len(row.cells) for row in body), min(row.line for row in body)
    names = (rows[0].cells if rows[0].line < first_line else [])[:width]
    if key is None and width > 1 and _names_rows(names, [row.cells[0] for row in body]):
        key = 0
    kept = [index for index in range(width) if index != key]
    if column is not None:
        kept = [find_column(column, names + [""] * (width - len(names)), "--label-column")]
    if not kept:
        raise InputError("it lists the files, but no labels beside them")
    words, codes = distinct_words(_cell(row, index) for row in body for index in kept)
    if len(kept) > 1:
        if any(word and number(word) is None for word in words):
            raise InputError(
                f"it has {len(kept)} columns of labels, not all numbers; keep one, or for images "
                "pick it with --label-column"
            )
        codes = codes.reshape(samples, -1)
    marks = DecimalMarks(body[0].delimiter)
    return parse_labels(words, codes, lambda sample: f"row {body[sample].line}", marks)


def _rows(contents: bytes, samples: int) -> list[Row]:
    rows = []
    for line, cells, delimiter in read_rows(contents, "\t;,"):
        # A label may hold spaces, so a space ends a cell only after the name of an image.
        file, _, label = cells[0].strip().rpartition(" ")
        cells = [file, label] if len(cells) == 1 and is_image_name(file.strip()) else cells
        rows.append(Row(line, [cell.strip() for cell in cells], delimiter))
    if len(rows) == 1 and len(rows[0].cells) == samples:
        return [rows[0]._replace(cells=[cell]) for cell in rows[0].cells]
    return rows


def _cell(row: Row, index: int) -> str:
    return row.cells[index] if index < len(row.cells) else ""


def _in_order(rows: list[Row], samples: int) -> list[Row]:
    """The number of samples tells whether text at the top is a header."""
    extra, body = rows[:-samples], rows[-samples:]
    cells = [row.cells for row in body]
    if any(r.cells in cells or (r.cells[0] and number(r.cells[-1]) is not None) for r in extra):
        body = rows
    require_count(len(body), samples)
    return body


def _names_rows(names: list[str], first_column: list[str]) -> bool:
    if is_image_name(first_column[0]) or (names and names[0] in ROW_NAMES):
        return True
    if not names or not is_id_name(names[0]):
        return False
    ids = [number(cell) or 0 for cell in first_column]
    if ids != sorted(ids):
        raise InputError(
            f"its column {names[0]!r} is out of order, and labels are taken in the order of the "
            "samples; put them in that order and remove the column"
        )
    return True


def _by_file(rows: list[Row], files: Sequence[str]) -> tuple[int, list[Row]] | None:
    """The column that names the files, and each file's row."""
    if not files or not rows:
        return None
    last = rows[-1].cells
    key = next((index for index, cell in enumerate(last) if is_image_name(cell)), None)
    # A Windows path may have either slash.
    paths = [PureWindowsPath(file) for file in files]
    if key is None:
        stems, ids = [path.stem for path in paths], [row.cells[0] for row in rows]
        are_stems = len(last) > 1 and len(set(stems) & set(ids)) == len(files)
        return (0, _join(rows, ids, stems, files)) if are_stems else None
    depth = min(len(PureWindowsPath(last[key]).parts), *(len(path.parts) for path in paths))
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    listed = [PureWindowsPath(_cell(row, key)).parts[-depth:] for row in rows]
    return key, _join(rows, listed, [path.parts[-depth:] for path in paths], files)


def _join(
    rows: list[Row], listed: Sequence[object], wanted: Sequence[object], files: Sequence[str]
) -> list[Row]:
    rows_of: dict[object, list[Row]] = {}
    for name, row in zip(listed, rows, strict=True):
        rows_of.setdefault(name, []).append(row)
    for name, file in zip(wanted, files, strict=True):
        if name not in rows_of:
            raise InputError(f"it has no row for {file}; add one, or move the image away")
        first, *others = rows_of[name]
        for other in (row for row in others if row.cells != first.cells):
            raise InputError(f"rows {first.line} and {other.line} both name {file}; keep one")
    return [rows_of[name][0] for name in wanted]
