"""Ties between classes, neurons that rounding decides, and layers that never change."""

import numpy as np
import pytest

from tests.model.graphs import Graph, two_layers
from tests.model.quantised import quantised_graph
from xnorforge.base.errors import InputError
from xnorforge.model import golden
from xnorforge.model.importers import import_model, load_model
from xnorforge.tools.cli import make_parser
from xnorforge.tools.options.model import check_source

DATA = np.random.default_rng(0).choice([-1.0, 1.0], (2000, 64))
SCALES = {"one scale": 0.1, "a scale for each class": np.float32([0.1, 0.2, 0.17, 0.1, 0.23] * 2)}


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("low, high", [(-1.0, 1.0), (0.0, 0.3)])
def test_equal_scores_go_to_the_first_class(scale, low, high, tmp_path):
    graph = Graph([None, 64])
    weights = graph.signs(64, 10)
    graph.MatMul(graph.Where(graph.Greater("x", 0.0), high, low), weights * SCALES[scale])
    exact = np.where(DATA > 0, 1, np.sign(low)) @ weights * np.float32(SCALES[scale])
    by_rounding = (graph.run(DATA).argmax(axis=1) != exact.argmax(axis=1)).sum()
    assert by_rounding
    path = graph.save(tmp_path)
    np.testing.assert_array_equal(golden.predict(load_model(path), DATA), exact.argmax(axis=1))
    link = check_source(make_parser("verify").parse_args(["verify", str(path)]), DATA)
    assert link.passed and link.facts["source_agreeing"] == len(DATA)
    assert link.facts["source_class_ties"] == by_rounding


def tied_at(dot, scale, shift=0.0, batch_norm=False):
    """A model whose neuron 5 turns `shift` above one of its dot products, and the exact classes."""
    graph = Graph([None, 64])
    first, last = graph.signs(64, 8), graph.signs(8, 5)
    turns = np.where(np.arange(8) == 5, dot + shift, 0.5)
    x, mean = graph.MatMul(graph.binarise("x"), first * scale), turns * float(np.float32(scale))
    ones = np.ones(8)
    x = (
        graph.BatchNormalization(x, -ones, 0 * ones, mean, ones)
        if batch_norm
        else graph.Sub(mean, x)
    )
    graph.MatMul(graph.binarise(x), last)
    return graph.model(), (np.where(DATA @ first <= turns, 1, -1) @ last).argmax(axis=1)


# No sample of any check comes near a dot product of 60 or 64.
@pytest.mark.parametrize("dot", [-64, 6, 60, 64])
@pytest.mark.parametrize("scale, batch_norm", [(0.1, False), (0.1, True), (1, True)])
def test_a_neuron_that_rounding_decides_is_refused_until_exact_ties(dot, scale, batch_norm):
    model, expected = tied_at(dot, scale, batch_norm=batch_norm)
    for options in ({}, {"sign_of_zero": 1}):
        with pytest.raises(InputError, match=r"neuron 5: .*rounding error.*--exact-ties"):
            load_model(model, **options)
    np.testing.assert_array_equal(
        golden.predict(load_model(model, exact_ties=True), DATA), expected
    )


@pytest.mark.parametrize(
    "dot, scale, shift, batch_norm",
    [(6, 0.1, 1e-4, True), (6, 0.1, -1e-4, False), (6, 0.25, 0, False), (0, 1, 0, True)],
)
def test_a_turn_that_every_runtime_agrees_on_needs_no_flag(dot, scale, shift, batch_norm):
    model, expected = tied_at(dot, scale, shift, batch_norm)
    np.testing.assert_array_equal(golden.predict(load_model(model), DATA), expected)


def test_the_comparison_tells_a_tie_from_a_fault():
    model, _ = tied_at(0, 0.1)
    agreement = import_model(model, exact_ties=True).compare(DATA)
    assert agreement.agreeing < len(DATA) and agreement.fault is None
    assert "neuron 5" in agreement.tie
    assert import_model(model, sign_of_zero=1).compare(DATA).tie is None


def test_integer_inputs_are_refused_for_a_tie_by_design_but_not_by_chance():
    graph = Graph([1, 784])
    sums = graph.MatMul(graph.Quant("x", 0.03, 0.0, 8.0), graph.signs(784, 256) * 0.1)
    graph.BipolarQuant(graph.Add(sums, graph.rng.normal(size=256)), 1.0)
    assert load_model(graph.model()).widths == (784, 256)
    graph.BipolarQuant(graph.Add(sums, graph.rng.integers(1, 99, 256) * 0.003), 1.0)
    with pytest.raises(InputError, match="--exact-ties"):
        load_model(graph.model())


def halves(activation_scale):
    """Ternary weights of 0.1, so that with a scale of 0.2 every odd sum rounds from a half."""
    graph = Graph([None, 64])
    sums = graph.MatMul(graph.binarise("x"), graph.rng.integers(-1, 2, (64, 16)) * 0.1)
    graph.MatMul(graph.Quant(sums, activation_scale, 0.0, 4.0), graph.signs(16, 5))
    return graph.model()


def test_levels_that_turn_on_their_sums_are_refused_until_exact_ties():
    assert import_model(halves(0.2137)).compare(DATA).agreeing == len(DATA)
    with pytest.raises(InputError, match=r"rounding error.*--exact-ties"):
        load_model(halves(0.2))
    agreement = import_model(halves(0.2), exact_ties=True).compare(DATA)
    assert agreement.fault is None and agreement.tie


def test_ties_by_chance_are_accepted_and_measured_on_the_data(run, tmp_path):
    graph, _, _ = quantised_graph(0, [(64, 8, 8), (5, 4, 8)], DATA)
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(500, 64)))
    assert import_model(graph.model()).folded.body.ties > 0
    facts = run("predict", graph.save(tmp_path), "--data", tmp_path / "x.npy")
    assert facts["source_agreement"] > 0.99 and facts["source_mismatches"] == 0


def after_relu(graph, x):
    return graph.binarise(graph.Relu(x))


@pytest.mark.parametrize(
    "parts, last, place",
    [
        ({"sign": after_relu}, Graph.binarise, "'matmul2'"),
        ({"first": after_relu}, Graph.binarise, "the input's quantiser"),
        ({}, after_relu, "'matmul6'"),
        ({}, lambda g, x: g.Softmax(g.Mul(x, 0.0)), "'matmul6'"),
    ],
)
def test_a_constant_layer_is_refused(parts, last, place):
    graph, sums = two_layers(**parts)
    last(graph, sums)
    with pytest.raises(InputError, match=f"{place} is constant"):
        load_model(graph.model())
