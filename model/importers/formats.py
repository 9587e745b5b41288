"""Telling a model's format from its first bytes, and naming those that we do not read."""

from pathlib import Path

from xnorforge.model import limits
from xnorforge.model.folding.refusal import refusal
from xnorforge.model.reading import first_bytes, open_zip

FROM_KERAS = "give the Keras model that it was made from, saved as .h5 or .keras"
FROM_PYTORCH = "export the model to ONNX, or give its weights to from_arrays (see docs/models.md)"
PICKLED = "this is a PyTorch or pickle file, which is unsafe to load"


def format_of(path: Path) -> str:
    """One of onnx, npz, and Keras's three: keras, h5 and json."""
    if path.name == "saved_model.pb" or (path / "saved_model.pb").is_file():
        raise refusal("this is a TensorFlow SavedModel, which we do not read", FROM_KERAS)
    start = first_bytes(path, limits.MODEL_BYTES)
    if start.startswith(b"PK\x03\x04"):
        with open_zip(path, limits.MODEL_BYTES) as archive:
            names = archive.namelist()
        if any(name.endswith(".pkl") for name in names):
            raise refusal(PICKLED, FROM_PYTORCH)
        return "keras" if "config.json" in names else "npz"
    if start.startswith(b"\x89HDF"):
        return "h5"
    if start[4:8] == b"TFL3" or path.suffix.lower() == ".tflite":
        raise refusal("this is a TensorFlow Lite (.tflite) file, which we do not read", FROM_KERAS)
    if start[4:10] == b'\0\0\0\0{"':
        raise refusal("this is a safetensors file, which holds weights but no model", FROM_PYTORCH)
    if start.startswith(b"\x80"):
        raise refusal(PICKLED, FROM_PYTORCH)
    return "json" if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") else "onnx"
