"""predict and convert, on the corpus too."""

import numpy as np
import pytest

from tests.model.fewbit import FILES, FLOAT_INPUTS, fewbit_case
from tests.model.graphs import two_layers
from xnorforge.model import example, golden
from xnorforge.model.importers import load_model
from xnorforge.tools.verbs.info import describe_layers

DATA = np.random.default_rng(0).normal(size=(50, 12))
UNIT = ("--input-scale", "1/255")


def test_names_scale_and_scores_travel_with_a_converted_model(run, tmp_path):
    graph, sums = two_layers()
    graph.norm(sums, 5)
    scores, names = graph.run(DATA * 2 - 0.5), np.array(["a", "b", "c", "d", "=e"])
    model, table = tmp_path / "m.npz", tmp_path / "t.csv"
    options = ("--input-scale", "2", "--input-offset", "-1/2", "--class-names", ",".join(names))
    run("convert", graph.save(tmp_path), *options, "-o", model)
    np.savetxt(table, np.column_stack([names[scores.argmax(axis=1)], DATA]), "%s", ";")
    predict = ("predict", model, "--data", table, "--label-column", "first")
    assert run(*predict, "--out", tmp_path / "p.csv")["correct"] == 50
    written = (tmp_path / "p.csv").read_text().split()
    assert written == [name.replace("=", "'=") for name in names[scores.argmax(axis=1)]]
    assert run(*predict, "--scores", "--out", tmp_path / "s.npy")["correct"] == 50
    np.testing.assert_allclose(np.load(tmp_path / "s.npy"), scores, atol=1e-5)
    assert "one of the inputs" in run(*predict, "--out", table, status=2)["error"]


def test_quantising_floats_reports_the_agreement(run, tmp_path):
    np.save(tmp_path / "x.npy", DATA)
    words = (two_layers(lambda _, x: x)[0].save(tmp_path), "--data", tmp_path / "x.npy")
    assert run("predict", *words)["source_agreeing"] == 50
    coarse = ("--input-range", "-4,4", "--input-bits", 2, "-o", tmp_path / "m.npz")
    assert run("convert", *words, *coarse)["source_agreeing"] < 50


@pytest.mark.parametrize(
    "model, options, correct",
    [
        ("tfc/TFC_1W1A.onnx", UNIT, 9296),
        ("sfc/sfc_1w1a.onnx", UNIT, 9777),
        ("lfc/lfc.npz", (), 9834),
        ("finn/tfc_w1a1_build_dataflow.onnx", (), 9296),
        ("finn/tfc_w1_a1_streamlined.onnx", (), 9296),
        ("larq/mnist_model.h5", ("--input-scale", "1/127.5", "--input-offset", "-1"), 8797),
    ],
)
def test_corpus_counts(model, options, correct, corpus, run, tmp_path):
    images, labels = sorted((corpus / "mnist").glob("t10k-*"))
    words = ("predict", corpus / model, "--data", images, "--labels", labels)
    assert run(*words, *options, "--out", tmp_path / "p.npy")["correct"] == correct
    if (expected := (corpus / model).with_name("expected_classes.npy")).exists():
        np.testing.assert_array_equal(np.load(tmp_path / "p.npy"), np.load(expected))
    if options:
        assert "--input-scale" in run(*words, status=2)["error"]


@pytest.mark.parametrize("name", FILES)
def test_corpus_models_of_a_few_bits(name, corpus, run, tmp_path):
    case = fewbit_case(corpus, name)
    np.save(tmp_path / "x.npy", case.data)
    words = ("predict", case.model, "--data", tmp_path / "x.npy", "--out", tmp_path / "p.npy")
    run(*words, *UNIT * bool(case.input_scale))
    answers = np.load(tmp_path / "p.npy").ravel()
    differs = np.flatnonzero(answers != case.expected)
    if name == "kws":
        # The last layer has one scale and no bias, so equal sums tie exactly. Adding them in
        # float32, qonnx's executor puts class 11 ahead of class 8 by 1e-7.
        network = load_model(case.model, head="scores")
        (sums,) = golden.evaluate(network, golden.encode(network, case.data[515]))
        assert differs.tolist() == [515] and (answers[515], case.expected[515]) == (8, 11)
        assert sums[8] == sums[11] == sums.max()
    else:
        assert len(differs) <= (0.002 * len(answers) if name in FLOAT_INPUTS else 0)


@pytest.mark.parametrize(
    "model, layers",
    [
        ("unsupported/TFC_2W2A.onnx", [(2, 2)] * 4),
        ("fewbit/kws_w3a3_mlperf/kws.onnx", [(3, 8), (3, 3), (3, 3), (3, 3)]),
        ("fewbit/unsw_w2a2/unsw.onnx", [(2, 1), (2, 8), (2, 2), (1, 2)]),
    ],
)
def test_corpus_models_of_a_few_bits_need_no_data(model, layers, corpus):
    described = describe_layers(load_model(corpus / model))
    assert [(layer["weight_bits"], layer["input_bits"]) for layer in described] == layers


def test_corpus_models_with_wider_inputs(corpus, run, tmp_path):
    table = ("--data", corpus / "qkeras/pendigits.csv", "--label-column", "last")
    facts = run("predict", corpus / "qkeras/pendigits_bnn1.h5", *table, "--input-scale", "1/100")
    assert round(facts["correct"] / facts["samples"], 3) == 0.863
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(2000, 16)))
    tagger = corpus / "hls4ml/KERAS_3layer_binary_smaller.json"
    assert run("predict", tagger, "--data", tmp_path / "x.npy")["source_agreement"] > 0.995


@pytest.mark.parametrize(
    "model, reason",
    [
        ("8x8x4_bnn_controller.h5", "'quant_dense' has no sign activation"),
        ("tfc_w1_a1_after_conv_to_hls.onnx", "already lowered to FINN's hardware nodes"),
    ],
)
@pytest.mark.parametrize("options", [(), ("--input-range", "0,1")])
def test_corpus_refusals(model, reason, options, corpus, run, tmp_path):
    words = ("convert", corpus / "unsupported" / model, *options, "-o", tmp_path / "m.npz")
    assert reason in run(*words, status=2)["error"]
    assert not any(tmp_path.iterdir())


def test_any_range_takes_data_that_is_refused(run, tmp_path):
    np.save(tmp_path / "x.npy", example.samples()[0][:5] / 255)
    data, model = ("--data", tmp_path / "x.npy"), tmp_path / "m.npz"
    assert "--any-range" in run("predict", example.MODEL, *data, status=2)["error"]
    assert run("predict", example.MODEL, *data, "--any-range")["samples"] == 5
    run("convert", example.MODEL, "--any-range", "-o", model)
    assert run("predict", model, *data)["samples"] == 5


def test_a_converted_model_keeps_the_names_of_its_data(run, tmp_path):
    graph, table, model = two_layers()[0], tmp_path / "t.csv", tmp_path / "m.npz"
    rows = np.vstack([list("abcdefghijkl"), DATA])
    np.savetxt(table, rows, "%s", ",")
    run("convert", graph.save(tmp_path), "--data", table, "-o", model)
    np.savetxt(table, rows[:, ::-1], "%s", ",")
    run("predict", model, "--data", table, "--out", tmp_path / "p.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "p.npy"), graph.run(DATA).argmax(axis=1))
