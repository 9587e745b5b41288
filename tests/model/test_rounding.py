"""Float inputs: one row never changes another's answer, and rounding changes few."""

import numpy as np
import pytest

from tests.model.graphs import Graph, two_layers
from xnorforge.base.errors import InputError
from xnorforge.model import golden
from xnorforge.model.importers import import_model, load_model
from xnorforge.model.importers.arrays import from_arrays
from xnorforge.model.importers.ranges import data_range
from xnorforge.tools.cli import main

GRAPH, _ = two_layers(lambda _, x: x)
DATA = np.random.default_rng(0).normal(size=(2000, 12))


def answers(data, **options):
    return golden.predict(load_model(GRAPH.model(), data=data, **options), data)


@pytest.mark.parametrize("outlier", [-99999, 1e30, 500, 40, -9])
def test_an_outlier_changes_no_other_answer(outlier):
    clean, outcomes = answers(DATA), set()
    for row in range(8):
        data = DATA.copy()
        data[row, row] = outlier
        try:
            found = answers(data)
        except InputError as error:
            assert f"row {row + 1}, column {row + 1} of the data: {outlier:g} lies far" in str(
                error
            )
            outcomes.add("refused")
        else:
            np.testing.assert_array_equal(np.delete(found, row), np.delete(clean, row))
            assert found[row] == GRAPH.run(data[row : row + 1]).argmax()
            outcomes.add("answered")
    assert "answered" in outcomes


def test_an_outlier_whose_answer_clipping_changes_is_named():
    data = DATA[:, :2].copy()
    data[7] = 1000, 2000
    with pytest.raises(InputError, match=r"row 8, column 1 .* 1000 lies far.*-range -3.\d+,2000"):
        from_arrays(
            [[[-1, 1]]], [100], None, data=np.concatenate([data, [[0, 0]]]), input_scale=100
        )


def test_one_row_never_leaves_less_than_the_narrowest_range():
    rng = np.random.default_rng(0)
    for count in (200, 299, 300, 1000):
        data = rng.standard_t(2, (count, 3))
        low, high = data_range(data).narrowest
        for row in (*data.argmin(axis=0), *data.argmax(axis=0), 0):
            rest = np.delete(data, row, axis=0)
            for extra in ([], [[0, 0, 0]], [data[row] / 2], [[0, 0, 0], data[row]]):
                usual = data_range(np.array([*rest, *extra])).usual
                assert (usual[0] <= low).all() and (usual[1] >= high).all()


def test_a_row_that_decides_the_step_stops_the_import_if_an_answer_depends_on_it():
    def load(data):
        return from_arrays([[[1]]], [0.3], None, data=data)

    ordinary = np.linspace(-1, 1, 1000)[:, None] * 0.5
    data = np.concatenate([ordinary, np.full((11, 1), 1.5)])
    step = load(data).encoder.step[0]
    assert load(data[:-1]).encoder.step[0] < step
    # Just beyond the turn, where only the coarser step rounds back across it.
    data[500] = 0.3 + 1e-9 if np.rint(0.3 / step) * step < 0.3 else 0.3 - 1e-9
    with pytest.raises(InputError, match=r"one row more or less .* row 501; fix the range"):
        load(data)


@pytest.mark.parametrize(
    "data, options",
    [
        (np.where(np.arange(2000)[:, None] % 20, DATA, -99999), {}),
        (np.concatenate([DATA[:50], DATA[:1] * 1e5]), {}),
        (DATA, {"input_bits": 6}),
        (DATA, {"input_range": (-1e4, 1e4)}),
        (DATA, {"input_range": (0, 1)}),
    ],
)
def test_rounding_may_change_only_one_answer_in_200(data, options):
    with pytest.raises(InputError, match=r"changes \d+ of \d+ answers .* more than 1 in 200"):
        load_model(GRAPH.model(), data=data, **options)


def test_a_user_who_chose_the_range_and_the_bits_accepts_the_loss():
    chosen = answers(DATA, input_range=(-4, 4), input_bits=6)
    assert (chosen != GRAPH.run(DATA).argmax(axis=1)).mean() > 1 / 200


def test_without_data_rounding_is_measured_across_the_range():
    assert load_model(GRAPH.model(), input_range=(-4, 4)).encoder.bits == 16
    # The second feature weighs so little that one step spans all of its range.
    graph = Graph([None, 2])
    graph.MatMul(graph.Mul("x", [1.0, 1e-6]), [[1.0, 1.0], [1.0, -1.0]])
    with pytest.raises(InputError, match="on random inputs"):
        load_model(graph.model(), input_range=(-4, 4))


def test_ties_between_classes_are_not_blamed_on_rounding():
    graph = Graph([None, 12])
    x = graph.binarise(graph.norm(graph.MatMul("x", graph.signs(12, 64)), 64))
    graph.MatMul(x, graph.signs(64, 10) * 0.1)
    agreement = import_model(graph.model(), data=DATA).compare(DATA)
    assert agreement.class_ties > len(DATA) / 200 > len(DATA) - agreement.agreeing


def test_scores_straight_from_rounded_inputs():
    layer = [[[1, -1]]], [0], None
    network = from_arrays(*layer, data=DATA[:, :2], head="scores")
    np.testing.assert_allclose(
        golden.predict(network, DATA[:, :2]), DATA[:, :2] @ [[1], [-1]], atol=1e-3
    )
    with pytest.raises(InputError, match="1 in 200"):
        from_arrays(*layer, data=DATA[:, :2], head="scores", input_range=(-1e4, 1e4))


@pytest.mark.parametrize("verb", ["predict", "verify", "convert", "info"])
def test_every_verb_stops(verb, tmp_path, capsys):
    np.save(tmp_path / "x.npy", DATA)
    out = ["--out", tmp_path / "out.npz"] * (verb in ("predict", "convert"))
    words = [verb, GRAPH.save(tmp_path), "--data", tmp_path / "x.npy", "--input-bits", 4, *out]
    words += ["--cycles", 100] * (verb == "verify")
    assert main(list(map(str, words))) == 2
    assert "1 in 200" in capsys.readouterr().err and not (tmp_path / "out.npz").exists()
