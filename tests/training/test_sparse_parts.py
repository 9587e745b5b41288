import numpy as np
import pytest

from xnorforge.model import golden
from xnorforge.model.training import Settings
from xnorforge.model.training.encoders import fit_encoder
from xnorforge.model.training.run import Lesson
from xnorforge.model.training.sparse.places import Plane, hilbert_curve
from xnorforge.model.training.sparse.run import SparseRun
from xnorforge.model.training.tasks import Classification, Regression

ROWS = np.arange(64)
DATA = np.random.default_rng(0).random((64, 7))
TASKS = pytest.mark.parametrize(
    "task", [Classification(ROWS % 3, 0), Regression(DATA[:, :3] ** 2, None)], ids=type
)


def new_run(task, data=DATA, hidden=(10, 9), images=False):
    encoder = fit_encoder(data, images, "thermometer", 2)
    lesson = Lesson.of(encoder, data, task, ROWS, images)
    return SparseRun(lesson, Settings(hidden, sparse=True), 0, 20, np.random.default_rng(0))


@TASKS
def test_every_slope_matches_finite_differences(task):
    run, rng = new_run(task), np.random.default_rng(0)
    parts = [(run.counts.offsets, run.counts.slopes)]
    for layer in run.layers:
        layer.entries[:] = rng.uniform(-1, 1, layer.entries.shape)
        layer.wiring.shares[..., :2] = 0.7, 0
        parts += [(layer.entries, layer.slopes), (layer.wiring.shares, layer.wiring.slopes)]
    for values, slopes in parts:
        run.differentiate(run.lesson.codes, ROWS)
        direction = np.sign(slopes) * rng.random(slopes.shape) * 1e-3
        expected = np.vdot(direction, slopes)
        values += direction
        above = run.differentiate(run.lesson.codes, ROWS)
        values -= 2 * direction
        below = run.differentiate(run.lesson.codes, ROWS)
        assert (above - below) / 2 == pytest.approx(expected, rel=0.01)


@TASKS
def test_the_last_steps_train_the_very_network_that_is_built(task):
    run = new_run(task)
    run.advance(run.steps)
    (network, _), codes = run.fold(), run.lesson.codes
    assert run.differentiate(codes, ROWS) == pytest.approx(run.fault(network), rel=1e-5)
    assert np.array_equal(run.values[-1].T, 2.0 * golden.Evaluator(network).layers(codes) - 1)


def test_the_curve_visits_every_point_in_single_steps():
    points = (hilbert_curve() * 256).astype(int)
    assert len(np.unique(points, axis=0)) == 256**2
    assert (abs(np.diff(points, axis=0)).sum(axis=1) == 1).all()


@pytest.mark.parametrize("shape", [(24, 20), (3, 16, 16), (500,)])
def test_wires_are_short_and_each_class_covers_the_plane(shape):
    data = np.random.default_rng(0).integers(0, 256, (64, *shape), np.uint8)
    hidden, images = (2400, 1600), len(shape) > 1
    run = new_run(Classification(ROWS % 2), data, hidden, images)
    run.advance(17)
    plane = Plane.of(run.lesson.codes, shape, images)
    places = plane.code_places, plane.neuron_places(2400), plane.neuron_places(1600, 2)
    for table, sources, readers in zip(run.fold()[0].layers, places, places[1:], strict=False):
        lengths = np.linalg.norm(sources[table.inputs] - readers[:, None], axis=2)
        # Wires between random places would be 0.52 long on average.
        assert lengths.mean() < 0.15 and lengths.max() < 0.4
    for group in np.split(places[-1], 2):
        assert np.linalg.norm(np.diff(group, axis=0), axis=1).max() < 0.1
        assert np.ptp(group, axis=0).min() > 0.9


def test_the_codes_of_a_picture_lie_at_their_pixels_and_neurons_shun_blank_margins():
    pictures = np.zeros((64, 3, 8, 10, 2), np.uint8)
    pictures[::2, :, 2:4, 5] = 1
    plane = Plane.of(pictures.reshape(64, -1), (3, 8, 10), True)
    assert len(plane.codes) == 12
    for places in (plane.code_places, plane.neuron_places(50)):
        assert np.unique((places * (8, 10)).astype(int), axis=0).tolist() == [[2, 5], [3, 5]]
