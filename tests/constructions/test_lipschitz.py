import logging

import numpy as np
import pytest

from bench.designs import random_network
from tests.constructions.cases import SQUARE, grid, saddle
from xnorforge.base.errors import InputError
from xnorforge.model import golden
from xnorforge.model.constructions import approximate, approximation_widths


@pytest.mark.parametrize("seed", range(40))
def test_no_point_is_farther_from_its_cells_centre_than_the_bound(seed):
    """The outputs are the point itself, so their joint error is the worst that any function has."""
    random, dimensions = np.random.default_rng(seed), 1 + seed % 5
    low = random.uniform(-5, 5, dimensions)
    high = low + random.uniform(0.05, 2, dimensions)
    box = np.transpose([low, high]).tolist()
    coarseness = random.uniform(0.1 * dimensions, 3)
    tolerance = coarseness * np.linalg.norm(high - low) * dimensions / 12

    def position(*point):
        assert (low <= point).all() and (point <= high).all()
        return point

    built = approximate(position, box, 1, tolerance)
    points = np.vstack(
        [grid(box, 4), np.random.default_rng(0).uniform(low, high, (2000, len(box)))]
    )
    distance = np.linalg.norm(golden.predict(built.network, points) - points, axis=1).max()
    rounding_of_other_outputs = 2 * built.network.head.scales.max() * (len(box) ** 0.5 - 1)
    assert distance - rounding_of_other_outputs <= built.error_bound <= tolerance


def test_the_bound_is_nearly_reached():
    built, points = approximate(lambda x, y: x, SQUARE, 1, 0.2), grid(SQUARE, 301)
    error = abs(golden.predict(built.network, points)[:, 0] - points[:, 0]).max()
    assert 0.17 < error <= built.error_bound <= 0.2


def test_the_size_is_told_before_the_function_is_called(caplog):
    widths = approximation_widths(SQUARE, 8**0.5, 0.2)

    def told(x, y):
        assert f"{widths[1]} and {widths[2]} neurons" in caplog.text
        return saddle(x, y)

    logger = logging.getLogger("xnorforge")
    with caplog.at_level(logging.INFO, logger.name):
        assert approximate(told, SQUARE, 8**0.5, 0.2).network.widths == (*widths, 1)


@pytest.mark.parametrize(
    ("function", "box", "lipschitz", "tolerance", "message"),
    [
        (None, SQUARE, 1, 0.005, "too large.*synapses"),
        (None, SQUARE * 3, 1, 0.01, "too large.*neurons"),
        (None, SQUARE, 1, 1e-9, "too large.*16 bits"),
        (None, SQUARE * 20, 1, 1, "number of inputs"),
        (None, [(1, 1)], 1, 0.1, "low, high"),
        (None, SQUARE, 0, 0.1, "above 0"),
        (None, SQUARE, 1, np.nan, "above 0"),
        (lambda x: np.nan, [(0, 1)], 1, 0.1, "finite"),
        (saddle, SQUARE, 1, 0.1, "Lipschitz constant is more than 1"),
        (lambda x, y: x + y, SQUARE, 1.3, 0.1, "Lipschitz constant is more"),
        (lambda x, y: x - y, SQUARE, 1.3, 0.1, "Lipschitz constant is more"),
    ],
)
def test_what_cannot_be_promised_is_refused(function, box, lipschitz, tolerance, message):
    with pytest.raises(InputError, match=message):
        approximate(function, box, lipschitz, tolerance)


COMPASS = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])


@pytest.mark.parametrize("neurons", [1, 10, 1000])
def test_one_hidden_layer_misses_the_saddle_by_at_least_one(neurons):
    network = random_network((2, neurons, 1), "values", bits=6, signed=True, seed=neurons)
    answers = golden.predict(network, 10 * COMPASS)[:, 0]
    assert answers[0] + answers[1] == answers[2] + answers[3]
    assert abs(answers - saddle(*COMPASS.T)).max() >= 1


def test_even_the_best_output_weights_on_every_possible_neuron_stay_on_the_floor():
    signs, thresholds = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]), np.linspace(-2, 2, 41)
    fires = np.where((COMPASS @ signs.T)[:, :, None] > thresholds, 1, -1).reshape(4, -1)
    wanted = saddle(*COMPASS.T)
    best = fires @ np.linalg.lstsq(fires, wanted)[0]
    np.testing.assert_allclose(abs(best - wanted), 1)


def test_two_hidden_layers_pass_the_floor():
    network = approximate(saddle, SQUARE, 8**0.5, 0.2).network
    assert abs(golden.predict(network, COMPASS)[:, 0] - saddle(*COMPASS.T)).max() <= 0.2
