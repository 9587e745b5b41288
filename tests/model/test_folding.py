from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.model.graphs import two_layers
from xnorforge.base.errors import InputError
from xnorforge.model import folding, golden
from xnorforge.model.importers import import_model, load_model
from xnorforge.model.importers.arrays import BatchNorm, from_arrays
from xnorforge.model.network import CutEncoder, Layer


def every_input(width):
    return np.array(list(product([-1, 1], repeat=width)))


def normalise(sums, norm):
    return norm.gamma * (sums - norm.mean) / np.sqrt(norm.variance + norm.epsilon) + norm.beta


@settings(max_examples=60)
@given(st.lists(st.integers(1, 9), min_size=2, max_size=4), st.integers(0, 999), st.booleans())
def test_batch_norms_fold_exactly_on_every_input(widths, seed, coarse):
    rng = np.random.default_rng(seed)
    weights, norms, hidden_is_constant = [], [], False
    x = data = every_input(widths[0])
    for width in widths[1:]:
        hidden_is_constant |= not np.ptp(x, axis=0).any()
        parameters = rng.normal(size=(3, width))
        # Whole numbers make ties, zero gammas and neurons that never change.
        norms.append(BatchNorm(*(parameters.round() if coarse else parameters), np.ones(width), 0))
        weights.append(rng.choice([-1, 1], (width, x.shape[1])))
        scores = normalise(x @ weights[-1].T, norms[-1])
        x = np.where(scores >= 0, 1, -1)
    for head, expected in (("class", scores.argmax(axis=1)), ("bits", x > 0), ("scores", scores)):
        try:
            network = from_arrays(weights, norms, head=head)
        except InputError as error:
            outputs = x if head == "bits" else scores
            assert "is constant" in str(error)
            assert hidden_is_constant or not np.ptp(outputs, axis=0).any()
        else:
            np.testing.assert_allclose(golden.predict(network, data), expected, atol=1e-9)
            assert head != "class" or (network.head.scales >= 0).all()


@pytest.mark.parametrize(
    "gamma, beta, scales",
    [
        ([0.3, 0.3, 0.3], [0.0, 0.7, -1.3], [1, 1, 1]),
        ([-0.3, 0.3, 0.3001], [0.1, 0.2, 0.3], [1, 1, 1]),
        ([0.25, 0.75, 1.25], [0, 0, 0], [1, 3, 5]),
    ],
)
def test_class_scales_are_as_short_as_they_can_be(gamma, beta, scales):
    weights = np.random.default_rng(0).choice([-1, 1], (3, 64))
    network = from_arrays([weights], [BatchNorm(gamma, beta, 0, 1, 0)])
    assert network.head.scales.tolist() == scales


@pytest.mark.parametrize("width, bits, classes", [(300, None, 100), (16, 4, 5), (40, 16, 5)])
@pytest.mark.parametrize("same_scale", [False, True])
def test_large_heads_keep_the_order_of_their_scores(width, bits, classes, same_scale):
    rng = np.random.default_rng(0)
    weights = rng.choice([-1, 1], (classes, width))
    gamma = 1 if same_scale else rng.uniform(0.5, 2, classes)
    norm = BatchNorm(gamma, rng.normal(size=classes), 0, 1)
    data = rng.integers(-2, 2, (3000, width)) if bits else rng.choice([-1, 1], (3000, width))
    span = {"input_bits": bits, "input_range": (-(2**bits) / 2, 2**bits / 2 - 1)} if bits else {}
    network = from_arrays([weights], [norm], None if bits else 0, **span)
    expected = normalise(data @ weights.T, norm).argmax(axis=1)
    np.testing.assert_array_equal(golden.predict(network, data), expected)
    assert not same_scale or network.head.scales.max() <= 2 * classes


def test_scores_that_no_integers_can_order_are_refused(tmp_path):
    graph, sums = two_layers()
    graph.Clip(sums, -2.0, 2.0)
    with pytest.raises(InputError, match="no integer scales order its scores"):
        load_model(graph.save(tmp_path))


def test_an_npz_of_plain_arrays(tmp_path):
    rng = np.random.default_rng(0)
    first, last = rng.choice([-1, 1], (7, 8)), rng.choice([-1, 1], (3, 7))
    arrays = {"weights0": first, "thresholds0": np.arange(-3, 4), "weights1": last}
    np.savez(tmp_path / "m.npz", **arrays, thresholds1=[0, 2, 0.5], input_threshold=100)
    x = every_input(8)
    scores = np.where(x @ first.T > np.arange(-3, 4), 1, -1) @ last.T - [0, 2, 0.5]
    answers = golden.predict(load_model(tmp_path / "m.npz"), (100 + (x > 0)).astype(np.uint8))
    np.testing.assert_array_equal(answers, scores.argmax(axis=1))
    np.savez(tmp_path / "m.npz", **arrays, bias0=np.ones(7))
    with pytest.raises(InputError, match="bias0"):
        load_model(tmp_path / "m.npz")


def raise_threshold(layer, neuron):
    return Layer(layer.weights, layer.thresholds + 2 * (np.c_[: len(layer.weights)] == neuron))


def test_the_comparison_names_each_planted_fault(tmp_path):
    imported = import_model(two_layers()[0].save(tmp_path))
    network, head = imported.network, imported.network.head
    data = np.random.default_rng(0).normal(size=(500, 12))
    assert imported.compare(data).agreeing == 500
    cuts = network.encoder.cuts + (np.arange(12) == 7)[:, None]
    for change, place in (
        ({"encoder": CutEncoder(cuts)}, "the encoder, input 7"),
        ({"layers": (raise_threshold(network.layers[0], 5),)}, "'matmul2', neuron 5"),
        ({"head": replace(head, offsets=head.offsets + np.eye(5, dtype=int)[3] * 2)}, "neuron 3"),
    ):
        agreement = replace(imported, network=replace(network, **change)).compare(data)
        assert agreement.mismatches > 0 and place in agreement.fault


def test_importing_catches_a_fault_in_folding(tmp_path, monkeypatch):
    sound = folding.fold_layer

    def faulty(*arguments):
        layer, *rest = sound(*arguments)
        return raise_threshold(layer, 5), *rest

    monkeypatch.setattr(folding, "fold_layer", faulty)
    with pytest.raises(InputError, match="'matmul2', neuron 5, differs from the source"):
        load_model(two_layers()[0].save(tmp_path))
