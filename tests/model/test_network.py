"""The golden model, the native file and the input scale."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from bench.designs import HEADS, random_bits, random_codes, random_network
from xnorforge.base.errors import InputError
from xnorforge.model import golden, native
from xnorforge.model.importers import load_model
from xnorforge.model.network import (
    BitsHead,
    ClassHead,
    CutEncoder,
    Layer,
    Levels,
    Network,
    ValueHead,
)

MIXES = [{}] + [random_bits(3, seed) for seed in range(5)]


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("bits, signed", [(None, False), (3, True), (16, False)])
def test_the_golden_model_is_plain_integer_arithmetic(head, bits, signed, mix):
    network = random_network([785, 9, 7, 4], head, bits, signed, **mix)
    codes = random_codes(network, 700)
    x = codes if bits else 2 * codes - 1
    for layer in network.layers:
        passed = ((x @ layer.weights.T)[:, :, None] > layer.thresholds).sum(axis=2)
        x = layer.levels.lowest + layer.levels.step * passed
        assert len(np.unique(x)) > layer.levels.count / 2
    top = network.head
    expected = x > 0 if head == "bits" else x @ top.weights.T * top.scales + top.offsets
    expected = expected.argmax(axis=1) if "class" in head else expected
    np.testing.assert_array_equal(golden.predict(network, codes), expected)
    np.testing.assert_array_equal(golden.predict(network, codes[0]), expected[:1])
    assert len(golden.predict(network, codes[:0])) == 0


@pytest.mark.parametrize("scale", [Fraction(1, 255), Fraction(-1, 100)])
def test_bytes_and_floats_get_the_same_codes(scale):
    encoder = CutEncoder(np.array([[-3, 0.2, 0.5, 1], [-1, 0, 2, np.inf]]))
    network = replace(random_network([8, 2]), encoder=encoder, input_scale=scale)
    data = np.repeat(np.arange(256)[:, None], 2, axis=1)
    expected = (data[..., None] * scale.numerator / scale.denominator > encoder.cuts).reshape(-1, 8)
    for dtype in (np.uint8, np.float32):
        np.testing.assert_array_equal(golden.encode(network, data.astype(dtype)), expected)


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("bits, mix", [(None, {}), (5, {}), (None, MIXES[1]), (5, MIXES[2])])
def test_the_native_file_keeps_everything_and_repeats_its_bytes(head, bits, mix, tmp_path):
    network = replace(random_network([6, 9, 7, 2], head, bits, **mix), input_scale=Fraction(3, 2))
    native.save(network, tmp_path / "a.npz")
    loaded = load_model(tmp_path / "a.npz")
    native.save(loaded, tmp_path / "b.npz")
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    data = random_codes(network, 50)
    np.testing.assert_array_equal(golden.predict(loaded, data), golden.predict(network, data))
    assert native.fingerprint(loaded) == native.fingerprint(network)
    assert native.fingerprint(replace(network, input_scale=None)) != native.fingerprint(network)


def test_a_newer_file_and_a_pickle_are_refused(tmp_path):
    np.savez(tmp_path / "m.npz", xnorforge=json.dumps({"version": 3}))
    with pytest.raises(InputError, match="version 3"):
        native.load(tmp_path / "m.npz")
    np.savez(tmp_path / "m.npz", xnorforge=np.array([{}]))
    with pytest.raises(InputError, match="pickled"):
        native.load(tmp_path / "m.npz")


ONES = np.ones((2, 2), np.int8)
PAIR = np.ones(2, np.int64)
COLUMN = PAIR[:, None]
TERNARY = Levels(-1, 1, 3)
CUTS = CutEncoder(np.zeros((2, 1)))


@pytest.mark.parametrize(
    "make, reason",
    [
        (lambda: Layer(0.5 * ONES, COLUMN), "signed integers"),
        (lambda: Layer(ONES, COLUMN, TERNARY), r"shape \(2, 2\) are needed"),
        (lambda: Layer(ONES, ONES * [1, 0], TERNARY), "must ascend"),
        (lambda: Layer(ONES, COLUMN, Levels(0, 1, 257)), "the limit is 256"),
        (lambda: Levels(0, 0, 2), "step of at least 1"),
        (lambda: Network(CUTS, (Layer(ONES, ONES, TERNARY),), BitsHead()), "two levels"),
        (lambda: CutEncoder(np.full((2, 1), np.nan)), "cuts must be numbers"),
        (lambda: Network(CUTS, (), BitsHead()), "no layers"),
        (
            lambda: Network(CUTS, (Layer(ONES[:, :1], COLUMN),), BitsHead()),
            "takes 1 inputs but gets 2",
        ),
        (lambda: Network(CUTS, (Layer(ONES, COLUMN),) * 257, BitsHead()), "the limit is 256"),
        (lambda: Network(CUTS, (), ClassHead(ONES, PAIR << 47, PAIR)), "overflow"),
        (lambda: Network(CUTS, (), ClassHead(ONES, PAIR, PAIR, ("a",))), "1 class names for 2"),
    ],
)
def test_invalid_networks_are_refused(make, reason):
    with pytest.raises(InputError, match=reason):
        make()


def test_weights_are_held_in_a_type_that_holds_their_negatives():
    assert (-Layer(ONES * np.int8(-128), COLUMN).weights == 128).all()
    assert (-ValueHead(ONES * np.int8(-128), PAIR, PAIR).weights == 128).all()


def test_class_scales_of_a_narrow_type_do_not_overflow():
    head = ClassHead(ONES * np.int8(100), np.int8([3, 3]), PAIR)
    assert (Network(CUTS, (), head).scaled_matrices[0] == 300).all()


PIXELS = np.arange(256).reshape(-1, 16)


def cut_at(cut, scale=None):
    encoder = CutEncoder(np.full((16, 1), cut))
    return replace(random_network([16, 4]), encoder=encoder, input_scale=scale)


@pytest.mark.parametrize(
    "cut, data, advice",
    [
        (0.5, PIXELS.astype(np.uint8), "Give `--input-scale 1/255`"),
        (0.5, PIXELS.astype(np.float32), "Give `--input-scale 1/255`"),
        (0.5, PIXELS.astype(np.uint16) * 257, "Give `--input-scale 1/65535`"),
        (-1e-9, PIXELS.astype(np.uint8), "Give `--input-scale 2/255 --input-offset -1`"),
        (-1e-9, PIXELS / 255, "--input-scale 2 --input-offset -1"),
        (127.5, PIXELS / 255, "--input-scale 255"),
    ],
)
def test_an_unknown_input_scale_is_never_guessed(cut, data, advice):
    with pytest.raises(InputError, match=advice):
        golden.predict(cut_at(cut), data)
    assert len(golden.predict(replace(cut_at(cut), any_range=True), data)) == len(data)
    if cut < 1:
        assert len(golden.predict(cut_at(cut, Fraction(1)), data)) == len(data)


@pytest.mark.parametrize("cut, data", [(127.5, PIXELS.astype(np.uint8)), (0.5, PIXELS / 255)])
def test_data_that_plainly_fits_needs_no_scale(cut, data):
    np.testing.assert_array_equal(golden.encode(cut_at(cut), data), PIXELS > 127)
