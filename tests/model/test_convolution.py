"""Networks with convolutions and pools, against plain loops."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from bench.designs import random_codes
from bench.images import Conv, image_network, odd_network, square
from xnorforge.model import arithmetic, blocks, golden
from xnorforge.model.network import CutEncoder, IntegerEncoder, Levels, ValueHead
from xnorforge.model.windows import Image, Pool


def slide(window, maps, outside):
    """Yield each output row as a list of pixels, and each of those as the pixels that it reads."""

    def reads(axis, size):
        span = (axis.kernel - 1) * axis.dilation
        starts = range(-axis.before, size + axis.after - span, axis.stride)
        return [range(start, start + span + 1, axis.dilation) for start in starts]

    def pixel(y, x):
        return maps[y][x] if 0 <= y < len(maps) and 0 <= x < len(maps[0]) else outside

    for ys in reads(window.rows, len(maps)):
        yield [
            [pixel(y, x) for y, x in itertools.product(ys, xs)]
            for xs in reads(window.columns, len(maps[0]))
        ]


def plain_values(network, codes):
    def neurons(layer, inputs):
        passed = (layer.weights.astype(int) @ inputs)[:, None] > layer.thresholds
        return layer.levels.lowest + layer.levels.step * passed.sum(axis=1)

    def pooled(pool, pixels):
        read = np.array([pixel for pixel in pixels if pixel is not None])
        if pool.kind == "sum":
            return read.sum(axis=0)
        return np.where(False if pool.minima is None else pool.minima, read.min(0), read.max(0))

    x = (2 * codes - 1 if isinstance(network.encoder, CutEncoder) else codes).reshape(network.image)
    for layer in network.layers:
        if layer.window is None:
            x = neurons(layer, np.ravel(x))
            continue
        rows = slide(layer.window, x, [layer.fill] * len(x[0][0]))
        x = [[neurons(layer, np.ravel(patch)) for patch in row] for row in rows]
        for pool in layer.pools:
            x = [[pooled(pool, patch) for patch in row] for row in slide(pool.window, x, None)]
    return np.ravel(x)


def assert_plain(network, samples=5):
    """Its head is replaced by one that shows every output of the last layer."""
    codes, size = random_codes(network, samples), network.widths[len(network.layers)]
    shown = replace(network, head=ValueHead(np.eye(size, dtype=int), np.ones(size), np.zeros(size)))
    expected = [plain_values(network, row) for row in codes]
    assert np.array_equal(golden.evaluate(shown, codes), expected)
    return np.array(expected)


def test_any_geometry_is_plain_integer_arithmetic():
    answers = [assert_plain(odd_network(seed)) for seed in range(60)]
    assert sum(len(np.unique(each, axis=0)) > 1 for each in answers) > 40


def test_an_image_may_be_larger_than_a_block(monkeypatch):
    monkeypatch.setattr(arithmetic, "pieces", lambda *sizes: blocks.pieces(*sizes, values=50))
    for seed in range(10):
        assert_plain(odd_network(seed))


@pytest.mark.parametrize("inputs, paired", [(127, False), (128, True), (2047, True), (2048, False)])
def test_neurons_that_share_a_float_keep_their_extreme_sums(inputs, paired):
    rng = np.random.default_rng(0)
    weights = rng.choice([-1, 1], inputs) * np.array([[1], [1], [-1], [-1], [1], [-1], [1], [-1]])
    values = np.vstack([weights[1:3], rng.choice([-1, 0, 1], (20, inputs))])
    products = arithmetic.PatchProducts(weights, 1)
    assert products.paired == paired
    assert np.array_equal(products(values.astype(np.float32)), values @ weights.T)


def test_sums_beyond_a_float32_are_exact():
    network = image_network(Image(3, 3, 30), [Conv(4, square(3), weight_bits=8)], 3, bits=16)
    codes, (layer,) = random_codes(network, 20), network.layers
    sums = golden.Evaluator(network).products[0](codes).reshape(20, 4)
    assert np.array_equal(sums, codes @ layer.weights.T) and abs(sums).max() > 1 << 24


def test_pools_follow_each_other_beyond_a_byte():
    pools = Pool(square(3), "sum"), Pool(square(2, 1, 1), minima=np.arange(4) < 2)
    layer = Conv(4, square(2), pools, levels=Levels(-3, 2, 200))
    assert assert_plain(image_network(Image(6, 7, 2), [layer], 3, bits=8)).max() > 2 * 256


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_channels_first_features_give_codes_pixel_by_pixel(dtype):
    rng = np.random.default_rng(0)
    data, cuts = rng.integers(0, 256, (7, 3, 4, 5)), rng.integers(0, 256, (3, 4, 5, 2))
    first = {"channels_first": True, "input_shape": (3, 4, 5)}
    network = image_network(Image(4, 5, 6), [Conv(4, square(3))], 3)
    network = replace(network, encoder=CutEncoder(cuts.reshape(-1, 2) * 1.0), **first)
    order = list(itertools.product(range(4), range(5), range(3)))
    expected = [[s[c, y, x] > cut for y, x, c in order for cut in cuts[c, y, x]] for s in data]
    assert np.array_equal(golden.encode(network, data.astype(dtype)), expected)

    origins = np.repeat([0.0, -1.0, -2.0], 20)
    network = image_network(Image(4, 5, 3), [Conv(4, square(3))], 3, bits=9)
    network = replace(network, encoder=IntegerEncoder(9, False, origins, np.ones(60)), **first)
    expected = [[s[c, y, x] + c for y, x, c in order] for s in data]
    assert np.array_equal(golden.encode(network, data.astype(dtype)), expected)
