"""`from_arrays` on what checkpoints hold."""

import re
from pathlib import Path

import numpy as np
import pytest

from tests.model.test_exports import EXPORTS
from tests.model.test_folding import every_input, normalise
from xnorforge.base.errors import InputError
from xnorforge.model import golden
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
        ({"weights": [[[1], [1, -1]], LAST]}, "not arrays of numbers"),
    ],
)
def test_arrays_that_do_not_fit(change, reason):
    with pytest.raises(InputError, match=reason):
        from_arrays(**{"weights": [FIRST, LAST], "thresholds": [0, 0]} | change)
