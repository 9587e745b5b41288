"""A model knows its inputs: their names, their categories and their range."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from bench.designs import random_network
from xnorforge.base.errors import InputError
from xnorforge.model import example, golden, native
from xnorforge.model.constructions import from_table
from xnorforge.model.data import Samples, read_samples
from xnorforge.model.data.fitting import fit_samples
from xnorforge.model.importers import load_model
from xnorforge.model.network import CutEncoder
from xnorforge.model.training import Settings, train

RNG = np.random.default_rng(0)
QUICK = Settings((16,), epochs=30)
MOTORS = {
    "id": np.arange(200) + 5000,
    "heat": RNG.uniform(30, 70, 200).round(2),
    "make": RNG.choice(["abb", "weg", "sew"], 200),
    "current": RNG.uniform(1, 5, 200).round(2),
}
WORN = (MOTORS["heat"] > 50) & (MOTORS["make"] != "weg")
IMAGES = example.samples()[0]
UNIT = IMAGES / 255


class Frame:
    """What we use of a DataFrame, in pandas and in polars."""

    def __init__(self, columns):
        self.columns, self._cells = list(columns), columns

    def __getitem__(self, name):
        return self._cells[name]


@pytest.fixture(scope="module")
def motor(tmp_path_factory):
    path = tmp_path_factory.mktemp("motor") / "m.npz"
    native.save(train(Frame(MOTORS), WORN, QUICK).network, path)
    return native.load(path)


def pick(*names):
    return {name: MOTORS[name] for name in names}


def as_rows(columns):
    return [list(row) for row in zip(*columns.values(), strict=True)]


@pytest.mark.parametrize(
    "data",
    [
        Frame(pick("current", "make", "heat")),
        {name.upper(): cells for name, cells in MOTORS.items()} | {"note": ["fine"] * 200},
        pick("make", "current") | {"heat (°C)": MOTORS["heat"]},
        MOTORS | {"make": np.char.upper(MOTORS["make"]), "other": np.full(200, np.nan)},
        np.rec.fromarrays(list(MOTORS.values())[::-1], names=list(MOTORS)[::-1]),
        [dict(zip(MOTORS, row, strict=True)) for row in as_rows(MOTORS)],
        as_rows(MOTORS),
        as_rows(pick("heat", "make", "current")),
    ],
)
def test_columns_are_matched_by_name_or_else_in_order(motor, data):
    answers = golden.predict(motor, data)
    np.testing.assert_array_equal(answers, golden.predict(motor, MOTORS))
    assert (answers == WORN).mean() > 0.9


def test_rows_picked_from_a_file_keep_their_names(motor, tmp_path):
    names = ("current", "make", "heat")
    lines = [",".join(map(str, row)) for row in [names, *as_rows(pick(*names))]]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    table, expected = read_samples(tmp_path / "t.csv").data, golden.predict(motor, MOTORS)
    for rows in (slice(5, 50), [7, 3], 4, (WORN, ...), (slice(9), slice(None))):
        wanted = expected[rows[0] if isinstance(rows, tuple) else rows]
        np.testing.assert_array_equal(golden.predict(motor, table[rows]), wanted)
    np.testing.assert_array_equal(golden.predict(motor, table.copy().astype("f8")), expected)
    assert type(table[:, ::-1]) is type(table * 2) is np.ndarray


@pytest.mark.parametrize(
    "data, reason",
    [
        (pick("heat", "make"), "needs a column named 'current'"),
        (pick("heat", "make") | {"current max": MOTORS["current"]}, "named 'current'"),
        (MOTORS | {"make": ["abb", "ge"] * 100}, "sample 2, column 'make'.*'ge'.*'abb'"),
        (MOTORS | {"heat": MOTORS["make"]}, "column 'heat' holds text"),
        (MOTORS | {"heat": [50, 51, None, 52] * 50}, "sample 3, column 'heat'"),
        (MOTORS | {"heat": ["1,050"] * 200}, "column 'heat' holds text"),
        (MOTORS | {"heat": [50]}, "one cell for each"),
        (MOTORS | {"current": MOTORS["current"] * 1000}, "column 'current' runs from.*1.0"),
        (MOTORS | {"heat": MOTORS["heat"] * 1.8 + 32}, "column 'heat' runs from"),
        (MOTORS | {"heat": RNG.random(200), "current": RNG.random(200)}, "already normalised"),
    ],
)
def test_a_table_that_the_model_was_not_made_for_is_refused(motor, data, reason):
    with pytest.raises(InputError, match=reason):
        golden.predict(motor, data)


def test_outliers_and_drift_are_answered_and_change_no_other_row(motor, caplog):
    heat = np.append(-99999, MOTORS["heat"][1:])
    answers = golden.predict(motor, MOTORS | {"heat": heat})
    np.testing.assert_array_equal(answers[1:], golden.predict(motor, MOTORS)[1:])
    assert len(golden.predict(motor, MOTORS | {"heat": MOTORS["heat"] + 15})) == 200
    assert not caplog.text
    alone = {name: cells[0] for name, cells in MOTORS.items()} | {"heat": -99999}
    assert golden.predict(motor, alone) == answers[0]
    assert "far outside" in caplog.text


def test_fitted_samples_are_not_judged_again_unless_they_or_the_model_change(motor, caplog):
    alone = fit_samples(Samples(np.array([[-99999, 1, 0, 0, 3]])), motor).data
    golden.predict(motor, alone)
    assert len(caplog.records) == 1
    golden.predict(motor, alone * 2)
    golden.predict(replace(motor), alone)
    assert len(caplog.records) == 3


def test_long_tails_do_not_hide_standardised_data():
    data = RNG.lognormal(0, 1.5, (200, 3))
    network = train(data, WORN, QUICK).network
    with pytest.raises(InputError, match="around 0"):
        golden.predict(network, (data - data.mean(axis=0)) / data.std(axis=0))


def test_a_constructed_table_knows_its_columns():
    network = from_table({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, [1, 2, 3, 4]).network
    assert golden.predict(network, {"b": [1], "a": [0]}).item() == 2


def imported(cut, scale=None, offset=0):
    encoder = CutEncoder(np.full((784, 1), cut))
    scaling = {"input_scale": scale, "input_offset": Fraction(offset)}
    return replace(random_network([784, 10]), encoder=encoder, **scaling)


def trained(data):
    return train(data, example.samples()[1], Settings((8,), epochs=1)).network


TAKE_BYTES = {
    "scaled": lambda: imported(0.5, Fraction(1, 255)),
    "centred": lambda: imported(0, Fraction(2, 255), -1),
    "unscaled": lambda: imported(127.5),
    "version 1": example.network,
    "trained": lambda: trained(IMAGES),
    "trained on flat floats": lambda: trained(IMAGES.reshape(500, -1).astype(float)),
}


def follow_advice(network, data, folder):
    with pytest.raises(InputError, match="--any-range") as refusal:
        golden.encode(network, data)
    flags = str(refusal.value).split("`")[1].split()
    native.save(network, folder / "m.npz")
    options = dict(zip(("input_scale", "input_offset"), flags[1::2], strict=False))
    return golden.encode(load_model(folder / "m.npz", **options), data)


@pytest.mark.parametrize("kind", TAKE_BYTES)
def test_a_model_of_bytes_refuses_other_images_and_names_the_scale(kind, tmp_path):
    network = TAKE_BYTES[kind]()
    codes = golden.encode(network, IMAGES)
    for data in (UNIT, UNIT[:1], 2 * UNIT - 1):
        assert (follow_advice(network, data, tmp_path) == codes[: len(data)]).mean() > 0.999
    by_pixel = (UNIT - UNIT.mean(axis=0)) / (UNIT.std(axis=0) + 1e-6)
    for data in ((UNIT - 0.13) / 0.31, by_pixel, IMAGES > 127):
        with pytest.raises(InputError, match="already normalised"):
            golden.encode(network, data)
        assert len(golden.encode(replace(network, any_range=True), data)) == 500


@pytest.mark.parametrize("kind", TAKE_BYTES)
def test_dark_blank_and_odd_images_are_answered(kind):
    network, odd = TAKE_BYTES[kind](), np.concatenate([UNIT[:1], IMAGES[1:]])
    dark = (IMAGES[:1] // 200, IMAGES[:1] / 10, IMAGES[:20] // 10, 0 * IMAGES[:5])
    for data in (*dark, 255 - IMAGES[:1], odd):
        assert len(golden.predict(network, data)) == len(data)


@pytest.mark.parametrize(
    "training, given", [(UNIT, IMAGES), (UNIT, 2 * UNIT - 1), (IMAGES, IMAGES * np.uint16(257))]
)
def test_a_trained_model_names_the_scale_to_its_own_range(training, given, tmp_path):
    network = trained(training)
    agree = follow_advice(network, given, tmp_path) == golden.encode(network, training)
    assert agree.mean() > 0.999


def test_unit_images_that_leave_every_input_on_are_refused():
    with pytest.raises(InputError, match="every input of the model is on"):
        golden.predict(imported(-0.7, Fraction(1)), UNIT)


def test_a_quantiser_may_clip_but_not_saturate():
    network = random_network([3, 2], bits=4)
    network = replace(network, encoder=replace(network.encoder, step=np.full(3, 1 / 16)))
    assert len(golden.predict(network, RNG.normal(size=(100, 3)))) == 100
    with pytest.raises(InputError, match=r"far outside the 0 to 0\.93.*--input-scale 1/255"):
        golden.predict(network, RNG.uniform(0, 200, (100, 3)))


def test_the_file_keeps_what_the_model_knows(motor, tmp_path):
    assert [column.features for column in motor.columns] == [0, 1, 3, 1]
    assert motor.training_range.low[0] == pytest.approx(30, abs=1)
    native.save(replace(motor, any_range=True), tmp_path / "m.npz")
    assert native.load(tmp_path / "m.npz").any_range and not motor.any_range
    assert repr(motor) == "<Network 255-16-2: 5 51-cut features to a class>"
