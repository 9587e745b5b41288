"""The corpus's few-bit networks, each with its data and the classes that its source gives."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from xnorforge.model.data import read_samples
from xnorforge.model.importers import load_model

FILES = {
    "kws": "kws_w3a3_mlperf/kws.onnx",
    "tfc_w2a2": "tfc_w2a2/TFC_2W2A.onnx",
    "unsw": "unsw_w2a2/unsw.onnx",
    "jet6": "jet_qkeras_6bit/qkeras_jettagging.onnx",
    "jet3": "jet_ternary/KERAS_3layer_ternary_small.json",
}
FLOAT_INPUTS = ("jet6", "jet3")


class Case(NamedTuple):
    model: Path
    data: np.ndarray
    expected: np.ndarray
    input_scale: str | None

    def network(self):
        return load_model(self.model, data=self.data, input_scale=self.input_scale)


def fewbit_case(corpus, name):
    model = corpus / "fewbit" / FILES[name]
    expected = np.load(model.with_name("expected_classes.npy"))
    return Case(model, _data(corpus, name), expected, "1/255" if name == "tfc_w2a2" else None)


def _data(corpus, name):
    if name == "tfc_w2a2":
        return read_samples(corpus / "mnist/t10k-images-idx3-ubyte.gz").data
    if name == "kws":
        keywords = np.load(corpus / "data/kws_1000.npz")
        return keywords["features"] * keywords["scale"]
    if name == "unsw":
        bits = np.load(corpus / "data/unsw_10000_approx.npz")["bits"]
        return 2 * np.pad(bits, ((0, 0), (0, 7))).astype(np.int8) - 1
    return np.load(corpus / "data/jsc_1000.npz")["features"]
