"""Data sets as people have them: arrays, tables, images and folders of images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.data import arrays, images, tables, workbooks
from xnorforge.model.data.cells import FORMATS, read_utf8
from xnorforge.model.data.label_files import read_label_table
from xnorforge.model.data.labels import tidy_labels
from xnorforge.model.data_table import DataTable
from xnorforge.model.encoding import require_finite_data
from xnorforge.model.reading import Array, first_bytes, reading


@dataclass(frozen=True)
class Samples:
    """One sample along the first axis of `data`. Labels are integers, reals or text.

    The data of a table is a `DataTable`, which keeps the names of its columns. `files` names each
    sample's image file, if the data came from images.
    """

    data: Array
    labels: Array | None = None
    files: tuple[str, ...] = ()


def read_samples(
    path: Path | str,
    labels: Path | str | None = None,
    label_column: str | int | None = None,
    header: bool | None = None,
    drop_column: str | int | Sequence[str | int] = (),
) -> Samples:
    """Read any supported data. `FILE:NAME` picks one array of an npz, or a workbook's sheet.

    `label_column` is a table's column name, its index from 0, "first" or "last". `drop_column` is
    one or more of those. `header` says whether a table has one, for when that cannot be told.
    """
    drop = [drop_column] if isinstance(drop_column, str | int) else drop_column
    path, key = split_key(path)
    with reading(path, FORMATS):
        if path.is_dir() or images.SIGNATURE.match(first_bytes(path, limits.DATA_BYTES)):
            if drop or (label_column is not None and labels is None):
                raise InputError("images have no columns for --label-column or --drop-column")
            samples = _read_images(path, by_folder=labels is None)
        elif labels is not None and label_column is not None:
            raise InputError("give --labels or --label-column, not both")
        else:
            samples = _read_rows(path, key, label_column, header, drop)
        _require_numbers(samples.data)
        is_parsed = isinstance(samples.data, DataTable)
        if labels is None and samples.labels is not None and not is_parsed:
            samples = replace(samples, labels=tidy_labels(samples.labels, len(samples.data)))
    if labels is not None:
        found = read_labels(labels, len(samples.data), samples.files, label_column)
        samples = replace(samples, labels=found)
    return samples


def read_labels(
    path: Path | str, samples: int, files: Sequence[str] = (), column: str | int | None = None
) -> Array:
    path, key = split_key(path)
    with reading(path, "a file of labels"):
        start = first_bytes(path, limits.DATA_BYTES)
        if not arrays.is_array_file(path, start):
            return read_label_table(read_utf8(path, key), samples, files, column)
        if column is not None:
            raise InputError("an array of labels has no columns for --label-column")
        first, second = arrays.read_arrays(path, start, key)
        return tidy_labels(first if second is None else second, samples)


def split_key(path: Path | str) -> tuple[Path, str | None]:
    """The file, and the array or the sheet that `FILE:NAME` picks from it."""
    for suffix in () if Path(path).exists() else (".npz", *workbooks.SUFFIXES):
        stem, mark, key = str(path).rpartition(f"{suffix}:")
        if mark:
            return Path(stem + suffix), key
    return Path(path), None


def _read_images(path: Path, by_folder: bool) -> Samples:
    if not path.is_dir():
        return Samples(images.read_image(path)[None], None, (path.name,))
    files = images.image_files(path)
    labels = images.folder_labels(path, files) if by_folder else None
    return Samples(images.read_images(path, files), labels, files)


def _read_rows(
    path: Path,
    key: str | None,
    label_column: str | int | None,
    header: bool | None,
    drop: Sequence[str | int],
) -> Samples:
    start = first_bytes(path, limits.DATA_BYTES)
    if not arrays.is_array_file(path, start):
        table, labels = tables.read_table(read_utf8(path, key), label_column, header, drop)
        if files := _listed_images(table):
            return Samples(images.read_images(path.parent, files), labels, files)
        return Samples(table, labels)
    data, labels = arrays.read_arrays(path, start, key)
    if label_column is None and not drop:
        return Samples(data, labels)
    if data.ndim != 2:
        raise InputError(f"it has the shape {data.shape}, so no columns to pick or drop")
    kept, label = tables.choose_columns([""] * data.shape[1], label_column, drop)
    return Samples(data.take(kept, axis=1), labels if label is None else data[:, label])


def _listed_images(table: DataTable) -> tuple[str, ...]:
    """The files, if the table has no other column."""
    names = table.columns[0].categories
    if len(table.columns) > 1 or not names or not all(map(images.is_image_name, names)):
        return ()
    return tuple(names[int(code)].replace("\\", "/") for code in table[:, 0])


def _require_numbers(data: Array) -> None:
    if data.dtype.kind not in "biuf":
        raise InputError(f"the data must be numbers, not {data.dtype}")
    if data.ndim == 0 or data.size == 0:
        raise InputError("it holds no samples")
    if not isinstance(data, DataTable):
        require_finite_data(data)
