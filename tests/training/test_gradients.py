from functools import partial

import numpy as np
import pytest

from xnorforge.model.training.adam import Adam
from xnorforge.model.training.latent import LatentNetwork
from xnorforge.model.training.quantisers import Quantiser
from xnorforge.model.training.tasks import Classification, Regression

ROWS = np.arange(12)
TASKS = [Classification(ROWS % 3), Regression(np.sin(np.outer(ROWS, [1, 2])), None)]


def problem(task, weights, activations):
    rng, widths = np.random.default_rng(0), (5, 7, 4, task.outputs)
    latent = LatentNetwork(widths, task.quantised_head, weights, activations, rng, np.float64)
    latent.values.flat[:] = rng.uniform(-0.9, 0.9, latent.values.flat.shape)
    return latent, rng.normal(size=(len(ROWS), 5)), partial(task.loss, rows=ROWS)


def smooth_problem(task):
    """The network with a clip for each quantiser, where the backward pass should be exact."""
    latent, x, loss = problem(task, Quantiser.of_weights(1), None)
    latent.weights = latent.activations = partial(np.clip, a_min=-1, a_max=1)
    return latent, x, loss


class Frozen:
    """A clip, plus the quantiser's rounding errors of the first pass, which stay as they were."""

    def __init__(self, quantiser):
        self.quantiser, self.errors = quantiser, {}

    def __call__(self, x):
        clipped = x.clip(-1, 1)
        return clipped + self.errors.setdefault(x.shape, self.quantiser(x) - clipped)


def gradient_error(latent, x, loss, step=1e-6):
    latent.differentiate(x, loss)
    analytic, values = latent.gradients.flat.copy(), latent.values.flat
    assert np.count_nonzero(analytic) > 0.95 * len(analytic)
    numeric = np.empty_like(analytic)
    for index, value in enumerate(values.copy()):
        ends = []
        for values[index] in (value + step, value - step, value):
            ends.append(latent.differentiate(x, loss))
        numeric[index] = (ends[0] - ends[1]) / (2 * step)
    return abs(analytic - numeric).max()


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.metric)
def test_every_gradient_equals_a_finite_difference(task):
    assert gradient_error(*smooth_problem(task)) < 1e-7


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.metric)
@pytest.mark.parametrize(("weight_bits", "activation_bits"), [(2, 1), (1, 2), (2, 2), (4, 3)])
def test_gradients_pass_straight_through_the_rounding(task, weight_bits, activation_bits):
    quantisers = Quantiser.of_weights(weight_bits), Quantiser.of_activations(activation_bits)
    latent, x, loss = problem(task, *quantisers)
    latent.differentiate(x, loss)
    used = latent.gradients.flat.copy()
    latent.weights, latent.activations = map(Frozen, quantisers)
    assert gradient_error(latent, x, loss) < 1e-7
    np.testing.assert_allclose(used, latent.gradients.flat, atol=1e-12)


def test_the_check_catches_a_wrong_slope():
    latent, x, loss = smooth_problem(TASKS[0])
    latent.activations = partial(np.clip, a_min=-1.2, a_max=1.2)
    assert gradient_error(latent, x, loss) > 1e-3


@pytest.mark.parametrize(
    ("quantiser", "values", "levels"),
    [
        (Quantiser.of_weights(1), [-1e-30, -0.0, 0.0, 2], [-1, 1, 1, 1]),
        (Quantiser.of_weights(2), [-2, -0.34, -0.33, 0.33, 0.34], [-1, -1, 0, 0, 1]),
        (Quantiser.of_activations(2), [-0.51, -0.5, -1e-30, 0, 0.5, 9], [-3, -1, -1, 1, 3, 3]),
    ],
)
def test_levels_share_the_range_equally_and_a_tie_goes_up(quantiser, values, levels):
    assert quantiser.integers(np.array(values)).tolist() == levels
    np.testing.assert_allclose(quantiser(np.array(values)), np.divide(levels, max(levels)))


def test_adam_follows_the_published_update():
    rng = np.random.default_rng(0)
    values, gradients, expected, mean, square = np.zeros((5, 4))
    adam = Adam(values, gradients)
    for step in range(1, 100):
        gradients[:] = rng.normal(size=4)
        adam.step(0.01)
        mean = 0.9 * mean + 0.1 * gradients
        square = 0.999 * square + 0.001 * gradients**2
        expected -= 0.01 * mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.999**step))
    np.testing.assert_allclose(values, expected, atol=1e-5)
