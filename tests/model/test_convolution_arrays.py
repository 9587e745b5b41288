"""Convolutions given as plain arrays, against the same network in ONNX's own evaluator."""

import numpy as np
import pytest

from tests.model.cnns import Cnn
from xnorforge import BatchNorm, Convolution, Popcount, from_arrays, load_model, predict
from xnorforge.base.errors import InputError

RNG = np.random.default_rng(0)
FIRST, SECOND = RNG.choice([-1.0, 1.0], (6, 2, 3, 2)), RNG.choice([-1.0, 1.0], (5, 6, 2, 2))
CUTS = RNG.normal(size=6), RNG.normal(size=5)


def above(cnn, cuts):
    return cnn.then("Sub", cnn.by_channel(cuts)).quantise()


@pytest.mark.parametrize("channels_last", [False, True])
def test_an_npz_states_its_windows_and_pools(channels_last, tmp_path):
    cnn = above(Cnn((2, 9, 8), channels_last=channels_last), [0.5, -0.5]).pad((1, 0), (2, 1), -1.0)
    above(cnn.then("Conv", FIRST, strides=[1, 2]), CUTS[0]).pool(2, strides=[2, 1])
    above(cnn.then("Conv", SECOND, dilations=[2, 2], auto_pad="SAME_UPPER"), CUTS[1])
    last = RNG.choice([-1.0, 1.0], (4, 75))
    cnn.then("Transpose", perm=[0, 2, 3, 1] if channels_last else [0, 1, 2, 3])
    cnn.then("Flatten").then("MatMul", last.T)
    arrays = {"input_shape": cnn.shape, "channels_last": channels_last}
    arrays |= {"input_threshold": [0.5, -0.5], "thresholds0": CUTS[0], "thresholds1": CUTS[1]}
    arrays |= {"weights0": FIRST, "stride0": (1, 2), "padding0": [[1, 2], [0, 1]], "pad_value0": -1}
    arrays |= {"pool0": 2, "pool_stride0": (2, 1)}
    np.savez(
        tmp_path / "m.npz", **arrays, weights1=SECOND, dilation1=2, padding1="same", weights2=last
    )
    x = RNG.normal(size=(30, *cnn.shape))
    np.testing.assert_allclose(
        predict(load_model(tmp_path / "m.npz", head="scores"), x), cnn.run(x)
    )


@pytest.mark.parametrize("pool_first", [False, True])
def test_a_signal_with_a_pool_on_either_side_of_its_batch_norm(pool_first):
    norm = BatchNorm(*RNG.normal(size=(3, 6)), np.ones(6))
    kernel, last = FIRST[..., 0], RNG.choice([-1.0, 1.0], (4, 6))
    cnn = Cnn((2, 17)).quantise().then("Conv", kernel, pads=[2, 0])
    steps = [
        lambda: cnn.then("BatchNormalization", norm.gamma, norm.beta, norm.mean, norm.variance),
        lambda: cnn.pool(3, strides=[3]),
    ]
    for step in steps[:: -1 if pool_first else 1]:
        step()
    cnn.quantise().then("ReduceMean", [2], keepdims=0).then("MatMul", last.T)
    first = Convolution(kernel, padding="causal", pool=3, pool_first=pool_first, global_pool="mean")
    network = from_arrays([first, last], [norm, 0], input_shape=(2, 17), head="scores")
    x = RNG.normal(size=(30, 2, 17))
    np.testing.assert_allclose(predict(network, x), cnn.run(x), atol=1e-5)


def test_a_kernel_that_covers_the_input_with_a_threshold_for_each_channel():
    x = RNG.normal(size=(30, 2, 3, 2))
    network = from_arrays([FIRST], [Popcount(0)], [1, -1], input_shape=(2, 3, 2), head="scores")
    signs = np.where(x > np.reshape([1, -1], (2, 1, 1)), 1, -1)
    np.testing.assert_allclose(predict(network, x), (signs[:, None] == FIRST).sum(axis=(2, 3, 4)))


@pytest.mark.parametrize(
    "settings, change, reason",
    [
        ({}, {"input_shape": None}, "give the shape of one sample as input_shape"),
        ({}, {"channels_last": True}, "layer 0: .* whether its channels come first"),
        ({"pool": 2}, {}, "layer 1 takes 54 inputs but gets 6; .* state every pool"),
        ({"stride": 1.5}, {}, "layer 0: its stride is 1.5"),
        ({"stride": (1, 1, 1)}, {}, "one for each of its 2 axes"),
        ({"padding": "full"}, {}, "layer 0: its padding is 'full'"),
        ({"padding": -1}, {}, "a whole number from 0 up"),
        ({"pool": 2, "pool_padding": 2}, {}, "nothing but padding; retrain with less"),
        ({"pool_stride": 2}, {}, "but no pool"),
        ({"global_pool": "median"}, {}, "give sum, mean or max"),
        ({"pad_value": [0, 1]}, {}, "give one number"),
        ({"padding": 1}, {"thresholds": [Popcount(6), 0]}, "a pad_value of 1 or -1"),
    ],
)
def test_settings_that_do_not_fit(settings, change, reason):
    weights = [Convolution(FIRST, **settings), RNG.choice([-1, 1], (4, 54))]
    with pytest.raises(InputError, match=reason):
        from_arrays(weights, **{"thresholds": [0, 0], "input_shape": (2, 5, 4)} | change)
