"""What the top rows of a table show: its header, where its samples start, and what is text."""

from collections import Counter
from dataclasses import dataclass

from xnorforge.base.errors import InputError
from xnorforge.model.data.cells import Row
from xnorforge.model.words import are_mostly_numbers, is_missing, number, shown, spelling

# Fewer cells than this count upwards by chance.
SHORTEST_COUNT = 4
ROW_NAMES = ("", "Unnamed: 0")


@dataclass(frozen=True)
class Layout:
    """`names` has one for each column, empty if it has none. Samples begin at row `start`.

    `skipped` columns are no part of the data: the row names of pandas and R, and empty margins.
    """

    names: list[str]
    start: int
    text: set[int]
    skipped: set[int]


def find_layout(top: list[Row], header: bool | None, label: str | None) -> Layout:
    later = top[len(top) // 2 :]
    numeric = [row for row in top if _numbers(row)] if any(map(_numbers, later)) else []
    body = numeric[len(numeric) > 2 :] or later
    if not body:
        raise InputError("it holds no rows of numbers")
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    start, headers = (_find_start if numeric else _find_start_of_text)(top, width, header)
    rows = top[start:]
    if not rows or (not numeric and len(rows) < 2 and not headers):
        raise InputError("it holds no rows of numbers")
    names = _choose_names(headers, rows, width, label)
    has_row_names = len(names) > 1 and names[0] in ROW_NAMES
    names += [""] * (width - len(names))
    columns = [_column(rows, index) for index in range(len(names))]
    text = {index for index, cells in enumerate(columns) if not are_mostly_numbers(cells)}
    empty = {index for index in text if not names[index] and not any(columns[index])}
    return Layout(names, start, text, empty | ({0} if has_row_names else set()))


def find_column(column: str | int, names: list[str], option: str) -> int:
    wanted, width = str(column).strip(), len(names)
    for form in (str, spelling):
        matches = [index for index, name in enumerate(names) if form(name) == form(wanted)]
        if len(matches) > 1:
            raise InputError(f"{len(matches)} columns are named {wanted!r}; give an index")
        if matches:
            return matches[0]
    wanted = {"first": "0", "last": "-1"}.get(wanted, wanted)
    if wanted.removeprefix("-").isdecimal() and -width <= int(wanted) < width:
        return int(wanted) % width
    named = f"one of {shown(*names)}, " if any(names) else ""
    raise InputError(
        f"there is no column {column!r} for {option}; give {named}an index from 0 to {width - 1}, "
        "first or last"
    )


def _numbers(row: Row) -> list[float]:
    return [value for value in map(number, row.cells) if value is not None]


def _column(rows: list[Row], index: int) -> list[str]:
    return [row.cells[index].strip() if index < len(row.cells) else "" for row in rows]


def _first_full_row(top: list[Row], width: int) -> int:
    return next(index for index, row in enumerate(top) if len(row.cells) >= width)


def _find_start(top: list[Row], width: int, header: bool | None) -> tuple[int, list[Row]]:
    """The index of the first sample, and the rows above it that may name the columns."""
    first = _first_full_row(top, width)
    # Whatever is above a header is about the file, even if it holds numbers.
    is_header = not _numbers(top[first]) and not all(map(is_missing, top[first].cells))
    headers: list[Row] = []
    for index in range(first if is_header else 0, len(top)):
        row = top[index]
        values, filled = _numbers(row), [cell for cell in row.cells if cell.strip()]
        is_title = number(filled[0]) is None and 2 * len(filled) < width
        if all(map(is_missing, filled)) or (headers and is_title and values):
            return index, headers
        if is_title or (len(row.cells) < width - 1 and not values):
            continue
        is_named = any(len(above.cells) >= width for above in headers)
        if header is False or (values and (is_named or (headers and header))):
            return index, headers
        if values and not header and not _numbers_columns(row, values, top[index + 1 :]):
            return index, headers
        headers.append(row)
    return len(top), headers


def _find_start_of_text(top: list[Row], width: int, header: bool | None) -> tuple[int, list[Row]]:
    """Without numbers, a header shows only in that none of its words comes again."""
    first = _first_full_row(top, width)
    row, below = top[first], top[first + 1 :]
    if header is None:
        header = not any(cell.strip() in _column(below, n) for n, cell in enumerate(row.cells))
    return (first + 1, [row]) if header else (first, [])


def _numbers_columns(row: Row, values: list[float], below: list[Row]) -> bool:
    """Whether this is a header that numbers its columns, as pandas does by default."""
    if values[0] not in (0, 1) or any(v != values[0] + n for n, v in enumerate(values)):
        return False
    counted = [index for index, cell in enumerate(row.cells) if number(cell) is not None]
    if not all(row.cells[index].strip().isdecimal() for index in counted):
        return False
    under = [number(cell) or 0 for index in counted for cell in _column(below, index)]
    above_fractions = 2 * sum(value % 1 > 0 for value in under) > len(under)
    is_long = len(values) >= SHORTEST_COUNT
    is_from_zero = values[0] == 0 and (above_fractions or len(values) == SHORTEST_COUNT - 1)
    for index, cell in enumerate(row.cells):
        if index not in counted and _is_name(cell.strip(), _column(below, index), index):
            return is_long or is_from_zero or (not row.cells[0] and len(values) > 1)
    if is_long or is_from_zero or (above_fractions and len(values) > 1):
        raise InputError(
            f"row {row.line} counts upwards, so it may be column numbers or a sample; "
            "give --header or --no-header"
        )
    return False


def _is_name(cell: str, below: list[str], index: int) -> bool:
    """Whether the cell is unlike the numbers, or the recurring words, below it."""
    if is_missing(cell):
        return not cell and index == 0
    return are_mostly_numbers(below) or (cell not in below and 2 * len(set(below)) <= len(below))


def _choose_names(headers: list[Row], rows: list[Row], width: int, label: str | None) -> list[str]:
    """Group names above the header and units below it have gaps or repeats, or come later."""
    found = [[row.cells[0].lstrip("# ") or row.cells[0], *row.cells[1:]] for row in headers]
    found = [[name.strip() for name in names] for names in found]
    if full := [names for names in found if len(names) >= width]:
        return max(
            full,
            key=lambda names: (
                spelling(label or "") in map(spelling, filter(None, names)),
                min(len(set(filter(None, names))), width),
                len(names) <= width + 1,
            ),
        )
    # R's write.table gives its row names no place in the header.
    first = _column(rows, 0)
    are_row_names = len(set(first)) == len(first) and not any((number(c) or 0) % 1 for c in first)
    return ["", *found[-1]] if found and width > 2 and are_row_names else []
