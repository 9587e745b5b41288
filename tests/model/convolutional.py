"""The corpus's convolutional models, each with its data and its options."""

from typing import NamedTuple

import numpy as np

from xnorforge.model.data import read_samples

UNIT = {"input_scale": "1/255"}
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
GTSRB_MEANS, GTSRB_DEVIATIONS = [0.3337, 0.3064, 0.3171], [0.2672, 0.2564, 0.2629]


class Case(NamedTuple):
    model: object
    options: dict
    data: np.ndarray
    expected: np.ndarray


def convolutional_case(corpus, name, count=None):
    """With the first `count` samples, or all."""
    file, images, options = FOLDERS[name]
    if images == "mnist":
        pixels = read_samples(next((corpus / "mnist").glob("t10k-images*"))).data
        data = np.uint8(pixels[:count] > 127)
    else:
        data = np.load(corpus / f"data/{images}.npz")["images"][:count]
    if name == "gtsrb12_w2a3":
        data = (data / 255 - GTSRB_MEANS) / GTSRB_DEVIATIONS
    if name.startswith(("cnv", "gtsrb12")):
        data = data.transpose(0, 3, 1, 2)
    folder = corpus / "conv" / name
    return Case(folder / file, options, data, np.load(folder / "expected_classes.npy")[:count])
