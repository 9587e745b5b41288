"""A last layer in fixed point."""

import numpy as np
import pytest

from tests.model.graphs import Graph
from xnorforge.base.errors import InputError
from xnorforge.model import golden
from xnorforge.model.importers import import_model, load_model
from xnorforge.model.levels import bit_width

DATA, UNSEEN = np.random.default_rng(0).normal(size=(2, 1500, 12))


def float_head(outputs=5, batch_norm=True):
    graph = Graph([None, 12])
    x = graph.norm(graph.MatMul(graph.binarise("x"), graph.signs(12, 16)), 16)
    x = graph.MatMul(graph.Clip(graph.Round(x), 0.0, 3.0), graph.rng.normal(size=(16, outputs)))
    if batch_norm:
        graph.norm(x, outputs)
    return graph


@pytest.mark.parametrize("outputs, head", [(5, None), (5, "bits"), (1, None)])
def test_the_fewest_bits_that_change_no_answer(outputs, head):
    graph = float_head(outputs, batch_norm=outputs > 1)
    scores = graph.run(DATA)
    expected = scores > 0 if head or outputs == 1 else scores.argmax(axis=1)
    imported = import_model(graph.model(), data=DATA, head=head)
    bits = imported.folded.head_bits
    np.testing.assert_array_equal(golden.predict(imported.network, DATA), expected)
    assert bit_width(imported.network.scaled_matrices.popitem()[1]) <= bits < 16
    coarser = import_model(graph.model(), head=head, head_bits=bits - 1)
    same = golden.predict(coarser.network, DATA) == expected
    agreement = coarser.compare(DATA)
    assert agreement.agreeing == same.reshape(len(DATA), -1).all(axis=1).sum() < len(DATA)
    assert (agreement.fault, agreement.tie) == (None, None)


@pytest.mark.parametrize("data", [None, DATA[:3]])
def test_with_little_data_or_none_probes_choose_the_bits(data, caplog):
    graph = float_head()
    answers = golden.predict(load_model(graph.model(), data=data), UNSEEN)
    assert (answers == graph.run(UNSEEN).argmax(axis=1)).mean() > 0.998
    assert ("no data was given" in caplog.text) == (data is None)


def test_scores_agree_to_a_thousandth():
    graph = float_head()
    ours, theirs = (
        golden.predict(load_model(graph.model(), data=DATA, head="scores"), DATA),
        graph.run(DATA),
    )
    assert 0 < abs(ours - theirs).max() <= 1e-3 * np.median(abs(theirs).max(axis=1))


def test_a_large_bias_does_not_coarsen_the_scores():
    graph = float_head(1, batch_norm=False)
    graph.Add(graph.nodes[-1].output[0], 2000.0)
    ours = golden.predict(load_model(graph.model(), data=DATA, head="scores"), DATA)
    assert abs(ours - graph.run(DATA)).max() < 0.005 * graph.run(DATA).std()
    coarse = import_model(graph.model(), head="scores", head_bits=5)
    assert coarse.compare(DATA).agreeing < len(DATA) / 2


@pytest.mark.parametrize("last_wins", [0, 1])
def test_classes_that_are_masked_or_copies(last_wins):
    graph = Graph([None, 12])
    weights = graph.rng.normal(size=(12, 4))[:, [0, 1, 2, 3, 1]]
    scores = graph.Add(graph.MatMul(graph.binarise("x"), weights), [0, 0, -1e9, 0, 0])
    graph.ArgMax(scores, axis=1, keepdims=0, select_last_index=last_wins)
    answers = golden.predict(load_model(graph.model(), data=DATA), DATA)
    np.testing.assert_array_equal(answers, graph.run(DATA))


def test_long_class_scales_can_be_rounded_away_but_short_weights_stay_exact():
    graph = Graph([None, 12])
    sums = graph.MatMul(graph.binarise("x"), graph.rng.integers(-127, 128, (12, 5)) / 128)
    assert import_model(graph.model(), head_bits=8).folded.head_bits is None
    graph.norm(sums, 5)
    assert bit_width(load_model(graph.model()).scaled_matrices.popitem()[1]) > 12
    assert bit_width(load_model(graph.model(), head_bits=8).scaled_matrices.popitem()[1]) == 8
    with pytest.raises(InputError, match="give 2 to 24"):
        load_model(graph.model(), head_bits=1)


def test_every_verb_reports_the_agreement(run, tmp_path):
    np.save(tmp_path / "x.npy", DATA)
    model, data = float_head().save(tmp_path), ("--data", tmp_path / "x.npy")
    facts = run("predict", model, *data)
    assert facts["source_agreeing"] == len(DATA) and facts["head_bits"] > 4
    facts = run("convert", model, *data, "--head-bits", 4, "-o", tmp_path / "m.npz")
    assert facts["source_agreeing"] < len(DATA) and facts["head_bits"] == 4
    facts = run("convert", model, "-o", tmp_path / "m.npz")
    assert facts["source_samples"] == 512 and facts["head_bits"] > 4
    facts = run("info", model, "--head-bits", 4, "--board", "icebreaker")
    assert facts["source_samples"] == 512 and facts["head_bits"] == 4
    assert [(each["weight_bits"], each["input_bits"]) for each in facts["layers"]] == [
        (1, 1),
        (4, 2),
    ]
    assert (
        "fixed in a native"
        in run("predict", tmp_path / "m.npz", *data, "--head-bits", 4, status=2)["error"]
    )
