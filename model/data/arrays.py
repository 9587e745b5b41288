"""Data in npy, npz and IDX files."""

import gzip
import math
import mmap
import struct
from pathlib import Path

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.data.workbooks import is_workbook
from xnorforge.model.reading import Array, read_npy_header, read_npz

NPY, ZIP, GZIP, IDX = b"\x93NUMPY", b"PK", b"\x1f\x8b", b"\0\0"
IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
DATA_NAMES = ("x", "data", "images", "features", "inputs")
LABEL_NAMES = ("y", "label", "labels", "target", "targets")
PIECE = 1 << 24


def is_array_file(path: Path, start: bytes) -> bool:
    if start.startswith(GZIP):
        with gzip.open(path) as file:
            return file.read(2) == IDX
    is_archive = start.startswith((ZIP + b"\3\4", ZIP + b"\5\6"))
    return start.startswith((NPY, IDX)) or (is_archive and not is_workbook(path))


def read_arrays(path: Path, start: bytes, key: str | None) -> tuple[Array, Array | None]:
    """The file's array, and its labels if it is an archive that plainly holds them."""
    if start.startswith(NPY):
        return _map_npy(path), None
    if not start.startswith(ZIP):
        return _read_idx(path, start.startswith(GZIP)), None
    arrays = read_npz(path, limits.DATA_BYTES)
    if key in arrays:
        return arrays[key], None
    if key is None:
        data = [array for name, array in arrays.items() if name.lower() in DATA_NAMES]
        labels = [array for name, array in arrays.items() if name.lower() in LABEL_NAMES]
        by_rank = sorted(arrays.values(), key=np.ndim)
        if len(data) == 1 and len(labels) <= 1:
            return data[0], labels[0] if labels else None
        if len(by_rank) == 1:
            return by_rank[0], None
        if len(by_rank) == 2 and by_rank[0].shape == by_rank[1].shape[:1] != by_rank[1].shape:
            return by_rank[1], by_rank[0]
    raise InputError(f"it holds the arrays {list(arrays)}; pick one as {path.name}:NAME")


def _map_npy(path: Path) -> Array:
    with path.open("rb") as file:
        shape, fortran, dtype = read_npy_header(file, path.stat().st_size)
        pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.ndarray(shape, dtype, pages, file.tell(), order="F" if fortran else "C")


def _read_idx(path: Path, zipped: bool) -> Array:
    with gzip.open(path) if zipped else path.open("rb") as file:
        _, kind, rank = struct.unpack(">HBB", file.read(4))
        if kind not in IDX_TYPES:
            raise InputError(f"this is not an IDX file: its type code is {kind:#04x}")
        shape = struct.unpack(f">{rank}I", file.read(4 * rank))
        size = math.prod(shape) * np.dtype(IDX_TYPES[kind]).itemsize
        limits.require_within(size, limits.DATA_BYTES, "the unpacked size in bytes")
        contents = bytearray()
        while len(contents) <= size and (piece := file.read(PIECE)):
            contents += piece
    if len(contents) != size:
        fault = "cut short" if len(contents) < size else "too long"
        raise InputError(f"it is {fault} for the shape {shape} that its header gives")
    return np.frombuffer(contents, IDX_TYPES[kind]).reshape(shape)
