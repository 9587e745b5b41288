import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import xnorforge
from xnorforge.base.errors import CheckError, InputError
from xnorforge.boards.catalog import find_board
from xnorforge.compiler.planning.planner import unrolled_share
from xnorforge.compiler.planning.target import Target
from xnorforge.model import golden, native
from xnorforge.model.data import read_samples
from xnorforge.model.training import Settings, loop, memory, train
from xnorforge.model.training.sparse.run import SparseRun
from xnorforge.tools.cli import main

POINTS = np.random.default_rng(0).uniform(-1, 1, (1000, 2))
INSIDE = (np.hypot(*POINTS.T) < 0.8).astype(int)
QUICK = Settings(sparse=True, hidden=(60, 40), bits=16, epochs=60)


@pytest.fixture(autouse=True)
def few_checkpoints(monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINTS", 4)


def test_the_score_is_the_golden_models_on_the_held_out_rows():
    trained = train(POINTS, INSIDE, QUICK)
    rows = trained.held_out
    assert trained.score == (golden.predict(trained.network, POINTS[rows]) == INSIDE[rows]).mean()
    assert trained.score > 0.9
    assert trained.network.widths == (32, 60, 40, 2)


def test_the_wiring_finds_the_few_columns_that_matter():
    bits = np.random.default_rng(0).integers(0, 2, (2000, 30))
    labels = bits[:, 3] & bits[:, 11] ^ bits[:, 17] & bits[:, 28]
    assert train(bits, labels, Settings(sparse=True, hidden=(6,), epochs=60)).score == 1


def test_regression_learns_outputs_of_any_size():
    points = np.random.default_rng(0).uniform(-1, 1, (3000, 2))
    values = np.stack([1e6 + 1e3 * np.sin(2 * points[:, 0]), 1e-3 * points[:, 1] ** 2], axis=1)
    trained = train(points, values, replace(QUICK, epochs=30))
    errors = (golden.predict(trained.network, points) - values)[trained.held_out]
    assert (np.sqrt(np.mean(errors**2, axis=0)) < 0.3 * values.std(axis=0)).all()


def test_the_seed_shapes_the_network_and_the_held_out_rows_do_not():
    points, labels, settings = POINTS.copy(), INSIDE.copy(), replace(QUICK, epochs=10)
    first = train(points, labels, settings)
    points[first.held_out] += 5
    labels[first.held_out] ^= 1
    again, other = (train(points, labels, replace(settings, seed=seed)) for seed in (0, 1))
    prints = [native.fingerprint(each.network) for each in (first, again, other)]
    assert prints[0] == prints[1] != prints[2]


def test_the_best_checkpoint_so_far_is_passed_on_and_outlasts_an_interrupt(monkeypatch):
    faults, seen = iter([3, 1, 2]), []
    monkeypatch.setattr(SparseRun, "fault", lambda run, network: next(faults))

    def interrupt_third(checkpoint):
        seen.append(checkpoint.network)
        if len(seen) == 3:
            raise KeyboardInterrupt

    trained = train(POINTS, INSIDE, replace(QUICK, epochs=4), interrupt_third)
    assert trained.interrupted and seen[0] is not seen[1] is seen[2] is trained.network


def test_a_checkpoint_that_does_not_fit_is_never_kept():
    shares, seen = iter([1.0]), []
    with pytest.raises(CheckError, match="no checkpoint fitted"):
        train(POINTS, INSIDE, replace(QUICK, epochs=2), seen.append, lambda _: next(shares, 1.01))
    assert not seen


def test_the_command_fills_the_cells_that_it_is_given(tmp_path, capsys):
    np.savez(tmp_path / "set.npz", x=POINTS, y=POINTS[:, 0] * POINTS[:, 1])
    data = ["--data", f"{tmp_path}/set.npz:x", "--labels", f"{tmp_path}/set.npz:y", "--json"]
    options = ["--sparse", "--max-cells=400", "--epochs=2", "-o", str(tmp_path / "m.npz")]
    assert main(["train", *data, *options]) == 0
    network = native.load(tmp_path / "m.npz")
    assert json.loads(capsys.readouterr().out)["widths"] == list(network.widths)
    assert 0.6 < unrolled_share(network, Target(max_cells=400)) <= 1


def test_pendigits_fits_an_icestick_and_reaches_97_percent(corpus):
    table = read_samples(corpus / "qkeras" / "pendigits.csv", label_column="last")
    settings = Settings(sparse=True, board="icestick", epochs=50)
    trained = xnorforge.train(table.data, table.labels, settings)
    assert trained.score >= 0.97
    assert 0.8 < unrolled_share(trained.network, Target(find_board("icestick").device)) <= 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"weight_bits": 2}, "--weight-bits is for dense"),
        ({"activation_bits": 2}, "--activation-bits is for dense"),
        ({"encoding": "integer"}, "--encoding integer is for dense"),
        ({"tolerance": 0.1}, "--tolerance is for dense"),
        ({"sparse": False, "board": "icestick"}, "--board .* give --sparse"),
        ({"sparse": False, "max_cells": 900}, "--max-cells .* give --sparse"),
        ({"max_cells": 0}, "1 or more"),
        ({"board": "no-such-board"}, "no-such-board"),
        ({"hidden": (60, 41)}, "multiple of 2, not 41"),
        ({"hidden": (10**9,), "board": "icestick"}, "the limit is"),
        ({"hidden": (900, 900), "board": "icestick"}, "32-900-900, would take .* smaller --hidden"),
        ({"hidden": None, "max_cells": 5}, "even the smallest .* raise --max-cells"),
    ],
)
def test_bad_settings_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        xnorforge.train(POINTS, INSIDE, replace(QUICK, **changes))


def test_the_trainer_alone_does_not_ignore_a_board():
    with pytest.raises(InputError, match=r"call xnorforge\.train"):
        train(POINTS, INSIDE, replace(QUICK, board="icestick"))


def test_a_network_too_large_for_memory_is_refused_first(monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 10**9)
    with pytest.raises(InputError, match="GB of memory"):
        train(POINTS, INSIDE, replace(QUICK, hidden=(500_000, 2)))


def test_dense_training_does_not_wait_for_numba():
    program = "import sys, xnorforge.tools.verbs.train; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
