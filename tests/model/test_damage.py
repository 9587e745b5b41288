"""A damaged or oversized file gives one clear line, whatever is wrong with it."""

import ast
import gzip
import os
import struct
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bench.designs import random_network
from tests.model.test_data import CLEAN, PIXELS, idx
from tests.model.test_exports import EXPORTS
from xnorforge.base.errors import InputError
from xnorforge.model import folding, golden, importers, limits, native
from xnorforge.model.data import read_samples
from xnorforge.model.importers import load_model
from xnorforge.model.importers.arrays import from_arrays

ROUNDS = int(os.environ.get("XNORFORGE_FUZZ_ROUNDS", 40))


def use_model(path):
    network = load_model(path)
    golden.predict(network, np.full((1, network.encoder.features), 0.3))


def use_data(path):
    read_samples(path, label_column="last" if path.suffix == ".csv" else None)


def export(name):
    return lambda path: path.write_bytes((EXPORTS / name).read_bytes())


FILES = {
    "qonnx.onnx": (use_model, export("brevitas_int4.script.onnx")),
    "plain.onnx": (use_model, export("torch_plain.dynamo.onnx")),
    "larq.h5": (use_model, export("larq.whole.h5")),
    "qkeras.keras": (use_model, export("qkeras.nested.keras")),
    "native.npz": (use_model, lambda path: native.save(random_network([9, 5, 3]), path)),
    "data.npy": (use_data, lambda path: np.save(path, PIXELS)),
    "data.npz": (use_data, lambda path: np.savez(path, x=PIXELS, y=[0, 1, 2])),
    "data.idx": (use_data, lambda path: path.write_bytes(idx(PIXELS))),
    "data.gz": (use_data, lambda path: path.write_bytes(gzip.compress(idx(PIXELS), mtime=0))),
    "data.csv": (use_data, lambda path: path.write_text(CLEAN)),
    "data.png": (use_data, lambda path: Image.fromarray(PIXELS[0]).save(path)),
    "data.jpg": (use_data, lambda path: Image.fromarray(PIXELS[0]).save(path)),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", FILES)
def test_fuzzed_files_are_read_or_refused(name, tmp_path):
    use, make = FILES[name]
    path, rng = tmp_path / name, np.random.default_rng(0)
    make(path)
    use(path)
    sound, refused = np.fromfile(path, np.uint8), 0
    for turn in range(ROUNDS):
        damaged = sound.copy()
        damaged[rng.integers(len(sound), size=1 + turn % 3)] = rng.integers(256)
        (damaged if turn % 4 else sound[: rng.integers(len(sound))]).tofile(path)
        try:
            use(path)
        except InputError as error:
            refused += 1
            assert "\n" not in str(error)
    assert refused >= ROUNDS // 8


def test_limits_are_checked_before_anything_is_unpacked(tmp_path, monkeypatch):
    path = tmp_path / "big"
    path.write_bytes(gzip.compress(struct.pack(">HBB2I", 0, 8, 2, 1 << 30, 1 << 30)))
    with pytest.raises(InputError, match=r"unpacked size .* the limit is"):
        read_samples(path)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "u1", "fortran_order": False, "shape": (1 << 40,)}
        )
    with pytest.raises(InputError, match="cut short"):
        read_samples(path)
    monkeypatch.setattr(limits, "MODEL_BYTES", 10_000)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("weights0.npy", bytes(20_000))
    with pytest.raises(InputError, match=r"unpacked size .* the limit is 10,000"):
        load_model(path)
    path.write_bytes(bytes(20_000))
    with pytest.raises(InputError, match=r"file's size .* the limit is 10,000"):
        load_model(path)


@pytest.mark.parametrize(
    "contents, reason",
    [
        (b"\x80\x04K\x01.", "pickle"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"\x80\0\0\0TFL3\0\0", "TensorFlow Lite .*; give the Keras model"),
        (b'\x80\0\0\0\0\0\0\0{"fc.weight"', "safetensors .*from_arrays"),
        (b"plain words", "not an ONNX, Keras or npz model"),
        (None, "No such file"),
    ],
)
def test_files_that_are_not_models(contents, reason, tmp_path):
    if contents:
        (tmp_path / "m.onnx").write_bytes(contents)
    with pytest.raises(InputError, match=reason):
        load_model(tmp_path / "m.onnx")


def bare_refusals(code):
    calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
    return [call.lineno for call in calls if ast.unparse(call.func) == "InputError"]


def test_every_refusal_of_a_model_is_made_with_a_remedy():
    assert bare_refusals("raise InputError('no')") == [1]
    for package in (folding, importers):
        for path in Path(package.__file__).parent.rglob("*.py"):
            assert path.name == "refusal.py" or not bare_refusals(path.read_text()), path


@pytest.fixture
def peak_bytes():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


@pytest.mark.parametrize(
    "options", [{}, {"input_threshold": None, "input_range": (0, 255), "input_bits": 8}]
)
def test_a_wide_input_takes_little_memory(options, peak_bytes):
    inputs = 1 << 17
    network = from_arrays([np.resize([1, -1, 1], (2, inputs))], [0], head="bits", **options)
    assert network.widths == (inputs, 2)
    assert peak_bytes() < 400 * inputs


def test_a_network_beyond_the_limits_is_refused_before_it_is_unpacked(tmp_path, peak_bytes):
    wide = np.broadcast_to(np.int8(1), (16, limits.WIDTH + 1))
    np.savez_compressed(tmp_path / "m.npz", weights0=wide)
    tracemalloc.reset_peak()
    for load in (lambda: load_model(tmp_path / "m.npz"), lambda: from_arrays([wide], [0])):
        with pytest.raises(InputError, match="the limit is 1,048,576; train a smaller network"):
            load()
    assert peak_bytes() < wide.size / 4


def test_running_out_of_memory_is_a_refusal(monkeypatch):
    monkeypatch.setattr(folding, "fold_inputs", lambda *_: np.empty(1 << 60, np.uint8))
    with pytest.raises(InputError, match="too large for the memory"):
        load_model(EXPORTS / "larq.whole.h5")
    with pytest.raises(InputError, match="too large for the memory"):
        from_arrays([[[1, -1]]], [0])
