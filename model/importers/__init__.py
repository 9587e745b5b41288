"""Any supported model as a `Network`."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xnorforge.model import limits, native
from xnorforge.model.folding.refusal import refusal
from xnorforge.model.folding.source import Source
from xnorforge.model.importers.formats import format_of
from xnorforge.model.importers.imported import Imported, import_source
from xnorforge.model.importers.npz import import_npz_arrays
from xnorforge.model.importers.options import ImportOptions
from xnorforge.model.network import Network
from xnorforge.model.reading import npz_shapes, read_npz, reading

if TYPE_CHECKING:
    from onnx import ModelProto


def load_model(path: "Path | str | ModelProto", **options: Any) -> Network:
    """Read a model file, or an ONNX model in memory. `options` are those of `ImportOptions`."""
    return import_model(path, **options).network


def import_model(path: "Path | str | ModelProto", **options: Any) -> Imported:
    """As `load_model`, but keeping the source so that the two can be compared."""
    settings = ImportOptions(**options)
    if not isinstance(path, str | PathLike):
        with reading(f"the {type(path).__name__}", "an ONNX model"):
            _refuse_groups(settings)
            return import_source(_read_onnx(path, settings), settings)
    file = Path(path)
    with reading(file, "an ONNX, Keras or npz model"):
        kind = format_of(file)
        if kind == "npz":
            return _import_npz(file, settings)
        _refuse_groups(settings)
        source = _read_onnx(file, settings) if kind == "onnx" else _read_keras(file, kind, settings)
        return import_source(source, settings)


def _import_npz(path: Path, options: ImportOptions) -> Imported:
    shapes = npz_shapes(path, limits.MODEL_BYTES)
    limits.require_layers_within([shape for name, shape in shapes.items() if "weights" in name])
    arrays = read_npz(path, limits.MODEL_BYTES)
    if native.HEADER not in arrays:
        return import_npz_arrays(arrays, options)
    _refuse_groups(options)
    if options.input_range or options.input_bits or options.sign_of_zero or options.head_bits:
        raise refusal(
            "--input-range, --input-bits, --sign-of-zero and --head-bits are fixed in a "
            "native file",
            "give them with its source",
        )
    return Imported(options.applied(native.from_arrays(arrays)))


def _refuse_groups(options: ImportOptions) -> None:
    if options.groups:
        raise refusal(
            "--groups is for plain arrays, and this model has its own head", "leave it out"
        )


# onnx and h5py are slow to import, so only the one that is needed is.
def _read_onnx(model: "Path | ModelProto", options: ImportOptions) -> Source:
    from xnorforge.model.importers.onnx import read_onnx

    return read_onnx(model, options.sign_of_zero)


def _read_keras(path: Path, kind: str, options: ImportOptions) -> Source:
    from xnorforge.model.importers.keras import read_keras

    return read_keras(path, kind, options.weights)
