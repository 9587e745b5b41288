"""`from_arrays` on what checkpoints hold."""

import re
from pathlib import Path

import numpy as np
import pytest

from tests.model.test_exports import EXPORTS
from tests.model.test_folding import every_input, normalise
from xnorforge.base.errors import InputError
from xnorforge.model import golden
from xnorforge.model.importers import load_model
from xnorforge.model.importers.arrays import BatchNorm, Popcount, from_arrays

RNG = np.random.default_rng(0)
FIRST, LAST = RNG.choice([-1, 1], (9, 8)), RNG.choice([-1, 1], (4, 9))
NORM = BatchNorm(*RNG.normal(size=(3, 8)), RNG.uniform(1, 9, 8))


def test_the_recipe_in_the_docs_gives_pytorchs_classes():
    page = (Path(__file__).parents[2] / "docs/models.md").read_text()
    (recipe,) = [
        code for code in re.findall(r"```python\n(.*?)```", page, re.S) if "state[" in code
    ]
    state = np.load(EXPORTS / "state_dict.npz")
    exec(recipe, names := {"state": state})
    answers = golden.predict(names["network"], state["x"])
    np.testing.assert_array_equal(answers, state["scores"].argmax(axis=1))


@pytest.mark.parametrize("stored", [lambda w: w, lambda w: w > 0, lambda w: np.uint8(w > 0)])
def test_thresholds_on_the_popcount(stored):
    x, needed, offsets = every_input(8), np.arange(9), np.array([0, 1, 0.5, -1])
    hidden = np.where((x[:, None] == FIRST).sum(axis=2) >= needed, 1, -1)
    scores = (hidden[:, None] == LAST).sum(axis=2) - offsets
    layers = [stored(FIRST), stored(LAST)], [Popcount(needed), Popcount(offsets)]
    np.testing.assert_array_equal(golden.predict(from_arrays(*layers), x), scores.argmax(axis=1))
    np.testing.assert_allclose(golden.predict(from_arrays(*layers, head="scores"), x), scores)


def test_a_bias_comes_before_the_threshold():
    x, bias = every_input(8), np.arange(-4, 5)
    scores = np.where(x @ FIRST.T + bias > 1, 1, -1) @ LAST.T + [0, 2, -1, 0.5]
    network = from_arrays([FIRST, LAST], [1, None], biases=[bias, [0, 2, -1, 0.5]], head="scores")
    np.testing.assert_allclose(golden.predict(network, x), scores)


def test_levels_from_rows_of_thresholds_in_an_npz(tmp_path):
    first, thresholds = RNG.integers(-128, 128, (9, 8)), np.sort(RNG.integers(-200, 200, (9, 3)))
    x = RNG.integers(-1, 2, (500, 8))
    scores = (((x @ first.T)[..., None] > thresholds).sum(axis=2) - 2) @ LAST.T
    inputs = {"input_threshold": [[-0.5, 0.5]], "input_levels": [-1, 0, 1]}
    layers = {"weights0": np.int8(first), "thresholds0": thresholds, "weights1": LAST}
    np.savez(tmp_path / "m.npz", **inputs, **layers, levels0=[-2, -1, 0, 1])
    answers = golden.predict(load_model(tmp_path / "m.npz"), x)
    np.testing.assert_array_equal(answers, scores.argmax(axis=1))
    np.savez(tmp_path / "m.npz", **inputs, **layers)
    with pytest.raises(InputError, match="3 thresholds a neuron, and 2 levels; give its levels"):
        load_model(tmp_path / "m.npz")


@pytest.mark.parametrize("lowest, highest, step", [(-1, 1, 2), (0, 7, 1 / 7), (-3, 4, 4)])
def test_scores_round_to_the_nearest_level(lowest, highest, step):
    x, first = every_input(8), RNG.integers(-3, 4, (8, 8))
    for decision, scores in ((NORM, normalise(x @ first.T, NORM)), (1, x @ first.T - 1)):
        expected = np.rint(scores / step).clip(lowest, highest) * step
        levels = [np.arange(lowest, highest + 1) * step]
        network = from_arrays([first], [decision], levels=levels, head="scores")
        np.testing.assert_allclose(golden.predict(network, x), expected, atol=1e-12)


def test_two_levels_turn_where_a_sign_does():
    x = every_input(8)
    network = from_arrays([FIRST[:8]], [NORM], levels=[[0, 1]])
    np.testing.assert_array_equal(golden.predict(network, x), normalise(x @ FIRST[:8].T, NORM) >= 0)


def test_thresholds_in_the_shape_of_an_image():
    cuts, x = np.arange(8).reshape(2, 4), RNG.integers(0, 9, (50, 8))
    codes = golden.encode(from_arrays([FIRST], [0], cuts), x)
    np.testing.assert_array_equal(codes, x > cuts.ravel())


def test_weights_that_look_like_bits_get_a_warning(caplog):
    from_arrays([FIRST.clip(0), LAST], [0, 0])
    assert "layer 0 has weights of 0 and 1" in caplog.text


def test_a_batch_norm_on_inputs_that_stay_numbers():
    x = np.random.default_rng(1).normal(size=(100, 8)) * 3
    scores = np.where(normalise(x, NORM) @ FIRST.T > 0, 1, -1) @ LAST.T
    network = from_arrays([FIRST, LAST], [0, 0], None, input_norm=NORM, data=x)
    np.testing.assert_array_equal(golden.predict(network, x), scores.argmax(axis=1))


@pytest.mark.parametrize(
    "change, reason",
    [
        ({"biases": [0]}, "2 layers of weights have 1 of biases"),
        ({"biases": [[1, 2], 0]}, "layer 0 needs 9 biases"),
        ({"weights": [FIRST > 0, LAST]}, "turn bits into signs"),
        ({"weights": [FIRST * RNG.random((9, 8)), LAST]}, "give their signs"),
        ({"weights": [FIRST / 2, LAST], "thresholds": [Popcount(4), 0]}, "±1 or bits"),
        ({"thresholds": [Popcount(4), 0], "input_threshold": None}, "needs signs as inputs"),
        ({"levels": [[0, 1, 3], None]}, "rise in equal steps"),
        ({"levels": [range(300), None]}, "2 to 256 numbers"),
        ({"levels": [["low", "high"], None]}, "2 to 256 numbers"),
        ({"levels": [[0, 1, 2], None], "thresholds": [[[1, -1]], 0]}, "row 0 .* does not ascend"),
        ({"weights": [FIRST * [256, *[1] * 7], LAST]}, "too wide: .* up to 8 bits"),
        ({"levels": [[0, 1, 2], None], "thresholds": [0, Popcount(4)]}, "needs signs as inputs"),
        ({"weights": [[[1], [1, -1]], LAST]}, "not arrays of numbers"),
    ],
)
def test_arrays_that_do_not_fit(change, reason):
    with pytest.raises(InputError, match=reason):
        from_arrays(**{"weights": [FIRST, LAST], "thresholds": [0, 0]} | change)
