"""What the trainer holds out, leaves out and reports."""

import json
import logging

import numpy as np
import pytest

from xnorforge.base.errors import InputError
from xnorforge.model import golden, native
from xnorforge.model.training import Settings, holdout, memory, train
from xnorforge.model.training.teacher import Teacher
from xnorforge.tools.cli import main

RNG = np.random.default_rng(0)
X = RNG.normal(size=(100, 3)).round(2)
HIGH = X[:, 0] > 0
QUICK = Settings((8,), epochs=2)


def test_equal_rows_fall_on_one_side_and_count_once():
    rows = RNG.permutation(1000) % 100
    trained = train(X[rows], RNG.integers(0, 2, 100)[rows], QUICK)
    assert np.bincount(rows[trained.held_out]).tolist().count(10) == 10
    assert trained.interval == pytest.approx(holdout.accuracy_interval(trained.score, 10))


def test_a_row_that_fills_most_of_the_data_is_trained_on():
    groups = np.append(np.zeros(80, int), np.arange(1, 21))
    rows, held_out = holdout.split(groups, 0.1, RNG)
    assert (len(rows), len(held_out), groups[held_out].min() > 0) == (90, 10, True)


def test_the_intervals_hold_the_truth_19_times_in_20():
    assert holdout.accuracy_interval(1, 40) == pytest.approx((0.9124, 1), abs=1e-4)
    ends = np.array([holdout.accuracy_interval(k / 40, 40) for k in RNG.binomial(40, 0.9, 2000)])
    assert 0.93 < ((ends[:, 0] < 0.9) & (ends[:, 1] > 0.9)).mean() < 0.98
    ends = np.array([holdout.rmse_interval(row**2, 40) for row in RNG.normal(0, 3, (2000, 40))])
    assert 0.93 < ((ends[:, 0] < 3) & (ends[:, 1] > 3)).mean() < 0.98


def test_the_teacher_knows_its_answers_to_samples_left_out(monkeypatch):
    monkeypatch.setattr("xnorforge.model.training.teacher.SHARPNESSES", [0.5])
    monkeypatch.setattr("xnorforge.model.training.teacher.PENALTIES", [0.1])
    values = np.sin(X[:, :1])
    scaled = X / X.std(axis=0) / 3**0.5
    kernel = np.exp(-0.5 * np.square(scaled[:, None] - scaled).sum(axis=2))
    weights = np.linalg.solve(kernel[1:, 1:] + 0.1 * np.eye(99), values[1:] - values.mean())
    expected = kernel[0, 1:] @ weights + values.mean()
    assert Teacher(X, values, np.arange(100)).left_out[0] == pytest.approx(expected)


def test_small_noisy_regression_does_not_overfit():
    x = RNG.normal(size=(2400, 10))
    y = x[:, :3].sum(axis=1) / 3**0.5 + RNG.normal(size=2400)
    network = train(x[:400], y[:400], Settings(epochs=500)).network
    # The noise alone gives 1, and the samples without a teacher 1.25.
    assert np.sqrt(np.square(golden.predict(network, x[400:])[:, 0] - y[400:]).mean()) < 1.1


def test_a_teacher_that_would_blur_a_step_is_not_used(caplog):
    x = RNG.uniform(-1, 1, (400, 4))
    with caplog.at_level(logging.INFO, "xnorforge"):
        trained = train(x, 0.5 + (x[:, 0] > 0), Settings(epochs=500))
    assert "smooth fit" not in caplog.text and trained.score < 0.2


@pytest.mark.parametrize(
    "name, cells, is_left_out",
    [
        ("n", np.arange(100), True),
        ("n", RNG.permutation(100) + 1, True),
        ("PatientID", RNG.permutation(9000)[:100], True),
        ("year", np.arange(100) + 1920, False),
        ("sensor_id", np.arange(100) % 4, False),
    ],
)
def test_row_numbers_are_left_out(name, cells, is_left_out, caplog):
    network = train({name: cells, "x": X[:, 0]}, HIGH, QUICK).network
    assert (network.encoder.features == 1) == (f"{name!r} only numbers" in caplog.text)
    assert network.columns[0].ignored == is_left_out


@pytest.mark.parametrize(
    "cells, reason",
    [
        ([f"M-{n}" for n in range(100)], "100 different texts"),
        (["2024-05-01", "2024-05-02"] * 50, "dates"),
        (["1 May 2024", "May 2, 2024"] * 50, "dates"),
        (np.arange(100).astype("datetime64[D]"), "dates"),
        ([""] * 100, "no values"),
        (np.where(HIGH, "yes", "no"), "the labels"),
    ],
)
def test_text_that_is_no_feature_is_refused(cells, reason):
    with pytest.raises(InputError, match=f"column 'other'.* holds {reason}.*--drop-column"):
        train({"x": X[:, 0], "other": cells}, np.where(HIGH, "yes", "no"), QUICK)


@pytest.mark.parametrize(
    "words, classes",
    [
        (["worn", "Worn ", "worn", "idle", "WORN."], ["idle", "worn"]),
        (["usé", "use\u0301", "usé", "none", "Y"], ["Y", "none", "usé"]),
        (list("abcdefghijABCDEFGHIJ"), sorted("abcdefghijABCDEFGHIJ")),
        ([3, 1, 2, 10, -1], [-1, 1, 2, 3, 10]),
        ([0, 1], [0, 1]),
    ],
)
def test_spellings_of_a_label_are_one_class(words, classes):
    assert train(X, words * (100 // len(words)), QUICK).network.labels.tolist() == classes


@pytest.mark.parametrize(
    "labels, reason",
    [
        (["a", "b", None, "a"] * 25, "sample 3: the label is missing"),
        (np.array(["a", np.nan] * 50, object), "sample 2: the label is missing"),
        ([f"${n}" for n in range(100)], "too many for classes"),
    ],
)
def test_labels_that_are_no_classes_are_refused(labels, reason):
    with pytest.raises(InputError, match=reason):
        train(X, labels, QUICK)


def test_a_network_too_large_for_memory_is_refused_first(monkeypatch):
    assert memory.free_bytes() > 1 << 20
    monkeypatch.setattr(memory, "free_bytes", lambda: 10**9)
    monkeypatch.delattr("xnorforge.model.training.dense_run.LatentNetwork")
    with pytest.raises(InputError, match=r"192-9000-9000-2 needs about.*1\.0 GB is free.*--hidden"):
        train(X, HIGH, Settings((9000, 9000)))


def test_the_commands_give_back_the_users_labels(tmp_path, capsys):
    def run(*words):
        assert main([*map(str, words), "--data", str(tmp_path / "t.csv")]) == 0
        return capsys.readouterr().out

    labels, model = np.where(HIGH, 3, -1), tmp_path / "m.npz"
    rows = (f"M-{n},{X[n, 0]},{label}" for n, label in enumerate(labels))
    (tmp_path / "t.csv").write_text("\n".join(["serial,x,y", *rows]))
    options = ("--label-column=y", "--drop-column=serial", "--hidden=16", "--epochs=100")
    assert "held-out samples (95% confidence interval" in run("train", *options, "-o", model)

    assert "labels" in run("predict", model, "--out", tmp_path / "p.csv")
    written = np.loadtxt(tmp_path / "p.csv")
    assert (written == labels).mean() > 0.9
    assert "indices from 0, which stand for '-1', '3'" in run(
        "predict", model, "--out", tmp_path / "p.npy"
    )
    np.testing.assert_array_equal(native.load(model).labels[np.load(tmp_path / "p.npy")], written)

    matrix = [[int(((labels == a) & (written == b)).sum()) for b in (-1, 3)] for a in (-1, 3)]
    assert json.loads(run("predict", model, "--label-column=y", "--json"))["confusion"] == matrix
    lines = run("predict", model, "--label-column=y").splitlines()
    assert lines[-1].split() == ["3", *map(str, matrix[1])]
