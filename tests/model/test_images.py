"""Networks of images: their files, their limits, their descriptions and their data."""

import json
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest

from bench.designs import random_codes
from bench.images import Conv, image_network, odd_network, square
from xnorforge.base.errors import InputError
from xnorforge.model import golden, native
from xnorforge.model.data import read_samples
from xnorforge.model.data.fitting import fit_samples
from xnorforge.model.description import describe_layers, layer_lines
from xnorforge.model.windows import Axis, Image, Pool, Window

HALVING = Pool(square(2, 2))
STRIDED = Window(Axis(3, 2, 1, 0, 1), Axis(2, 2, 2, 1, 1))
POOLS = replace(HALVING, minima=np.arange(4) < 2), Pool(Window(Axis(2), Axis(3)), "sum")
LAYERS = Conv(5, square(3)), Conv(4, STRIDED, POOLS, -1), Conv(6)
NETWORK = image_network(Image(12, 14, 3), LAYERS, 3, bits=8)


def test_the_file_keeps_any_geometry(tmp_path):
    for seed in range(20):
        network = replace(odd_network(seed), channels_first=seed % 2 == 1)
        native.save(network, tmp_path / "model.npz")
        again, codes = native.load(tmp_path / "model.npz"), random_codes(network, 5)
        assert native.to_bytes(again) == native.to_bytes(network)
        assert (again.geometry, again.channels_first) == (network.geometry, seed % 2)
        assert np.array_equal(golden.evaluate(again, codes), golden.evaluate(network, codes))


def leaves(tree, path=()):
    yield path
    if isinstance(tree, dict | list):
        for key in tree if isinstance(tree, dict) else range(len(tree)):
            yield from leaves(tree[key], (*path, key))


def test_a_damaged_geometry_is_refused_or_still_runs(tmp_path):
    file, refused = tmp_path / "model.npz", 0
    native.save(NETWORK, file)
    arrays = dict(np.load(file))
    text = arrays.pop("xnorforge").item()
    keys = [("image",), ("channels_first",), ("convolutions",)]
    paths = [path for path in leaves(json.loads(text)) if path[:1] in keys]
    for *parents, key in paths:
        for value in (None, "3", -1, 2.5, 1 << 20, 1 << 70, []):
            header = place = json.loads(text)
            for parent in parents:
                place = place[parent]
            place[key] = value
            np.savez(file, xnorforge=json.dumps(header), **arrays)
            try:
                network = native.load(file)
            except InputError:
                refused += 1
            else:
                assert golden.evaluate(network, random_codes(network, 2)).shape == (2, 1)
    assert refused > 6.5 * len(paths)


@pytest.mark.parametrize(
    "image, window",
    [
        (Image(4, 4, 1), Window(*[Axis(1, 1 << 19, 1, 1 << 19)] * 2)),
        (Image(1, 1 << 20, 1), Window(Axis(), Axis(1 << 19))),
        (Image(1 << 11, 1 << 11, 1), Window(*[Axis(1 << 10)] * 2)),
    ],
)
def test_an_absurd_window_is_refused_before_it_takes_memory(image, window):
    with pytest.raises(InputError, match="the limit is"):
        Pool(window).over(image)


def test_a_network_is_described_as_its_author_knows_it():
    assert "12x14x3 c5 c4(3x2) p s(2x3) f6 f3:" in repr(NETWORK)
    arithmetic = "1-bit weights on {}-bit inputs, giving {}".format
    assert [" ".join(line.split()) for line in layer_lines(NETWORK)] == [
        f"12x14x3 to 10x12x5 convolution 3x3; {arithmetic(8, 'signs')}",
        "10x12x5 to 5x6x4 convolution 3x2, stride 2, dilation 1 by 2, padding 0+1 by 1 with -1; "
        + arithmetic(1, "signs"),
        "5x6x4 to 2x3x4 max pool 2x2, stride 2",
        "2x3x4 to 1x1x4 sum pool 2x3",
        f"4 to 6 {arithmetic(3, 'signs')}",
        f"6 to 3 {arithmetic(1, 'scores')}",
    ]
    facts = json.loads(json.dumps(describe_layers(NETWORK)))
    assert facts[0]["images"] == [[12, 14, 3], [10, 12, 5]]


@pytest.mark.parametrize(
    "change", [{"fill": 1}, {"pools": (POOLS[0], replace(POOLS[1], kind="max"))}]
)
def test_another_geometry_cannot_stand_in(change):
    first, second, third = NETWORK.layers
    other = replace(NETWORK, layers=(first, replace(second, **change), third))
    assert other.widths == NETWORK.widths
    with pytest.raises(InputError, match="a build of its own"):
        other.with_levels_of(NETWORK)


def reader(image, first, flat=False):
    """A network whose codes are the pixels' own bytes."""
    shape = (image.channels, *image[:2]) if first else tuple(image)
    shape = (image.size,) if flat else shape
    network = image_network(image, [Conv(2, square(3))], 2, bits=8)
    return replace(network, channels_first=first, input_shape=shape)


def pixels(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("flat", [False, True])
def test_channels_may_be_at_either_end_of_the_data(first, flat):
    network, data = reader(Image(4, 5, 3), first, flat), pixels(6, 4, 5, 3)
    planar = data.transpose(0, 3, 1, 2)
    for form in (data, planar, (planar if first else data).reshape(6, -1)):
        assert np.array_equal(golden.encode(network, form), data.reshape(6, -1))
    assert np.array_equal(golden.encode(network, planar[0]), [data[0].ravel()])
    for axes in ((0, 2, 1, 3), (0, 3, 2, 1), (0, 1, 3, 2)):
        with pytest.raises(InputError, match="axes in the model's order"):
            golden.encode(network, data.transpose(axes))


def test_data_that_fits_both_ways_is_in_the_models_order():
    data = pixels(2, 3, 3, 3)
    codes = golden.encode(reader(Image(3, 3, 3), True), data)
    assert np.array_equal(codes, data.transpose(0, 2, 3, 1).reshape(2, -1))


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize(
    "shape, channels", [((4, 5, 3), 3), ((3, 3, 3), 3), ((4, 5), 3), ((4, 5), 1)]
)
def test_image_files_are_data(tmp_path, first, flat, shape, channels):
    data, image = pixels(3, *shape), Image(*shape[:2], channels)
    for number, picture in enumerate(data):
        PIL.Image.fromarray(picture).save(tmp_path / f"{number}.png")
    network, samples = reader(image, first, flat), read_samples(tmp_path)
    expected = np.broadcast_to(data.reshape(3, *shape[:2], -1), (3, *image)).reshape(3, -1)
    assert np.array_equal(golden.encode(network, fit_samples(samples, network).data), expected)
    with pytest.raises(InputError, match=r"values of shape .*; resize"):
        fit_samples(samples, reader(Image(7, 7, channels), first, flat))
