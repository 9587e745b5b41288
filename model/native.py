"""The native model file: an npz of plain arrays with a JSON header. See docs/model-file.md."""

import dataclasses
import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.base.outputs import marked_with, write_outputs
from xnorforge.model import limits
from xnorforge.model.inputs import Column, TrainingRange
from xnorforge.model.network import (
    SIGNS,
    BitsHead,
    ClassHead,
    CutEncoder,
    IntegerEncoder,
    Layer,
    Levels,
    Network,
    Table,
    ValueHead,
)
from xnorforge.model.reading import Array, read_npz, reading
from xnorforge.model.windows import Pool, Window

VERSION = 2
HEADER = "xnorforge"
is_model_file = marked_with(f"{HEADER}.npy".encode())  # the archive's first member
_ENCODERS = {"cuts": CutEncoder, "integers": IntegerEncoder}
_HEADS = {"bits": BitsHead, "class": ClassHead, "values": ValueHead}
_KINDS: dict[type, str] = {part: kind for kind, part in (_ENCODERS | _HEADS).items()}


def save(network: Network, path: Path | str, *, force: bool = False) -> None:
    """Write the file whole or not at all. Only a model file is replaced without `force`."""
    write_outputs({Path(path): to_bytes(network)}, force, is_model_file)


def to_bytes(network: Network) -> bytes:
    """The same network gives the same bytes."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, contents in _members(network).items():
            member = zipfile.ZipInfo(f"{name}.npy")
            member.create_system = 3
            archive.writestr(member, contents, zipfile.ZIP_DEFLATED, compresslevel=1)
    return file.getvalue()


def load(path: Path | str) -> Network:
    with reading(Path(path), "an xnorforge model"):
        return from_arrays(read_npz(Path(path), limits.MODEL_BYTES))


def fingerprint(network: Network) -> bytes:
    """SHA-256 of the file's contents before compression."""
    digest = hashlib.sha256()
    for name, contents in _members(network).items():
        digest.update(name.encode())
        digest.update(contents)
    return digest.digest()


def from_arrays(arrays: Mapping[str, Array]) -> Network:
    if HEADER not in arrays:
        raise InputError("this is not a native model file; make one with `xnorforge convert`")
    header = json.loads(arrays[HEADER].item())
    if header["version"] not in range(1, VERSION + 1):
        raise InputError(
            f"the file has format version {header['version']} and this xnorforge reads up to "
            f"version {VERSION}; upgrade xnorforge"
        )
    limits.require_within(header["layers"], limits.DEPTH, "the number of layers")

    def arrays_of(part: str) -> dict[str, Any]:
        found = {name: array for name, array in arrays.items() if name.startswith(f"{part}.")}
        return {name.partition(".")[2]: array for name, array in found.items()}

    def build(part: str, kinds: Mapping[str, Any]) -> Any:
        fields = _with_tuples(header[part])
        return kinds[str(fields.pop("kind"))](**fields, **arrays_of(part))

    def layer(index: int) -> Layer | Table:
        fields = arrays_of(f"layer{index}")
        if "entries" in fields:
            return Table(**fields)
        if fields["thresholds"].ndim == 1:
            fields["thresholds"] = fields["thresholds"][:, None]
        levels = Levels(**header["levels"][index]) if "levels" in header else SIGNS
        if index < len(convolutions := header.get("convolutions", ())):
            slid = convolutions[index]
            pools = tuple(map(Pool.from_dict, slid["pools"]))
            fields |= {
                "window": Window.from_dict(slid["window"]),
                "fill": slid["fill"],
                "pools": pools,
            }
        return Layer(**fields, levels=levels)

    scale, known = header["input_scale"], header.get("training_range")
    return Network(
        build("encoder", _ENCODERS),
        tuple(map(layer, range(header["layers"]))),
        build("head", _HEADS),
        None if scale is None else Fraction(*scale),
        Fraction(*header["input_offset"]),
        tuple(header["input_shape"]),
        tuple(Column(**_with_tuples(column)) for column in header.get("columns", ())),
        known and TrainingRange(**known, **arrays_of("training_range")),
        header.get("any_range", False),
        header.get("image"),
        header.get("channels_first", False),
    )


def _with_tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()
    }


def _members(network: Network) -> dict[str, bytes]:
    scale = network.input_scale
    header: dict[str, Any] = {
        "version": 1,
        "layers": len(network.layers),
        "input_scale": None if scale is None else scale.as_integer_ratio(),
        "input_offset": network.input_offset.as_integer_ratio(),
        "input_shape": network.input_shape,
        "encoder": {"kind": _KINDS[type(network.encoder)]},
        "head": {"kind": _KINDS[type(network.head)]},
    }
    parts: dict[str, Any] = {"encoder": network.encoder, "head": network.head}
    # The lowest version that holds the network keeps its fingerprint, which bitstreams carry.
    if network.columns or network.training_range or network.any_range:
        columns = list(map(dataclasses.asdict, network.columns))
        header |= {"version": 2, "columns": columns, "any_range": network.any_range}
    if network.training_range:
        header["training_range"], parts["training_range"] = {}, network.training_range
    if not _is_binary(network):
        levels = [dataclasses.asdict(layer.levels) for layer in network.layers]
        header |= {"version": 2, "levels": levels}
    if network.image:
        header |= {"version": 2, "channels_first": network.channels_first, **network.geometry}
    arrays = {}
    for index, layer in enumerate(network.layers):
        if isinstance(layer, Table):
            arrays[f"layer{index}.inputs"] = _little_endian(layer.inputs)
            arrays[f"layer{index}.entries"] = _little_endian(layer.entries)
            continue
        thresholds = layer.thresholds if "levels" in header else layer.thresholds[:, 0]
        arrays[f"layer{index}.weights"] = _little_endian(layer.weights)
        arrays[f"layer{index}.thresholds"] = _little_endian(thresholds)
    for name, part in parts.items():
        for field in dataclasses.fields(part):
            value = getattr(part, field.name)
            if isinstance(value, np.ndarray):
                narrow = field.name == "weights" and isinstance(part, ClassHead)
                stored = value if narrow else value.astype(f"{value.dtype.kind}8")
                arrays[f"{name}.{field.name}"] = _little_endian(stored)
            elif value is not None:
                header[name][field.name] = value
    text = json.dumps(header, sort_keys=True, default=np.generic.item)
    return {name: _npy(array) for name, array in ({HEADER: np.array(text)} | arrays).items()}


def _is_binary(network: Network) -> bool:
    """Whether version 1 holds its layers, which were all ±1 but for the weights of values."""
    matrices = [*network.matrices.values()][: -1 if isinstance(network.head, ValueHead) else None]
    signs = not network.tables and all(layer.levels == SIGNS for layer in network.layers)
    return signs and all((abs(matrix) == 1).all() for matrix in matrices)


def _little_endian(array: Array) -> Array:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<"))


def _npy(array: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()
