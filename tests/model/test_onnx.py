import numpy as np
import onnx
import pytest

from tests.model.graphs import Graph, two_layers
from xnorforge.base.errors import InputError
from xnorforge.model import golden
from xnorforge.model.importers import import_model, load_model

FLOAT = onnx.TensorProto.FLOAT
# Quarters land exactly on cuts and on rounding ties.
DATA = np.random.default_rng(1).integers(-12, 13, (400, 12)) / 4

SIGNS = {
    "where": Graph.binarise,
    "strict": lambda g, x: g.Where(g.Greater(x, 0.0), 1.0, -1.0),
    "inverted": lambda g, x: g.Where(g.Less(x, 0.0), 0.5, -0.5),
    "larq": lambda g, x: g.Sign(g.Add(g.Sign(x), 0.1)),
    "zero and one": lambda g, x: g.Cast(g.GreaterOrEqual(x, 0.0), to=FLOAT),
    "mended sign": lambda g, x: g.Where(g.Equal(s := g.Sign(x), 0.0), -1.0, s),
    "straight through": lambda g, x: g.Add(x, g.Sub(g.binarise(x), x)),
    "rounded sigmoid": lambda g, x: g.Round(g.Sigmoid(x)),
    "after relu": lambda g, x: g.binarise(g.Sub(g.Relu(x), 0.25)),
}
PRELUDES = {
    "per feature": lambda g, x: g.binarise(g.Mul(g.Sub(x, DATA[0]), g.rng.normal(size=12))),
    "ignored feature": lambda g, x: g.binarise(g.Mul(x, np.arange(12.0))),
    "transposed": lambda g, x: g.binarise(
        g.Flatten(g.Sub(g.Transpose(g.Reshape(x, [0, 3, 4]), perm=[0, 2, 1]), DATA[0, :3]))
    ),
    "shuffled": lambda g, x: g.Gather(g.binarise(x), g.rng.permutation(12), axis=1),
    "rounded": lambda g, x: g.Clip(g.Round(g.Mul(x, 2.0)), -4.0, 3.0),
    "floored per feature": lambda g, x: g.Clip(g.Floor(g.Mul(x, DATA[1] + 0.1)), 0.0, 5.0),
    "quantise and dequantise": lambda g, x: g.DequantizeLinear(
        g.QuantizeLinear(x, 0.5, np.int8(3)), 0.5, np.int8(3)
    ),
}


def assert_same_classes(graph, folder, data=DATA, **options):
    expected = graph.run(data)
    expected = expected.argmax(axis=1) if expected.dtype.kind == "f" else expected.ravel()
    assert len(set(expected)) > 1
    network = load_model(graph.save(folder), **options)
    np.testing.assert_array_equal(golden.predict(network, data), expected)
    return network


@pytest.mark.parametrize("name", SIGNS)
def test_every_idiom_for_a_sign(name, tmp_path):
    graph, _ = two_layers(SIGNS[name], SIGNS[name])
    assert_same_classes(graph, tmp_path)


@pytest.mark.parametrize("name", PRELUDES)
def test_preprocessing_in_the_graph(name, tmp_path):
    graph, _ = two_layers(PRELUDES[name])
    assert_same_classes(graph, tmp_path)


@pytest.mark.parametrize(
    "ending",
    [
        lambda g, x: g.Softmax(g.norm(x, 5)),
        lambda g, x: g.ArgMax(g.Add(g.Mul(x, g.rng.normal(size=5)), DATA[0, :5]), axis=1),
        lambda g, x: g.ArgMax(g.Softmax(x), axis=-1, select_last_index=1, keepdims=0),
        lambda g, x: g.TopK(x, [1], outputs=2),
    ],
)
def test_endings(ending, tmp_path):
    graph, sums = two_layers()
    ending(graph, sums)
    assert_same_classes(graph, tmp_path)


def test_gemm_with_scales_and_biases(tmp_path):
    graph = Graph([None, 12])
    weights = graph.signs(16, 12) * graph.rng.uniform(0.1, 2, (16, 1))
    x = graph.Gemm(graph.binarise("x"), weights, graph.rng.normal(size=16), transB=1, beta=2.0)
    graph.Gemm(graph.binarise(x), graph.signs(16, 5), graph.rng.normal(size=5), alpha=-0.5)
    assert_same_classes(graph, tmp_path)


@pytest.mark.parametrize("domain", ["onnx.brevitas", "finn.custom_op.general", "finn", ""])
def test_finn_and_qonnx_nodes_in_any_domain(domain, tmp_path):
    graph = Graph([1, 12], domain=domain)
    first, second, last = graph.signs(12, 16), graph.signs(16, 8), graph.signs(8, 5)
    limits = graph.rng.integers(4, 9, (16, 1)).astype(float)
    x = graph.XnorPopcountMatMul(graph.MultiThreshold("x", [[0.25]]), (first + 1) / 2)
    x = graph.MultiThreshold(x, limits, out_scale=2.0, out_bias=-1.0)
    x = graph.MatMul(x, graph.IntQuant(second / 3, 1.0, 0.0, 1.0, signed=1, narrow=0))
    graph.MatMul(graph.BipolarQuant(x, 0.5), last)
    matches = (np.where(DATA >= 0.25, 1, -1) @ first + 12) / 2
    scores = np.where(np.where(matches >= limits.T, 1, -1) @ second >= 0, 1, -1) @ last
    answers = golden.predict(load_model(graph.save(tmp_path)), DATA)
    np.testing.assert_array_equal(answers, scores.argmax(axis=1))


def test_uneven_input_thresholds_and_sixteen_bits(tmp_path):
    cuts = np.array([[-1, -0.75, 0, 2.0]])
    for first, levels in (
        (lambda g, x: g.MultiThreshold(x, cuts), (DATA[..., None] >= cuts).sum(axis=2)),
        (lambda g, x: g.Quant(x, 2.0**-14, 0.0, 16.0), (DATA * 2**14).clip(-32768, 32767) + 32768),
    ):
        network = load_model(two_layers(first)[0].save(tmp_path))
        np.testing.assert_array_equal(golden.encode(network, DATA), levels)


@pytest.mark.parametrize("low, high, bits", [(0, 1, 1), (0, 15, 4), (-8, 7, 4), (-9, 32767, 16)])
def test_integer_inputs_are_exact(low, high, bits, tmp_path):
    data = np.random.default_rng(0).integers(low, high + 1, (400, 12))
    graph, _ = two_layers(lambda g, x: g.Sub(x, (low + high) / 2))
    network = load_model(graph.save(tmp_path), data=data)
    np.testing.assert_array_equal(golden.predict(network, data), graph.run(data).argmax(axis=1))
    assert (network.encoder.bits, network.encoder.signed) == (bits, data.min() < 0)
    with pytest.raises(InputError, match=r"row 1, column 1 .* not one of the model's"):
        golden.predict(network, data + 0.5)


def test_a_graph_that_takes_bytes_needs_no_range_or_scale(tmp_path):
    def first(g, x):
        return g.Sub(g.Div(g.Cast(x, to=FLOAT), 256.0), 0.5)

    data = np.random.default_rng(0).integers(0, 256, (400, 12), np.uint8)
    assert_same_classes(two_layers(first, dtype=np.uint8)[0], tmp_path, data)


def test_float_inputs_are_quantised_and_the_agreement_is_measured(tmp_path):
    mean, spread = np.geomspace(1, 1e6, 12), np.geomspace(1e-2, 1e3, 12)
    data = np.random.default_rng(0).normal(mean, spread, (1000, 12))
    graph, _ = two_layers(lambda g, x: g.Div(g.Sub(x, mean), spread))
    path, expected = graph.save(tmp_path), graph.run(data).argmax(axis=1)
    with pytest.raises(InputError, match="--input-range"):
        load_model(path)
    agreeing = []
    for options in ({"input_bits": 3, "input_range": (0, 2e6)}, {}):
        imported = import_model(path, data=data, **options)
        agreement = imported.compare(data)
        assert agreement.agreeing == (golden.predict(imported.network, data) == expected).sum()
        assert agreement.quantised and agreement.fault is None
        agreeing.append(agreement.agreeing)
    assert agreeing[0] < 950 < 995 < agreeing[1]


def test_bits_yes_or_no_and_scores(tmp_path):
    graph, sums = two_layers()
    scores = graph.norm(sums, 5)
    network = load_model(graph.save(tmp_path), head="scores")
    np.testing.assert_allclose(golden.predict(network, DATA), graph.run(DATA), atol=1e-5)
    graph.Sigmoid(scores)
    with pytest.raises(InputError, match="--head class"):
        load_model(graph.save(tmp_path))
    network = load_model(graph.save(tmp_path), head="bits")
    np.testing.assert_array_equal(golden.predict(network, DATA), graph.run(DATA) > 0.5)
    signs = graph.binarise(scores)
    for _ in ("five bits", "yes or no"):
        network = load_model(graph.save(tmp_path))
        np.testing.assert_array_equal(golden.predict(network, DATA), graph.run(DATA) > 1e-9)
        graph.Add(graph.MatMul(signs, graph.signs(5, 1)), 1.0)


@pytest.mark.parametrize("zero", [1, -1])
@pytest.mark.parametrize("scale, sign", [(1.0, lambda g, x: g.Sign(x)), (0.1, Graph.binarise)])
def test_a_sum_of_zero_needs_a_decision(zero, scale, sign, tmp_path):
    graph = Graph([None, 12])
    first, last = graph.signs(12, 16), graph.signs(16, 5)
    graph.MatMul(sign(graph, graph.MatMul(SIGNS["larq"](graph, "x"), first * scale)), last)
    with pytest.raises(InputError, match=r"matmul\d+', neuron 0: .*--sign-of-zero"):
        load_model(graph.save(tmp_path))
    hidden = np.sign(np.where(DATA >= 0, 1, -1) @ first + zero / 2)
    answers = golden.predict(load_model(graph.save(tmp_path), sign_of_zero=zero), DATA)
    np.testing.assert_array_equal(answers, (hidden @ last).argmax(axis=1))


def test_a_sign_that_reaches_zero_only_at_its_largest_sum_is_refused(tmp_path):
    graph = Graph([None, 12])
    graph.Sign(graph.Sub(graph.MatMul(graph.binarise("x"), graph.signs(12, 3)), 12.0))
    with pytest.raises(InputError, match="returns 0 when the dot product is 12"):
        load_model(graph.save(tmp_path))


def test_a_sign_on_the_input_refuses_only_data_that_is_zero(tmp_path):
    graph, _ = two_layers(lambda g, x: g.Sign(x), lambda g, x: g.Sign(x))
    network = assert_same_classes(graph, tmp_path, DATA + 0.1)
    with pytest.raises(InputError, match=r"row \d+, column \d+ .*--sign-of-zero"):
        golden.predict(network, DATA)


def hidden(graph, x, sizes=1):
    return graph.binarise(graph.MatMul(x, graph.signs(16, 16) * sizes))


@pytest.mark.parametrize(
    "sign, reason",
    [
        (lambda g, x: g.Relu(x), "matmul2' has no sign activation"),
        (lambda g, x: g.Quant(x, 0.003, 0.0, 12.0), "matmul2' has no .* quantiser of up to 8 bits"),
        (lambda g, x: g.Tanh(g.Round(x)), "matmul2' has no .* evenly spaced"),
        (
            lambda g, x: g.Clip(g.MatMul(g.binarise(x), g.signs(16, 16)), -1.0, 1.0),
            "6' has no sign",
        ),
        (lambda g, x: g.binarise(g.Sub(g.Abs(x), 1.0)), "matmul2'.*more than once"),
        (lambda g, x: hidden(g, g.Mul(g.binarise(x), g.rng.random(16))), "inputs differ in scale"),
        (
            lambda g, x: hidden(g, g.binarise(x), g.rng.random((16, 16))),
            "6': the weights are floats",
        ),
        (lambda g, x: g.LayerNormalization(x, np.ones(16)), "layernormalization4'.*not supported"),
        (lambda g, x: g.Add(x, g.MatMul(g.binarise(x), g.signs(16, 16))), "skip connection"),
        (lambda g, x: g.Gather(g.binarise(x), [0] * 16, axis=1), "repeats values"),
        (lambda g, x: g.Add(x, g.ConstantOfShape([1 << 20, 1 << 20])), "the limit is"),
        (lambda g, x: g.Softmax(x), "may follow a Softmax"),
    ],
)
def test_refusals_name_the_layer_and_the_reason(sign, reason, tmp_path):
    with pytest.raises(InputError, match=reason):
        load_model(two_layers(sign=sign)[0].save(tmp_path))


def test_external_data_is_read_only_from_the_models_folder(tmp_path):
    graph, _ = two_layers()
    folder = tmp_path / "model"
    folder.mkdir()
    path = graph.save(folder, save_as_external_data=True, location="w.bin", size_threshold=64)
    answers = golden.predict(load_model(path), DATA)
    np.testing.assert_array_equal(answers, graph.run(DATA).argmax(axis=1))
    (folder / "w.bin").rename(tmp_path / "w.bin")
    with pytest.raises(InputError, match="missing"):
        load_model(path)
    (folder / "w.bin").symlink_to(tmp_path / "w.bin")
    with pytest.raises(InputError, match="outside its own folder"):
        load_model(path)
    path.write_bytes(path.read_bytes().replace(b"w.bin", b"../wb"))
    with pytest.raises(InputError, match="outside its own folder"):
        load_model(path)


@pytest.mark.parametrize("shape", [[12], [1, 12], [4, 12], [1, 1, 3, 4]])
def test_fixed_batches_and_vectors(shape, tmp_path):
    graph = Graph(shape)
    weights = graph.signs(12, 5)
    flat = graph.Reshape(graph.binarise("x"), [4, 12] if shape[0] == 4 else [12])
    graph.ArgMax(graph.MatMul(flat, weights), axis=-1)
    imported = import_model(graph.save(tmp_path))
    expected = (np.where(DATA >= 0, 1, -1) @ weights).argmax(axis=1)
    np.testing.assert_array_equal(golden.predict(imported.network, DATA), expected)
    assert imported.compare(DATA[:7]).agreeing == 7


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_float_types(dtype, tmp_path):
    graph, _ = two_layers(dtype=dtype)
    graph.constants = [
        onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(c).astype(dtype), c.name)
        for c in graph.constants
    ]
    assert_same_classes(graph, tmp_path)


@pytest.mark.parametrize("opset", [10, 13, 17, 21])
def test_quantise_and_dequantise_in_any_opset(opset):
    graph = Graph([None, 12])
    weights = graph.signs(12, 5).astype(np.int8)
    scales = [0.5, 1, 2, 4, 0.25] if opset >= 13 else 0.5
    axis = {"axis": -1} if opset >= 13 else {}
    rows = graph.DequantizeLinear(weights, scales, np.zeros_like(scales, np.int8), **axis)
    graph.MatMul(PRELUDES["quantise and dequantise"](graph, "x"), rows)
    answers = golden.predict(load_model(graph.model(opset)), DATA)
    np.testing.assert_array_equal(answers, graph.run(DATA).argmax(axis=1))


@pytest.mark.parametrize("batch", [None, 4])
@pytest.mark.parametrize(
    "first, data",
    [
        (Graph.binarise, DATA),
        (PRELUDES["rounded"], DATA),
        (lambda g, x: x, DATA * 4),
        (lambda g, x: g.Mul(x, np.geomspace(0.5, 2, 5)), DATA + 0.01),
    ],
    ids=["signs", "levels", "integers", "floats"],
)
def test_a_crop_of_the_input_or_of_a_layer(first, data, batch):
    graph = Graph([batch, 12])
    x = first(graph, graph.Slice("x", [10], [0], [1], [-2]))
    x = graph.binarise(graph.norm(graph.MatMul(x, graph.signs(5, 16)), 16))
    graph.MatMul(graph.Gather(x, [9, 2, 3, 15, 7, 8], axis=1), graph.signs(6, 5))
    data = data + 1e9 * (np.arange(12) % 2)
    answers = golden.predict(load_model(graph.model(), data=data, input_scale=1), data)
    assert len(set(answers)) > 1
    np.testing.assert_array_equal(answers, graph.run(data).argmax(axis=1))


def test_a_crop_of_the_batch_or_of_the_classes_is_refused():
    graph = Graph([4, 12])
    graph.MatMul(graph.binarise(graph.Slice("x", [1], [3], [0])), graph.signs(12, 5))
    with pytest.raises(InputError, match="each whole sample"):
        load_model(graph.model())
    graph, sums = two_layers()
    graph.Slice(sums, [0], [3], [1])
    with pytest.raises(InputError, match="dropped after the last layer"):
        load_model(graph.model())


def test_a_model_in_memory_is_read_and_left_as_it_was(tmp_path):
    graph, _ = two_layers(sign=lambda g, x: g.Sign(x))
    model = graph.model()
    answers = golden.predict(load_model(model, sign_of_zero=1), DATA)
    np.testing.assert_array_equal(answers, graph.run(DATA).argmax(axis=1))
    assert model == graph.model()
    path = graph.save(tmp_path, save_as_external_data=True, size_threshold=64)
    with pytest.raises(InputError, match="not loaded; give its path"):
        load_model(onnx.load(path, load_external_data=False))
    with pytest.raises(InputError, match="the dict: it is neither a path nor"):
        load_model({})


@pytest.mark.parametrize("options", [{}, {"input_range": (-4, 4)}])
def test_a_sign_that_the_exporter_did_not_see_gets_a_hint(options):
    graph = Graph([None, 12])
    x = graph.Clip(graph.MatMul("x", graph.signs(12, 16)), -1.0, 1.0)
    graph.MatMul(x, graph.signs(16, 5))
    with pytest.raises(InputError, match=r"`x.data = sign\(x.data\)` hides the sign"):
        load_model(graph.model(), **options)
