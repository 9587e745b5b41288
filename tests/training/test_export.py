"""The integer network is the trained one."""

import numpy as np
import pytest

from xnorforge.model.training.dense_run import DenseRun
from xnorforge.model.training.encoders import fit_encoder
from xnorforge.model.training.latent import EPSILON
from xnorforge.model.training.run import Lesson
from xnorforge.model.training.settings import Settings
from xnorforge.model.training.tasks import Classification, Regression

ROWS = np.arange(500)
DATA = np.random.default_rng(0).random((500, 7))
pytestmark = pytest.mark.parametrize("bits", [(1, 1), (2, 1), (1, 2), (2, 2), (4, 3)])


def random_run(task, bits, encoding="thermometer"):
    """Half the gammas are negative and some are 0. One neuron's latent weights are all 0."""
    rng = np.random.default_rng(0)
    lesson = Lesson.of(fit_encoder(DATA, False, encoding, 3), DATA, task, ROWS)
    run = DenseRun(
        lesson, Settings((20, 20), weight_bits=bits[0], activation_bits=bits[1]), 0, 1, rng
    )
    values = run.latent.values
    values.flat[:] = rng.normal(0, 0.7, values.flat.shape)
    values.gammas[0][:3], values.betas[0][:3] = 0, (-1, 0, 1)
    values.weights[1][:, 0] = 0
    return run


def outputs_in_training(run):
    """Each hidden layer's, in double precision."""
    latent, x = run.latent, run.lesson.codes
    values = latent.values
    for weights, gamma, beta in zip(values.weights, values.gammas, values.betas, strict=False):
        dots = x @ latent.weights(weights.astype(float))
        normalised = (dots - dots.mean(axis=0)) / np.sqrt(dots.var(axis=0) + EPSILON)
        yield (x := latent.activations(normalised * gamma + beta))


@pytest.mark.parametrize("encoding", ["thermometer", "integer"])
def test_thresholds_give_the_levels_of_batch_norm_and_rounding(bits, encoding):
    run = random_run(Classification(ROWS % 3), bits, encoding)
    x = run.lesson.codes.astype(int)
    x = 2 * x - 1 if encoding == "thermometer" else x
    for layer, trained in zip(run.fold()[0].layers, outputs_in_training(run), strict=True):
        passed = ((x @ layer.weights.T)[..., None] > layer.thresholds).sum(axis=-1)
        x = layer.levels.lowest + layer.levels.step * passed
        np.testing.assert_allclose(x / layer.levels.largest, trained)
        assert len(np.unique(x)) == 2 ** bits[1]


def test_the_classes_are_the_trained_ones(bits):
    run = random_run(Classification(ROWS % 3), bits)
    latent, (*_, x) = run.latent, outputs_in_training(run)
    scores = x @ latent.head_weights * latent.head_scale
    latent.values.offsets[:] = -scores.mean(axis=0)
    scores += latent.values.offsets
    # Whole offsets move a score by at most half of this.
    unit = latent.head_scale * latent.weights.unit * latent.activations.unit
    answers = run.lesson.answers(run.fold()[0], ROWS)
    assert (scores.max(axis=1) - scores[ROWS, answers] <= unit).all()
    assert len(set(answers)) == 3


def test_fixed_point_keeps_values_within_its_bound(bits):
    exact, rough = (random_run(Regression(DATA[:, :2], t), bits) for t in (1e-9, 0.02))
    (network, bound), lesson = rough.fold(), rough.lesson
    *_, x = outputs_in_training(exact)
    x -= x.mean(axis=0)
    ridge = x @ np.linalg.solve(x.T @ x + np.eye(20), x.T @ DATA[:, :2]) + DATA[:, :2].mean(axis=0)
    np.testing.assert_allclose(lesson.answers(exact.fold()[0], ROWS), ridge, atol=1e-6)
    assert abs(lesson.answers(network, ROWS) - ridge).max() <= bound <= 0.02
