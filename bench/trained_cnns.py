"""The corpus's convolutional models, each with its data, in the golden model and in Verilog."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.pool import side_by_side
from xnorforge import compile_model, load_model, predict, verify
from xnorforge.base.errors import CheckError, InputError
from xnorforge.model.data import read_samples

UNIT: dict[str, Any] = {"input_scale": "1/255"}
BYTES = {"input_scale": 1, "input_range": (0, 255), "input_bits": 8}
BITS = {"input_scale": 1, "input_range": (0, 1), "input_bits": 1}
# Each folder's model, its images and the options that import it.
FOLDERS = {
    "cnv_w1a1": ("cnv_w1a1.onnx", "cifar10_test", UNIT),
    "cnv_w1a2": ("cnv_w1a2.onnx", "cifar10_test", UNIT),
    "cnv_w2a2": ("cnv_w2a2.onnx", "cifar10_test", UNIT),
    "cnvlight_cifar_w1a1": ("cnvlight.onnx", "cifar10_test", UNIT),
    "gtsrb12_w2a3": ("gtsrb12.onnx", "gtsrb_1000_12roi", {}),
    "vnncomp_30": ("signs.onnx", "gtsrb_1000_30", BYTES),
    "larq_gtsrb_16": ("signs.h5", "gtsrb_1000_30", BYTES),
    "larq_mnist_tiny": ("mnist_bnn_unconverted.h5", "mnist", BITS),
}
# The board that each is simulated for, and on how many images.
SIMULATED = {
    "cnv_w1a1": ("ulx3s-85f", 1000),
    "cnv_w1a2": ("ulx3s-85f", 100),
    "cnv_w2a2": ("ulx3s-85f", 100),
    "cnvlight_cifar_w1a1": ("ulx3s-25f", 1000),
    "gtsrb12_w2a3": ("icebreaker", 1000),
    "vnncomp_30": ("ulx3s-45f", 1000),
    "larq_gtsrb_16": ("ulx3s-25f", 1000),
    "larq_mnist_tiny": ("icebreaker", 1000),
}
GTSRB_MEANS, GTSRB_DEVIATIONS = [0.3337, 0.3064, 0.3171], [0.2672, 0.2564, 0.2629]


class Case(NamedTuple):
    model: Path
    options: dict[str, Any]
    data: Any
    expected: Any


def corpus_folder() -> Path:
    if "XNORFORGE_CORPUS" not in os.environ:
        raise InputError("set XNORFORGE_CORPUS to the folder that holds the trained models")
    return Path(os.environ["XNORFORGE_CORPUS"]).resolve()


def convolutional_case(corpus: Path, name: str, count: int | None = None) -> Case:
    """With the first `count` samples, or all."""
    file, images, options = FOLDERS[name]
    data: Any
    if images == "mnist":
        pixels = read_samples(next((corpus / "mnist").glob("t10k-images*"))).data
        data = (pixels[:count] > 127).astype(np.uint8)
    else:
        data = np.load(corpus / f"data/{images}.npz")["images"][:count]
    if name == "gtsrb12_w2a3":
        data = (data / 255 - GTSRB_MEANS) / GTSRB_DEVIATIONS
    if name.startswith(("cnv", "gtsrb12")):
        data = data.transpose(0, 3, 1, 2)
    folder = corpus / "conv" / name
    return Case(folder / file, options, data, np.load(folder / "expected_classes.npy")[:count])


def trained_cnn_rows() -> Iterator[dict[str, Any]]:
    return side_by_side(_check, ((name, *SIMULATED[name]) for name in FOLDERS))


def _check(name: str, board: str, images: int) -> dict[str, Any]:
    case = convolutional_case(corpus_folder(), name)
    network, start = load_model(case.model, **case.options), time.thread_time()
    equal = int((predict(network, case.data) == case.expected).sum())
    seconds, design = time.thread_time() - start, compile_model(network, board)
    found = verify(design, case.data[:images])
    if found.faults or equal < len(case.data):
        raise CheckError(f"{name} has {equal:,} answers as expected, and the faults {found.faults}")
    return {
        "model": name,
        "as expected": equal,
        "CPU seconds": round(seconds, 1),
        "board": board,
        "clocks": design.cycles_per_inference,
        "simulated": found.samples,
        "mismatches": found.mismatches,
    }
