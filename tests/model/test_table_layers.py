"""Layers of tables: the golden model, the file and plain arrays."""

import numpy as np
import pytest

from bench.designs import random_table, random_weights
from xnorforge import InputError, Table, from_arrays, load_model, predict, save
from xnorforge.model.native import fingerprint
from xnorforge.tools.cli import main

RANDOM = np.random.default_rng(0)
CUTS = np.sort(RANDOM.normal(size=(5, 3)), axis=1)
DATA = np.vstack([RANDOM.normal(size=(300, 5)), CUTS.T])
FIRST, SECOND = random_table(RANDOM, 15, 20, 6), random_table(RANDOM, 20, 12, 3)


def looked_up(table, bits):
    """Written out plainly, to share nothing with the golden model."""
    return np.array(
        [
            [
                entries[sum(int(row[source]) << place for place, source in enumerate(inputs))]
                for inputs, entries in zip(table.inputs, table.entries, strict=True)
            ]
            for row in bits
        ]
    )


THERMOMETER = (DATA[:, :, None] > CUTS).reshape(len(DATA), -1)
LAST_BITS = looked_up(SECOND, looked_up(FIRST, THERMOMETER))
CLASSES = LAST_BITS.reshape(len(DATA), 3, 4).sum(axis=2).argmax(axis=1)


def arrays(**changes):
    named = {"input_threshold": CUTS, "groups": 3}
    for number, table in enumerate([FIRST, SECOND]):
        named |= {f"inputs{number}": table.inputs, f"tables{number}": table.entries}
    return {name: array for name, array in (named | changes).items() if array is not None}


def test_each_class_counts_the_ones_in_its_group_and_the_file_keeps_it(tmp_path):
    network = from_arrays([FIRST, SECOND], input_threshold=CUTS, groups=3)
    assert np.array_equal(predict(network, DATA), CLASSES)
    assert len(set(CLASSES)) == 3
    save(network, tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    assert fingerprint(loaded) == fingerprint(network)
    assert np.array_equal(predict(loaded, DATA), CLASSES)


def test_tables_can_answer_with_their_bits():
    network = from_arrays([FIRST, SECOND], input_threshold=CUTS, head="bits")
    assert np.array_equal(predict(network, DATA), LAST_BITS)


def test_tables_mix_with_weights_on_either_side():
    random = np.random.default_rng(1)
    before, after = random_weights(random, (15, 5), 3), random_weights(random, (4, 20), "ternary")
    offsets = np.array([1, 0, -1, 2])
    network = from_arrays([before, FIRST, after], [np.zeros(15), None, offsets], head="scores")
    signs = 2 * looked_up(FIRST, np.where(DATA > 0, 1, -1) @ before.T > 0) - 1
    assert np.array_equal(predict(network, DATA), signs @ after.T - offsets)


def test_groups_count_neurons_with_weights_too():
    weights = random_weights(np.random.default_rng(2), (12, 5), "ternary")
    fired = np.where(DATA > 0, 1, -1) @ weights.T > 0
    expected = fired.reshape(len(DATA), 3, 4).sum(axis=2).argmax(axis=1)
    assert np.array_equal(predict(from_arrays([weights], groups=3), DATA), expected)


def test_the_commands_take_tables_from_an_npz(tmp_path, capsys):
    np.savez(tmp_path / "a.npz", **arrays(groups=None, input_threshold=None, thresholds=CUTS))
    assert main(["info", str(tmp_path / "a.npz"), "--groups", "3", "--board", "icestick"]) == 0
    assert "tables of 6 inputs" in capsys.readouterr().out
    assert np.array_equal(predict(load_model(tmp_path / "a.npz", groups=3), DATA), CLASSES)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"groups": None}, "--groups N"),
        ({"groups": 5}, "12 outputs do not make 5 equal groups"),
        ({"groups": 1}, "2 classes or more"),
        ({"input_threshold": None}, "give the cuts as input_threshold"),
        ({"input_threshold": 0}, "input_shape"),
        ({"input_threshold": CUTS[:4]}, "layer 0 reads input 14 but gets only 12"),
        ({"inputs1": None}, "for tables inputs0, tables0"),
        ({"inputs1": SECOND.inputs - 1}, "layer 1: .* reads no such input"),
        ({"inputs1": SECOND.inputs / 1}, "cannot be float64"),
        ({"tables1": 2 * SECOND.entries - 1}, "must be 0 or 1"),
        ({"tables1": SECOND.entries[:, :4]}, r"shape \(12, 8\) are needed"),
        ({"inputs1": np.zeros((12, 7), int)}, "inputs is 7, and the limit is 6"),
    ],
)
def test_faulty_arrays_are_refused_with_the_cause(changes, cause, tmp_path):
    np.savez(tmp_path / "a.npz", **arrays(**changes))
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path / "a.npz")


def test_a_table_needs_bits_and_has_no_thresholds():
    weights, table = np.ones((15, 4), int), Table([[0, 1]], [[0, 1, 1, 0]])
    with pytest.raises(InputError, match="levels"):
        from_arrays([weights, table], [0, None], levels=[[-1, 0, 1], None], head="bits")
    with pytest.raises(InputError, match="layer 1 is a table"):
        from_arrays([weights, table], [0, 0], head="bits")
