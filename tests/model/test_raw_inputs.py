from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from bench.designs import random_network
from bench.images import odd_network
from bench.raw_inputs import with_random_encoder
from xnorforge.base.errors import InputError
from xnorforge.model.golden import encode
from xnorforge.model.network import CutEncoder, IntegerEncoder
from xnorforge.model.raw_feed import RawFeed
from xnorforge.model.raw_format import RawOptions
from xnorforge.model.training.encoders import fit_encoder
from xnorforge.model.training.features import training_range

RANDOM = np.random.default_rng(0)
COLUMNS = {
    "counts": RANDOM.integers(0, 4096, 400),
    "flag": RANDOM.integers(0, 2, 400),
    "volts": RANDOM.normal(0, 2, 400),
    "hundredths": RANDOM.normal(20, 3, 400).round(2),
    "hertz": 1e7 + RANDOM.random(400),
    "income": RANDOM.integers(0, 500_000, 400),
}


def with_encoder(encoder, **fields):
    return replace(random_network((encoder.width, 4, 3)), encoder=encoder, **fields)


def trained(names, encoding="thermometer"):
    data = np.column_stack([COLUMNS[name] for name in names]).astype(float)
    encoder = fit_encoder(data, False, encoding, {"thermometer": 8, "integer": 4}.get(encoding))
    return with_encoder(encoder, training_range=training_range(data, False)), data


def feed_of(network, **options):
    return RawFeed.of(network, RawOptions(**options))


@pytest.mark.parametrize("encoding", ["thermometer", "integer", "cut"])
@pytest.mark.parametrize("others", [[], ["volts"], ["hertz"], ["income"]], ids=str)
def test_counts_go_in_as_they_are_and_every_value_keeps_its_code(encoding, others):
    network, data = trained(["counts", "hundredths", *others], encoding)
    feed = feed_of(network)
    inputs = feed.encode(network, data)
    np.testing.assert_array_equal(feed.codes(inputs), encode(network, data))
    np.testing.assert_array_equal(inputs[:, 0], data[:, 0])
    assert (abs(feed.format.values(inputs) - data) * feed.format.scales <= 1).all()
    assert feed.format.scales[1] >= 256
    assert feed.format.signed == (others == ["volts"])
    assert feed.format.origins.any() == (others == ["hertz"])
    assert feed.format.bits == (24 if others == ["income"] else 16)


def test_a_value_just_past_a_cut_gets_the_integer_on_its_own_side():
    network = with_encoder(CutEncoder(np.array([[100.2], [100.8]])))
    data = np.array([[100.3, 100.7], [100.1, 100.9], [-1e300, 1e300]])
    inputs = feed_of(network).encode(network, data)
    assert inputs.tolist() == [[101, 100], [100, 101], [0, 65535]]


def test_a_sensors_own_scale_gives_its_own_integers():
    network, data = trained(["hundredths", "flag"])
    feed = feed_of(network, scale=100)
    np.testing.assert_array_equal(feed.encode(network, data), np.rint(data * 100))
    assert str(feed.format) == "unsigned 16-bit integers, n = value * 100"


@pytest.mark.parametrize("scale", [Fraction(1, 255), Fraction(-2, 255)])
def test_pixels_go_in_as_bytes_in_raster_order(scale):
    network = next(n for n in map(odd_network, range(50)) if n.image.channels == 3)
    cuts = np.linspace(0.1, 0.9, network.encoder.features)[:, None]
    network = replace(
        network,
        encoder=CutEncoder(cuts) if network.encoder.levels.count == 2 else network.encoder,
        channels_first=True,
        input_scale=scale,
        input_offset=Fraction(scale < 0),
    )
    images = RANDOM.integers(0, 256, (20, *network.image), np.uint8)
    data, feed = images.transpose(0, 3, 1, 2).reshape(20, -1), feed_of(network)
    inputs = feed.encode(network, data)
    assert (feed.format.bits, feed.format.signed) == (8, False)
    np.testing.assert_array_equal(inputs, images.reshape(20, -1))
    np.testing.assert_array_equal(feed.codes(inputs), encode(network, data))


@pytest.mark.parametrize("seed", range(30))
def test_the_thresholds_give_the_models_level_for_every_integer(seed):
    plain = random_network((6, 4, 3), bits=[None, 3, 5][seed % 3], signed=seed % 2 == 0)
    network = replace(with_random_encoder(plain, seed), any_range=True)
    feed = RawFeed.of(network, RawOptions(7, 16) if seed % 4 == 0 else RawOptions(12))
    inputs = np.arange(feed.format.lowest, feed.format.highest + 1)
    codes = feed.codes(inputs[:, None].repeat(feed.features, axis=1))
    levels = codes.reshape(len(inputs), feed.features, -1).sum(axis=2, dtype=int)
    grades = np.arange(feed.grades)[:: -1 if feed.falls else 1]
    for feature, column in enumerate(levels.T - getattr(network.encoder, "lowest", 0)):
        row = feed.thresholds[feature % len(feed.thresholds)]
        np.testing.assert_array_equal((grades[:, None] >= row).sum(axis=1), column)


def test_a_fine_encoder_keeps_its_codes():
    origins, steps = np.array([-7.5, 3.0]), np.array([2.0**-12, 0.001])
    network = with_encoder(IntegerEncoder(16, False, origins, steps, "approximate"))
    data = origins + RANDOM.random((50, 2)) * 8
    np.testing.assert_array_equal(feed_of(network).encode(network, data), encode(network, data))


def test_data_whose_code_no_integer_gives_is_refused():
    network = with_encoder(CutEncoder(np.array([[4.2, 4.6]])))
    feed = feed_of(network, scale=1)
    assert feed.encode(network, [[4.1], [4.7]]).tolist() == [[4], [5]]
    with pytest.raises(InputError, match=r"sample 2, feature 1 .* as 4\.4"):
        feed.encode(network, [[4.1], [4.4]])


@pytest.mark.parametrize(
    ("network", "options", "cause"),
    [
        (trained(["volts"])[0], {"bits": 3}, "cannot tell them apart; give more --raw-bits"),
        (trained(["counts"])[0], {"bits": 8, "scale": 1}, "beyond 8 bits"),
        (trained(["counts"])[0], {"bits": 25}, "from 1 to 24"),
        (trained(["counts"])[0], {"scale": float("nan")}, "from 1e-18 to"),
        (replace(random_network((256, 3)), input_scale=None), {}, "give --input-scale"),
        (with_encoder(CutEncoder(np.array([[2.0, 1.0]]))), {}, "rising order"),
        (
            with_encoder(CutEncoder(np.full((1, 1), -1e-30), np.zeros((1, 1)))),
            {},
            "--sign-of-zero",
        ),
        (
            with_encoder(IntegerEncoder(3, False, np.zeros(2), np.array([1.0, -1]))),
            {},
            "others fall",
        ),
    ],
)
def test_what_the_chip_cannot_follow_is_refused_by_name(network, options, cause):
    with pytest.raises(InputError, match=cause):
        feed_of(network, **options)
