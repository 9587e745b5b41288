"""Convolutional graphs, against ONNX's own evaluator."""

from dataclasses import replace

import numpy as np
import pytest

from tests.model.cnns import Cnn
from xnorforge.base.errors import InputError
from xnorforge.model import golden
from xnorforge.model.importers import import_model, load_model
from xnorforge.model.network import SIGNS
from xnorforge.model.windows import Image

# Each kind of activation, with values that it can be padded with.
PADDINGS = {
    "sign": (0.0, -1.0, 1.0),
    "step": (0.0, -1.0, 1.0),
    "ternary": (0.0, 1.0),
    "relu": (0.0, -1.0),
    "signed": (0.0,),
    "odd": (0.0, 0.5),
}
SAME = {"pads": [1, 1, 1, 1]}


def require_same_scores(cnn):
    """Gives the network."""
    data = cnn.noise()
    imported = import_model(cnn.model(), head="scores", input_scale=1, any_range=True)
    scores = cnn.run(data).reshape(len(data), -1)
    assert np.ptp(scores, axis=0).any()
    np.testing.assert_allclose(golden.predict(imported.network, data), scores, atol=1e-3)
    agreement = imported.compare(data)
    assert (agreement.agreeing, agreement.mismatches) == (len(data), 0)
    return imported.network


def random_window(cnn, is_pool):
    """A kernel and its attributes, which leave at least two pixels along each axis."""
    rng, rank = cnn.rng, cnn.rank
    while True:
        kernel, strides, dilations = rng.integers(1, [[5], [4], [3]], (3, rank))
        pads = rng.integers(0, kernel if is_pool else 3, (2, rank)) * rng.integers(2)
        attributes = {"pads": pads.ravel().tolist(), "ceil_mode": int(rng.integers(2))}
        padded = cnn.sizes + pads.sum(axis=0)
        if is_pool:
            # onnx's evaluator misplaces the padding of a pool whose strides are all 1.
            if (strides.max() == 1 and pads.any()) or (dilations > cnn.sizes).any():
                continue
        elif attributes.pop("ceil_mode") and not pads.any():
            attributes = {"auto_pad": rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])}
        if (padded - (kernel - 1) * dilations > strides).all():
            return kernel, attributes | {"strides": strides, "dilations": dilations}


def random_cnn(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 4), *rng.integers(5, 14, rng.integers(1, 3))
    cnn = Cnn(tuple(map(int, shape)), seed, channels_last=rng.integers(2))
    kind = rng.choice(list(PADDINGS))
    cnn.quantise(kind)
    for _ in range(rng.integers(1, 4)):
        if padded := rng.random() < 0.3:
            cnn.pad(*rng.integers(0, 3, (2, cnn.rank)), rng.choice(PADDINGS[kind]))
        kernel, attributes = random_window(cnn, is_pool=False)
        if padded:
            attributes = {name: attributes[name] for name in ("strides", "dilations")}
            kernel = np.minimum(kernel, (cnn.sizes - 2) // attributes["dilations"] + 1)
            attributes["strides"] = np.ones(cnn.rank, int)
        cnn.conv(int(rng.integers(5, 9)), kernel, rng.choice([1, 1, 3]), **attributes)
        kind = rng.choice(list(PADDINGS))
        for step in (cnn.norm, lambda kind=kind: cnn.quantise(kind), lambda: None):
            if rng.random() < 0.25:
                kernel, attributes = random_window(cnn, is_pool=True)
                cnn.pool(kernel, **attributes)
            step()
    if rng.random() < 0.3:
        cnn.then(rng.choice(["ReduceSum", "ReduceMean"]), list(range(2, cnn.rank + 2)))
    return cnn.dense(channels_last=rng.integers(2))


@pytest.mark.parametrize("seed", range(60))
def test_any_windows_padding_pools_and_layouts(seed):
    """Some networks are drawn so that noise always gets the same scores, and show nothing."""
    drawn = (random_cnn([seed, attempt]) for attempt in range(5))
    require_same_scores(next(cnn for cnn in drawn if np.ptp(cnn.run(cnn.noise()), axis=0).any()))


def features(shape=(2, 6, 5), kind="sign", **options):
    return Cnn(shape, **options).quantise().conv(6, 3, **SAME).norm().quantise(kind)


def test_a_pool_before_a_falling_batch_norm_takes_the_minimum():
    cnn = Cnn((2, 7, 7)).quantise().conv(3, 2).pool(2, strides=[2, 2])
    cnn.then("Mul", cnn.by_channel([1, -1, 1])).quantise().dense()
    (layer,) = require_same_scores(cnn).layers
    assert layer.pools[0].minima.tolist() == [False, True, False]


@pytest.mark.parametrize("value", [0, 1, -1])
def test_padded_signs_stay_one_bit_though_a_channel_is_stuck(value):
    cnn = features().pad((1, 0), (1, 2), float(value)).conv(5, 2).norm().quantise().dense()
    network = require_same_scores(cnn)
    assert network.layers[1].fill == value and set(network.input_levels) == {SIGNS}
    assert (abs(network.layers[1].weights) == 1).all()


def test_padding_goes_through_the_steps_that_follow_it():
    cnn = Cnn((2, 5, 5)).quantise().conv(6, 2).norm().pad((1, 1), (1, 1)).quantise()
    assert require_same_scores(cnn.conv(5, 3).norm().quantise().dense()).layers[1].fill == 1


def test_padding_that_never_wins_may_come_before_a_pool():
    require_same_scores(features(kind="relu").pad((1, 1), (1, 1)).pool(3, strides=[2, 2]).dense())


@pytest.mark.parametrize(
    "ending, layers",
    [
        (lambda c: c.then("GlobalAveragePool").dense(), 1),
        (lambda c: c.then("AveragePool", kernel_shape=[6, 5]).norm().dense(), 1),
        (lambda c: c.then("Reshape", [0, 6, -1]).then("ReduceSum", [-1], keepdims=0).dense(), 1),
        (lambda c: c.then("GlobalAveragePool"), 1),
        (lambda c: c.then("GlobalAveragePool").conv(4, 1), 1),
        (lambda c: c.conv(4, 1).norm().then("GlobalAveragePool").norm(), 1),
        (lambda c: c.conv(4, (6, 5)), 1),
        (lambda c: c.conv(4, (8, 7), **SAME).then("GlobalAveragePool"), 1),
        (lambda c: c.then("ReduceSum", [2, 3]).norm().quantise().dense(), 2),
        (lambda c: c.then("GlobalAveragePool").dense(9).norm().quantise().dense(), 2),
        (lambda c: c.conv(9, 4).norm().quantise("signed").then("GlobalMaxPool").dense(), 2),
    ],
)
def test_endings_become_a_dense_head(ending, layers):
    assert len(require_same_scores(ending(features())).layers) == layers


@pytest.mark.parametrize(
    "attributes, rounding, ends",
    [({}, "Floor", (-4.0, 3.0)), ({"rounding_mode": "round", "signed": 0}, "Round", (0.0, 7.0))],
)
def test_an_average_may_be_truncated(attributes, rounding, ends):
    plain, truncated = features(), features()
    plain.then("ReduceSum", [2, 3]).then("Div", 4.0).then(rounding).then("Clip", *ends)
    plain.then("Mul", 4 / 30)
    truncated.then("GlobalAveragePool").then("Trunc", 1 / 30, 0.0, 6.0, 4 / 30, 3.0, **attributes)
    for cnn in (plain, truncated):
        cnn.then("Flatten").then("MatMul", np.eye(6))
    data = plain.noise()
    network = load_model(truncated.model(), head="scores", input_scale=1)
    np.testing.assert_allclose(golden.predict(network, data), plain.run(data), atol=1e-5)


def test_the_first_version_of_trunc_is_refused():
    cnn = features().then("GlobalAveragePool").then("Trunc", 1 / 30, 0.0, 6.0, 3.0).then("Flatten")
    with pytest.raises(InputError, match="Trunc 'trunc7': only version 2"):
        load_model(cnn.model())


@pytest.mark.parametrize("zero", [1, -1])
def test_the_sign_of_zero_reaches_a_sign_before_an_average(zero):
    def signed(nudge):
        cnn = Cnn((2, 5, 4)).quantise()
        cnn.then("Conv", cnn.weights(6, 2, 3, 3)).then("Add", nudge).then("Sign")
        return cnn.then("GlobalAveragePool").then("Add", 0.1).then("Sign").dense()

    settled = signed(zero / 2)
    data = settled.noise()
    network = load_model(signed(0.0).model(), head="scores", input_scale=1, sign_of_zero=zero)
    np.testing.assert_allclose(golden.predict(network, data), settled.run(data))


def test_a_float_head_after_an_average():
    cnn = features().then("GlobalAveragePool").then("Flatten")
    cnn.then("MatMul", cnn.rng.normal(size=(6, 4)))
    data = cnn.rng.normal(size=(200, *cnn.shape))
    answers = golden.predict(load_model(cnn.model(), data=data), data)
    np.testing.assert_array_equal(answers, cnn.run(data).argmax(axis=1))


def test_a_float_head_without_data_allows_for_averages_that_vary_little():
    cnn = features((1, 16, 16)).then("GlobalAveragePool").then("Flatten")
    data = cnn.rng.normal(size=(500, *cnn.shape))
    weights = cnn.rng.normal(size=(6, 4))
    cnn.then("Gemm", weights, -cnn.run(data).mean(axis=0) @ weights)
    answers = golden.predict(load_model(cnn.model(), input_scale=1), data)
    np.testing.assert_array_equal(answers, cnn.run(data).argmax(axis=1))


def test_channels_and_axes_may_change_places():
    cnn = Cnn((3, 6, 5)).then("Gather", [2, 0, 1], axis=1).then("Transpose", perm=[0, 1, 3, 2])
    cnn.quantise().conv(4, (3, 2)).norm().quantise().then("Gather", [1, 2, 3, 0], axis=1)
    cnn.then("Transpose", perm=[0, 1, 3, 2]).pool((2, 1)).conv(5, (1, 2), pads=[0, 1, 0, 0])
    assert require_same_scores(cnn.norm().quantise().dense()).image == Image(6, 5, 3)


def test_a_column_is_read_as_a_row():
    cnn = Cnn((2, 9, 1)).quantise().conv(5, (3, 1)).norm().quantise().pool((2, 1)).dense()
    assert require_same_scores(cnn).image == Image(1, 9, 2)


def test_a_fixed_batch():
    cnn = features().pool(2).then("GlobalAveragePool").dense()
    cnn.graph.shape[0] = 3
    require_same_scores(cnn)


@pytest.mark.parametrize(
    "shift, scale, bits, rounding",
    [
        ([0], [1 / 256], 8, "exact"),
        ([127.5], [1 / 128], 9, "exact"),
        ([123, 117, 104], [1 / 64], 9, "exact"),
        ([123.68, 116.78, 103.94], [1 / 58.4, 1 / 57.1, 1 / 57.4], 16, "approximate"),
    ],
)
@pytest.mark.parametrize("channels_last", [False, True])
def test_padding_is_zero_after_the_inputs_are_normalised(
    shift, scale, bits, rounding, channels_last
):
    cnn = Cnn((3, 4, 5), channels_last=channels_last)
    cnn.then("Sub", cnn.by_channel(shift)).then("Mul", cnn.by_channel(scale))
    data = cnn.rng.integers(0, 256, (20, *cnn.shape), np.uint8)
    cnn.conv(6, 3, **SAME).norm().quantise().dense()
    encoder = import_and_compare_classes(cnn, data).encoder
    assert (encoder.bits, encoder.rounding) == (bits, rounding)


def import_and_compare_classes(cnn, data):
    network = load_model(cnn.norm().model(), data=data, input_scale=1)
    np.testing.assert_array_equal(golden.predict(network, data), cnn.run(data).argmax(axis=1))
    return network


def test_a_quantiser_of_each_channel_with_padding_between_its_levels():
    cnn = Cnn((3, 4, 5))
    cnn.then("Mul", cnn.by_channel([1, -2, 3])).quantise("odd").conv(6, 3, **SAME)
    assert require_same_scores(cnn.norm().quantise().dense()).encoder.bits == 3


def test_input_signs_that_fall_in_one_channel_with_padding_of_one():
    cnn = Cnn((2, 4, 5))
    cnn.then("Mul", cnn.by_channel([1, -1])).quantise().pad((1, 1), (1, 1), 1.0)
    require_same_scores(cnn.conv(6, 3).norm().quantise().dense())


@pytest.mark.parametrize("lowered", [False, True])
def test_finns_thresholds_in_either_layout(lowered):
    def start():
        return Cnn((2, 7, 6)).quantise()

    plain, finn = start(), start()
    weights, cuts = plain.weights(5, 2, 3, 2), np.sort(plain.rng.normal(0, 3, (5, 3)))
    sums = plain.then("Conv", weights, pads=[1, 0, 2, 1], strides=[2, 1]).x
    graph, pool = plain.graph, {"kernel_shape": [2, 2], "strides": [2, 2]}
    passed = [graph.GreaterOrEqual(sums, plain.by_channel(column)) for column in cuts.T]
    plain.x = graph.Sum(*(graph.Where(each, 1.0, 0.0) for each in passed))
    plain.then("MaxPool", **pool)
    if lowered:
        finn.then("Transpose", perm=[0, 2, 3, 1])
        finn.then("Im2Col", kernel_size=[3, 2], pad_amount=[1, 0, 2, 1], stride=[2, 1])
        finn.then("MatMul", weights.transpose(2, 3, 1, 0).reshape(-1, 5))
        finn.then("MultiThreshold", cuts, data_layout="NHWC").then("MaxPoolNHWC", **pool)
        finn.then("Transpose", perm=[0, 3, 1, 2])
    else:
        finn.then("Conv", weights, pads=[1, 0, 2, 1], strides=[2, 1])
        finn.then("MultiThreshold", cuts, data_layout="NCHW").then("MaxPool", **pool)
    last = plain.weights(30, 4)
    for cnn in (plain, finn):
        cnn.then("Flatten").then("MatMul", last)
    plain.model = finn.model
    require_same_scores(plain)


def test_the_check_names_a_convolution_that_differs():
    imported = import_model(features().pool(2).dense().model())
    (layer,) = imported.network.layers
    for wrong in (replace(layer, fill=1), replace(layer, weights=layer.weights[:, ::-1])):
        network = replace(imported.network, layers=(wrong,))
        agreement = replace(imported, network=network).compare(np.eye(60) - 0.5)
        assert agreement.mismatches and "Conv 'conv2', neuron" in agreement.fault


def skip(cnn):
    earlier = cnn.x
    return cnn.conv(6, 3, **SAME).then("Add", earlier)


def pooled_skip(cnn):
    earlier = cnn.x
    return cnn.then("MaxPool", kernel_shape=[3, 3], **SAME).then("Add", earlier)


@pytest.mark.parametrize(
    "middle, reason",
    [
        (lambda c: c.then("Conv", c.weights(6, 1, 3, 3), group=6), "'conv6': depthwise and group"),
        (lambda c: c.then("ConvTranspose", c.weights(6, 6, 2, 2)), "6': transposed convolutions"),
        (skip, "'add7': .*skip connection"),
        (pooled_skip, "'add7': .*skip connection"),
        (lambda c: c.then("AveragePool", kernel_shape=[2, 2]), "6': an average pool must cover"),
        (lambda c: c.then("ReduceMean", [1]), "6': it must take all the pixels of each channel"),
        (lambda c: c.then("ReduceMean", [3]), "6': it must take all the pixels of each channel"),
        (lambda c: c.then("Pad", [0, 0, 1, 1] * 2, mode="edge"), "'pad6': it pads in 'edge' mode"),
        (lambda c: c.then("Pad", [0, 1, 0, 0] * 2).pool(2), "pool7': .* or pads its channels"),
        (lambda c: c.then("Slice", [0], [4], [2]).conv(3, 2), "'conv7': .* crops"),
        (lambda c: c.then("Slice", [0], [4], [2]), "it reads only a part of the image of 6x5x6"),
        (lambda c: c.pad((1, 1), (1, 1)), "must act on each whole sample, unpadded"),
        (lambda c: c.pad((1, 1), (0, 0), 1.0).conv(3, 3, **SAME), "padded twice"),
        (lambda c: c.pad((1, 1), (0, 0)).pool(2), "pool7': the padding before it can be larger"),
        (lambda c: c.norm().conv(3, 3, **SAME).quantise(), "'conv7': its padding does not fall"),
        (lambda c: c.then("Mul", c.rng.random((6, 5))), "'mul6': .* from pixel to pixel"),
        (lambda c: c.conv(3, 2).then("Relu").then("GlobalAveragePool"), "6' has no sign"),
        (lambda c: c.conv(6, (6, 5)).quantise().conv(3, 1, **SAME), "follows a layer that is full"),
    ],
)
def test_refusals_name_the_layer_and_the_reason(middle, reason):
    cnn = middle(features())
    with pytest.raises(InputError, match=reason):
        load_model(cnn.dense().model())


@pytest.mark.parametrize(
    "cnn, reason",
    [
        (features(), "the last layer, Conv 'conv2', is a convolution"),
        (Cnn((1, 4, 4)).pool(2).quantise().dense(), "pools the input"),
        (Cnn((1, 4, 4, 4)).conv(2, 2).quantise().dense(), "slides in 3 dimensions"),
        (Cnn((1, 3, 3)).then("Sub", np.eye(3)).conv(2, 2).dense(), "from pixel to pixel"),
        (Cnn((1, 3, 3)).then("Conv", np.ones((1, 1, 4, 4))), "spans 4 pixels, and its input only"),
        (Cnn((1, 3, 3)).then("Conv", np.ones((1, 2, 2, 2))), "2 channels, but its input has"),
        (Cnn((1, 3, 3)).then("Conv", np.ones((1, 1, 2, 2)), strides=[0, 1]), "its stride is"),
        (Cnn((1, 3, 3)).then("Conv", np.ones((1, 1, 2, 2)), pads=[1 << 20] * 4), "the limit is"),
        (Cnn((1, 3, 3)).quantise().pad((1, 1), (1, 1), 1e9).conv(2, 2).quantise().dense(), "steps"),
        (Cnn((1, 3, 3)).then("Pad", [0, 0, 1 << 30, 1 << 30] * 2), "the limit is"),
    ],
)
def test_refusals_of_the_ends_and_of_sizes(cnn, reason):
    with pytest.raises(InputError, match=reason):
        load_model(cnn.model())


@pytest.mark.parametrize(
    "op, attributes, reason",
    [
        ("MaxPool", {"kernel_shape": [2, 2], "dilations": [1, 2]}, "pads a dilated pool"),
        ("MaxPool", {"kernel_shape": [1, 1], "strides": [3, 1]}, "window of 1 with a stride of 3"),
        ("Conv", {"strides": [1, 5]}, "window of 1 with a stride of 5"),
        ("Conv", {"auto_pad": "SAME"}, "its auto_pad is 'SAME'"),
    ],
)
def test_automatic_padding_that_runtimes_read_differently_is_refused(op, attributes, reason):
    kernel = [np.ones((2, 6, 1, 1))] * (op == "Conv")
    cnn = features().then(op, *kernel, **{"auto_pad": "SAME_UPPER"} | attributes)
    with pytest.raises(InputError, match=f"{reason}.*`pads` in place of"):
        load_model(cnn.model())


def test_automatic_padding_may_leave_a_few_pixels_unread():
    require_same_scores(
        features().conv(6, 1, strides=[3, 3], auto_pad="SAME_UPPER").quantise().dense()
    )
