"""Folding weights and activations of several bits."""

import json

import h5py
import numpy as np
import onnx
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.model.graphs import Graph, two_layers
from tests.model.quantised import quantised_graph
from tests.model.test_folding import every_input
from xnorforge.base.errors import InputError
from xnorforge.model import golden
from xnorforge.model.importers import import_model, load_model
from xnorforge.model.importers.arrays import from_arrays
from xnorforge.model.levels import SIGNS, Levels, bit_width

RNG = np.random.default_rng(0)
DATA = np.float32(RNG.normal(size=(200, 12)))
BITS = st.integers(1, 8)


def assert_same_answers(graph, scores, sure, data):
    ordered, size = np.sort(scores, axis=1), abs(scores).max()
    clear = sure & (ordered[:, -1] - ordered[:, -2] > 1e-5 * size)
    imported = import_model(graph.model(), any_range=True)
    answers = golden.predict(imported.network, data)
    np.testing.assert_array_equal(answers[clear], scores.argmax(axis=1)[clear])
    ours = golden.predict(load_model(graph.model(), head="scores", any_range=True), data)
    np.testing.assert_allclose(ours[sure], scores[sure], atol=1e-5 * size)
    assert imported.folded.head_bits is None
    return imported.network, clear.mean()


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(3, 20), BITS, BITS), min_size=1, max_size=3), st.integers(0, 999)
)
def test_any_bits_in_each_layer_fold_exactly(layers, seed):
    graph, scores, sure = quantised_graph(seed, layers, DATA)
    assume(sure.mean() > 0.5 and np.ptp(scores, axis=0).any())
    network, _ = assert_same_answers(graph, scores, sure, DATA)
    for (_, *bits), weights, levels in zip(
        layers, network.matrices.values(), network.input_levels, strict=True
    ):
        # A zero point can take the weights off centre, which costs a bit.
        assert (
            levels.bits <= bits[1] and bit_width(weights) * levels.bits <= (bits[0] + 1) * bits[1]
        )


def test_sums_with_millions_of_values():
    data = np.float32(RNG.normal(size=(100, 300)))
    graph, scores, sure = quantised_graph(0, [(16, 8, 8), (5, 8, 8)], data)
    network, checked = assert_same_answers(graph, scores, sure, data)
    assert checked > 0.2 and abs(network.layers[0].weights).sum(axis=1).min() * 255 > 10**6


@pytest.mark.parametrize(
    "count, scale, bias", [(2, 1.0, -1.0), (15, -0.5, 3.0), (255, 1.0, -128.0)]
)
def test_finn_thresholds_that_repeat_or_lie_out_of_reach(count, scale, bias):
    graph = Graph([None, 12])
    first, last = graph.rng.integers(-4, 4, (12, 16)), graph.rng.integers(-4, 4, (16, 5))
    thresholds = np.sort(graph.rng.normal(0, 25, (16, count)).round())
    x = graph.MatMul(graph.MultiThreshold("x", [[-1.0, 0.0, 1.0]]), first * 1.0)
    graph.MatMul(graph.MultiThreshold(x, thresholds, out_scale=scale, out_bias=bias), last * 1.0)
    sums = (DATA[..., None] >= [-1, 0, 1]).sum(axis=2) @ first
    scores = (scale * (sums[..., None] >= thresholds).sum(axis=2) + bias) @ last
    answers = golden.predict(load_model(graph.model()), DATA)
    np.testing.assert_array_equal(answers, scores.argmax(axis=1))


@pytest.mark.parametrize("kind", ["INT4", "UINT4", "INT8", "UINT8"])
def test_quantise_and_dequantise_with_zero_points(kind):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, kind))
    graph, x = Graph([None, 12]), "x"
    zero, step = np.array(3, dtype), 2.0 ** (2 - int(kind[-1]))
    for shape in ((12, 16), (16, 5)):
        x = graph.DequantizeLinear(graph.QuantizeLinear(x, step, zero), step, zero)
        stored = graph.rng.integers(0, 8, shape).astype(dtype)
        scales, zeros = 2.0 ** graph.rng.integers(-4, -1, shape[1]), np.full(shape[1], zero)
        x = graph.MatMul(x, graph.DequantizeLinear(stored, scales, zeros))
    expected = onnx.reference.ReferenceEvaluator(graph.model(21)).run(None, {"x": DATA})[0]
    answers = golden.predict(load_model(graph.model(21)), DATA)
    np.testing.assert_array_equal(answers, expected.argmax(axis=1))


@pytest.mark.parametrize("bits", [4, 8])
def test_exact_sums_under_a_float_scale_and_bias_for_each_class(bits):
    graph, data = Graph([None, 64]), RNG.integers(0, 2**bits, (500, 64))
    x = graph.Quant("x", 1.0, 0.0, float(bits), signed=0)
    sums = graph.MatMul(x, weights := graph.rng.integers(-8, 8, (64, 10)) * 1.0)
    scales, biases = np.float32(graph.rng.uniform(1, 2, (2, 10)))
    graph.Add(graph.Mul(sums, scales), biases)
    answers = golden.predict(load_model(graph.model(), input_scale=1), data)
    np.testing.assert_array_equal(answers, (data @ weights * scales + biases).argmax(axis=1))


def test_an_integer_product_with_zero_points():
    graph = Graph([None, 12])
    stored = graph.rng.integers(0, 256, (12, 5)).astype(np.uint8)
    x = graph.QuantizeLinear("x", 0.25, np.uint8(9))
    graph.MatMulInteger(x, stored, np.uint8(9), np.uint8([120, 130, 128, 100, 140]))
    answers = golden.predict(load_model(graph.model()), DATA)
    np.testing.assert_array_equal(answers, graph.run(DATA).argmax(axis=1))


def test_an_integer_product_of_levels_that_lie_several_apart():
    graph = Graph([None, 12])
    x = graph.QuantizeLinear(
        graph.Mul(graph.Clip(graph.Round("x"), 0.0, 3.0), 7.0), 1.0, np.uint8(2)
    )
    sums = graph.MatMulInteger(x, np.int8(graph.rng.integers(-3, 4, (12, 16))))
    x = graph.Round(graph.Mul(graph.Cast(sums, to=onnx.TensorProto.FLOAT), 0.25))
    graph.MatMul(graph.Clip(x, -100.0, 100.0), graph.signs(16, 5))
    ours = golden.predict(load_model(graph.model(), head="scores"), DATA)
    np.testing.assert_allclose(ours, graph.run(DATA), atol=1e-4)


def test_quantised_scores_tie_and_saturate_as_in_the_source():
    graph, sums = two_layers()
    exact = graph.run(DATA).argmax(axis=1)
    graph.Clip(graph.Round(graph.Mul(sums, 0.3)), -1.0, 1.0)
    scores = graph.run(DATA)
    assert (scores.argmax(axis=1) != exact).any()
    np.testing.assert_array_equal(golden.predict(load_model(graph.model()), DATA), scores.argmax(1))
    ours = golden.predict(load_model(graph.model(), head="scores"), DATA)
    np.testing.assert_array_equal(ours, scores)


@pytest.mark.parametrize(
    "ending, cut",
    [
        (lambda g, x: g.DequantizeLinear(g.QuantizeLinear(g.Sigmoid(x), 1 / 255), 1 / 255), 0.5),
        (lambda g, x: g.HardSigmoid(x), 0.5),
        (lambda g, x: g.Relu(g.Mul(x, 0.01)), 0),
        (lambda g, x: g.Clip(g.Round(x), 0.0, 3.0), 0),
    ],
)
def test_a_probability_is_cut_at_a_half_and_a_score_at_zero(ending, cut):
    graph = Graph([None, 12])
    ending(graph, graph.Add(graph.MatMul(graph.binarise("x"), graph.signs(12, 1)), 0.3))
    answers = golden.predict(load_model(graph.model()), DATA)
    np.testing.assert_array_equal(answers, graph.run(DATA) > cut)


def requantised(gain):
    """Four levels, rounded again to 0, 83, 166 and 249, or to 0, 83, 167 and 250."""
    return lambda g, x: g.Round(g.Mul(g.Clip(g.Round(x), 0.0, 3.0), gain))


@pytest.mark.parametrize("where", [{"first": requantised(83.0)}, {"sign": requantised(83.3)}])
def test_a_quantiser_after_a_quantiser(where):
    graph, _ = two_layers(**where)
    answers = golden.predict(load_model(graph.model()), DATA)
    np.testing.assert_array_equal(answers, graph.run(DATA).argmax(axis=1))


@pytest.mark.parametrize("first", [requantised(83.3), lambda g, x: g.Clip(g.Round(x), -1.0, 0.1)])
def test_input_levels_that_are_nearly_even_or_nearly_two_are_refused(first):
    with pytest.raises(InputError, match="nor evenly quantised"):
        load_model(two_layers(first)[0].model())


def test_input_thresholds_that_differ_only_in_the_middle():
    cuts = np.float32([[-1, middle, 1] for middle in np.linspace(-0.3, 0.3, 12)])
    network = load_model(two_layers(lambda g, x: g.MultiThreshold(x, cuts))[0].model())
    np.testing.assert_array_equal(golden.encode(network, DATA), (DATA[..., None] >= cuts).sum(2))


def test_the_ternary_layers_of_hls4ml(tmp_path):
    kernels = np.float32(RNG.integers(-4, 5, (2, 12, 12)) / 4)
    act = {"class_name": "Activation", "config": {"name": "act", "activation": "ternary_tanh"}}
    layers = [act | {"config": act["config"] | {"batch_input_shape": [None, 12]}}]
    with h5py.File(tmp_path / "m.h5", "w") as file:
        file.attrs["layer_names"] = ["0", "1"]
        for name, kernel in zip("01", kernels, strict=True):
            file[f"{name}/kernel"], file[name].attrs["weight_names"] = kernel, ["kernel"]
            config = {"name": name, "units": 12, "use_bias": False, "H": 0.5}
            layers += [{"class_name": "TernaryDense", "config": config}, act]
    (tmp_path / "m.json").write_text(
        json.dumps({"class_name": "Sequential", "config": layers[:-1]})
    )

    def ternary(x):
        return 1.0 * (x > 0.5) - (x <= -0.5)

    x = data = (DATA * 2).round() / 2
    for kernel in kernels:
        x = ternary(x) @ (0.5 * ternary(kernel / 0.5))
    np.testing.assert_array_equal(
        golden.predict(load_model(tmp_path / "m.json"), data), x.argmax(1)
    )


def test_a_factor_common_to_a_row_is_divided_out():
    weights = np.array([[4, -8, 0, 4], [-30, 0, 30, 30], [0, 0, 0, 0]])
    network = from_arrays([weights * 0.1], [0.05], head="bits")
    assert network.layers[0].weights.tolist() == [[1, -2, 0, 1], [-1, 0, 1, 1], [0, 0, 0, 0]]


@pytest.mark.parametrize(
    "bias, levels",
    [
        ([1, 1], Levels(-1, 1, 4)),
        ([100, -81], Levels(0, 1, 4)),
        ([129, -130], SIGNS),
        ([129, 500], SIGNS),
    ],
)
def test_levels_that_no_sum_reaches_are_dropped(bias, levels):
    first, last, x = np.array([[1, 1, 1], [1, -1, 1]]), np.array([[1, 2], [-3, 1]]), every_input(3)
    eight_bits = {"biases": [bias, None], "levels": [range(-128, 128), None]}
    network = from_arrays([first, last], [None, None], head="scores", **eight_bits)
    assert network.layers[0].levels == levels
    scores = (x @ first.T + bias).clip(-128, 127) @ last.T
    np.testing.assert_allclose(golden.predict(network, x), scores)


def test_a_scale_that_the_next_weights_undo_costs_no_bit():
    graph, scales = Graph([None, 12]), np.arange(1.0, 17)
    x = graph.binarise(graph.norm(graph.MatMul(graph.binarise("x"), graph.signs(12, 16)), 16))
    graph.MatMul(graph.Mul(x, scales), graph.signs(16, 5) / scales[:, None])
    network = load_model(graph.model())
    assert network.layers[0].levels == SIGNS and bit_width(network.head.weights) == 1


@pytest.mark.parametrize(
    "rows, bits",
    [([[1, -1]], 1), ([[3, -1]], 2), ([[1, 0, -1]], 2), ([[-4, 3], [4, -3]], 3), ([[4, -4]], 4)],
)
def test_the_bits_of_weights(rows, bits):
    assert bit_width(np.array(rows)) == bits


@pytest.mark.parametrize("how", ["data", "flags", "annotation"])
def test_inputs_that_are_signs_already_take_one_bit(how):
    graph, data = two_layers(lambda _, x: x)[0], np.sign(DATA)
    model = graph.model()
    if how == "annotation":
        note = model.graph.quantization_annotation.add(tensor_name="x")
        note.quant_parameter_tensor_names.add(key="finn_datatype", value="BIPOLAR")
    options = {"data": {"data": data}, "flags": {"input_range": (-1, 1), "input_bits": 1}}
    network = load_model(model, **options.get(how, {}))
    assert network.encoder.bits == 1
    np.testing.assert_array_equal(golden.predict(network, data), graph.run(data).argmax(axis=1))
    with pytest.raises(InputError, match="not one of the model's"):
        golden.predict(network, data.clip(0))
