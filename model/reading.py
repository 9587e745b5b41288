"""What every reader of a user's file shares: one-line errors, size limits, numpy's formats."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from xnorforge.base.errors import InputError, XnorforgeError
from xnorforge.base.outputs import note_input
from xnorforge.model.limits import require_within

Array = NDArray[Any]
AGAIN = "copy or save it again"


@contextmanager
def reading(path: Path | str, kind: str) -> Iterator[None]:
    """Put the file's name on each error. Libraries raise errors of any type on a damaged file."""
    try:
        yield
    except XnorforgeError as error:
        raise type(error)(f"{path}: {error}") from error
    except MemoryError as error:
        remedy = "use a smaller one, or a computer with more"
        raise InputError(f"{path}: too large for the memory that is free; {remedy}") from error
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            reason = f"cannot read {error.filename}: {error.strerror}"
            raise InputError(f"{reason}; check the path and its permissions") from error
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{path}: damaged, cut short or not {kind} ({type(error).__name__}: {cause}); {AGAIN}"
        ) from error


def first_bytes(path: Path, limit: int) -> bytes:
    """Enough of a file to tell its format, once its size is known to be sane."""
    note_input(path)
    if path.exists() and not path.is_file():
        raise InputError("this is not a regular file; give the path of one")
    require_within(path.stat().st_size, limit, "the file's size in bytes")
    with path.open("rb") as file:
        start = file.read(16)
    if not start:
        raise InputError(f"the file is empty; {AGAIN}")
    if start == b"version https://":
        raise InputError("this is a Git LFS pointer; fetch the real file with `git lfs pull`")
    return start


def open_zip(path: Path, limit: int) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(path)
    unpacked = sum(member.file_size for member in archive.infolist())
    require_within(unpacked, limit, "the unpacked size in bytes")
    return archive


def read_npy_header(file: IO[bytes], size: int) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """The shape, order and type of the array in a file of `size` bytes, which must hold it all."""
    old = npy.read_magic(file) == (1, 0)
    shape, fortran, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        raise InputError("it holds pickled objects, which are unsafe to load; save plain arrays")
    if math.prod(shape) * max(dtype.itemsize, 1) > size - file.tell():
        raise InputError(f"it is cut short: the header promises an array of shape {shape}; {AGAIN}")
    return shape, fortran, dtype


def npz_shapes(path: Path, limit: int) -> dict[str, tuple[int, ...]]:
    """The shape of each array, without unpacking any."""
    return {name: shape for name, shape, _ in _npz_members(path, limit)}


def read_npz(path: Path, limit: int) -> dict[str, Array]:
    return {name: npy.read_array(file) for name, _, file in _npz_members(path, limit)}


def _npz_members(path: Path, limit: int) -> Iterator[tuple[str, tuple[int, ...], IO[bytes]]]:
    """Each array's name, its shape and its open file, once its header is known to be sound."""
    with open_zip(path, limit) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                shape, _, _ = read_npy_header(file, member.file_size)
                file.seek(0)
                yield member.filename.removesuffix(".npy"), shape, file
