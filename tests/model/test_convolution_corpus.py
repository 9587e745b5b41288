"""Convolutional models that other people trained."""

import numpy as np
import pytest

from bench.trained_cnns import FOLDERS, convolutional_case
from xnorforge import Convolution, from_arrays, load_model, predict

SAMPLES = 200


@pytest.mark.parametrize("name", FOLDERS)
def test_classes_equal_the_references(name, corpus):
    case = convolutional_case(corpus, name, SAMPLES)
    network = load_model(case.model, **case.options)
    np.testing.assert_array_equal(predict(network, case.data), case.expected)


def test_cnv_from_its_arrays(corpus):
    case = convolutional_case(corpus, "cnv_w1a1", SAMPLES)
    arrays = np.load(case.model.with_name("cnv.npz"))
    weights = [arrays[f"weights{index}"] for index in range(9)]
    for index in (1, 3):
        weights[index] = Convolution(weights[index], pool=2)
    network = from_arrays(
        weights,
        [arrays.get(f"thresholds{index}") for index in range(9)],
        input_shape=(3, 32, 32),
        input_levels=range(-128, 128),
        input_scale="256/255",
        input_offset=-128,
    )
    np.testing.assert_array_equal(predict(network, case.data), case.expected)
