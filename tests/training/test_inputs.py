import itertools

import numpy as np
import pytest

from xnorforge.model.network import CutEncoder, IntegerEncoder
from xnorforge.model.training.batches import Shifter, default_shift
from xnorforge.model.training.encoders import fit_encoder


def uniform(*shape):
    return np.random.default_rng(0).random(shape)


@pytest.mark.parametrize(
    ("data", "images", "kind", "width"),
    [
        (uniform(50, 16), False, CutEncoder, 256),
        (uniform(50, 1), False, CutEncoder, 64),
        (uniform(50, 9) > 0.5, False, CutEncoder, 9),
        (uniform(50, 100), False, IntegerEncoder, 100),
        (uniform(50, 10, 10), True, CutEncoder, 100),
    ],
)
def test_the_encoding_follows_the_data(data, images, kind, width):
    encoder = fit_encoder(data, images, None, None)
    assert (type(encoder), encoder.width) == (kind, width)


def test_thermometer_cuts_lie_between_values_even_when_one_value_is_common():
    data = np.array([0] * 90 + [1, 2, 3])[:, None]
    assert fit_encoder(data, False, "thermometer", 3).cuts.tolist() == [[0.5, 1.5, 2.5]]


def test_an_outlier_does_not_take_the_integer_range():
    data = np.append(uniform(5000), 1e9)[:, None]
    assert fit_encoder(data, False, "integer", 4).step == pytest.approx(1 / 15, rel=0.01)


@pytest.mark.parametrize(("shape", "axes"), [((6, 5), (0, 1)), ((2, 6, 5), (1, 2))])
def test_shifts_move_height_and_width_only(shape, axes):
    image = np.zeros((*shape, 3), np.uint8)
    image[..., 2, 2, :] = [1, 2, 3]
    shifter = Shifter(image.reshape(1, -1), shape, shift=1, share=1)
    seen = {row.tobytes() for row in shifter(np.zeros(200, int), np.random.default_rng(0))}
    moves = itertools.product((-1, 0, 1), repeat=2)
    assert seen == {np.roll(image, move, axes).tobytes() for move in moves}


def test_only_large_byte_images_are_shifted_unasked():
    shapes = [(28, 28), (32, 32, 3), (8, 8), (784,), (784, 1)]
    assert [default_shift(np.zeros((2, *shape), np.uint8)) for shape in shapes] == [1, 1, 0, 0, 0]
    assert default_shift(np.zeros((2, 28, 28))) == 0
