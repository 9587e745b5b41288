"""What the top rows of a table show: its header, where its samples start, and what is text."""

from collections import Counter
from dataclasses import dataclass

from xnorforge.base.errors import InputError
from xnorforge.model.data.cells import Row
from xnorforge.model.words import are_mostly_numbers, is_missing, number, shown, spelling

# Fewer cells than this count upwards by chance.
SHORTEST_COUNT = 4
FEWEST_TELLING_ROWS = 10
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
    is_header = not _numbers(top[first]) and not _is_faulty_sample(top[first], top[first + 1 :])
    headers: list[Row] = []
    for index in range(first if is_header else 0, len(top)):
        row, below = top[index], top[index + 1 :]
        values, filled = _numbers(row), [cell for cell in row.cells if cell.strip()]
        is_named = any(len(above.cells) >= width for above in headers)
        is_title = number(filled[0]) is None and 2 * len(filled) < width
        if all(map(is_missing, filled)) or (is_named and (values or is_title)):
            return index, headers
        if is_title or (len(row.cells) < width - 1 and not values):
            continue
        if header is False or (values and headers and header):
            return index, headers
        if not values and (is_named or not header) and _is_faulty_sample(row, below, is_named):
            return index, headers
        if values and not header and not _is_header_of_numbers(row, values, below):
            return index, headers
        headers.append(row)
    return len(top), headers


def _is_faulty_sample(row: Row, below: list[Row], is_named: bool = False) -> bool:
    """Whether a row without numbers has only lost them, or under a header has a sample's words."""
    columns = [(cell.strip(), _column(below, index)) for index, cell in enumerate(row.cells)]
    lost = [is_missing(cell) for cell, under in columns if are_mostly_numbers(under)]
    recurs = any(cell and cell in under for cell, under in columns)
    return (bool(lost) and all(lost)) or (is_named and recurs)


def _find_start_of_text(top: list[Row], width: int, header: bool | None) -> tuple[int, list[Row]]:
    """Without numbers, a header shows only in that none of its words comes again."""
    first = _first_full_row(top, width)
    row, below = top[first], top[first + 1 :]
    if header is None:
        header = not any(cell.strip() in _column(below, n) for n, cell in enumerate(row.cells))
    return (first + 1, [row]) if header else (first, [])


def _is_header_of_numbers(row: Row, values: list[float], below: list[Row]) -> bool:
    """pandas numbers its columns by default. A row that may as well be a sample is refused."""
    cells = [cell.strip() for cell in row.cells]
    numbered = [index for index, cell in enumerate(cells) if number(cell) is not None]
    if not all(cells[index].isdecimal() for index in numbered):
        return False
    words = {n: cell for n, cell in enumerate(cells) if n not in numbered and not is_missing(cell)}
    is_lone = any(_is_lone_word(word, _column(below, index)) for index, word in words.items())
    heads_numbers = any(are_mostly_numbers(_column(below, index)) for index in words)
    under = [number(cell) or 0 for index in numbered for cell in _column(below, index)]
    counts = _counts_columns(values, under)
    if counts and (is_lone or heads_numbers or not cells[0]):
        return True
    if counts or (is_lone and len(below) >= FEWEST_TELLING_ROWS):
        sign = "counts upwards" if counts else "has a word that no other row has"
        raise InputError(
            f"row {row.line} {sign}, so it may be a header or a sample; "
            "give --header or --no-header"
        )
    return False


def _counts_columns(values: list[float], under: list[float]) -> bool:
    """Whether these count upwards, and are too many or too unlike those `under` them for chance."""
    if values[0] not in (0, 1) or any(v != values[0] + n for n, v in enumerate(values)):
        return False
    if len(values) >= SHORTEST_COUNT - (values[0] == 0):
        return True
    above_fractions = 2 * sum(value % 1 > 0 for value in under) > len(under)
    if values[0] == 1:
        return above_fractions and len(values) > 1
    return above_fractions or (len(values) > 1 and 2 * sum(v > 1 for v in under) > len(under))


def _is_lone_word(word: str, below: list[str]) -> bool:
    """Whether the words below it recur, and it does not."""
    recur = 0 < 2 * len(set(below)) <= len(below) and not are_mostly_numbers(below)
    return recur and spelling(word) not in map(spelling, below)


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
