import json
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from xnorforge.base.errors import InputError
from xnorforge.model import example, golden, native
from xnorforge.model.data import read_samples
from xnorforge.model.training import Settings, train
from xnorforge.tools.cli import main

POINTS = np.random.default_rng(0).uniform(-1, 1, (1000, 2))
INSIDE = (np.hypot(*POINTS.T) < 0.8).astype(int)


def quick(**changes):
    return Settings(**{"hidden": (32, 32), "epochs": 60, "bits": 16} | changes)


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "points.csv"
    rows = (f"{x},{y},{('out', 'in')[z]}" for (x, y), z in zip(POINTS, INSIDE, strict=True))
    path.write_text("\n".join(["x,y,where", *rows]))
    return path


@pytest.mark.parametrize(("encoding", "bits"), [("thermometer", 16), ("integer", 5)])
def test_the_score_is_the_golden_models_on_the_held_out_rows(encoding, bits):
    trained = train(POINTS, INSIDE, quick(encoding=encoding, bits=bits, epochs=150))
    rows = trained.held_out
    assert len(rows) == 100
    assert trained.score == (golden.predict(trained.network, POINTS[rows]) == INSIDE[rows]).mean()
    assert trained.score > 0.85
    assert set(trained.network.head.scales) == {1}


@pytest.mark.parametrize("given", [INSIDE, POINTS[:, 0] * POINTS[:, 1]], ids=["classes", "values"])
def test_held_out_rows_do_not_shape_the_network(given):
    points, labels = POINTS[:300].copy(), given[:300].copy()
    first = train(points, labels, quick(epochs=40))
    points[first.held_out] += 5
    labels[first.held_out] = 1 - labels[first.held_out]
    second = train(points, labels, quick(epochs=40))
    assert native.fingerprint(first.network) == native.fingerprint(second.network)


def test_regression_learns_outputs_of_any_size():
    values = np.stack([1e6 + 1e3 * np.sin(2 * POINTS[:, 0]), 1e-3 * POINTS[:, 1] ** 2], axis=1)
    trained = train(POINTS, values, quick(hidden=(64,)))
    errors = (golden.predict(trained.network, POINTS) - values)[trained.held_out]
    assert trained.score == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert (errors.std(axis=0) < 0.3 * values.std(axis=0)).all()
    assert 0 < trained.error_bound <= 0.01 * values[:, 0].std()


@pytest.mark.parametrize("bits", [(2, 1), (1, 2), (2, 2), (4, 4)])
def test_more_bits_learn_values_better(bits):
    # A teacher takes no part with so many samples.
    points = np.random.default_rng(0).uniform(-1, 1, (3000, 2))
    values = np.sin(3 * points[:, 0]) * points[:, 1]
    narrow = quick(hidden=(12,), epochs=30)
    wide = replace(narrow, weight_bits=bits[0], activation_bits=bits[1])
    assert train(points, values, wide).score < train(points, values, narrow).score


def test_the_command_makes_ternary_weights_and_four_levels(table, tmp_path, capsys):
    data = ["--data", str(table), "--label-column=last", "--epochs=20", "--json"]
    bits = ["--weight-bits=2", "--activation-bits=2"]
    assert main(["train", *data, *bits, "-o", str(tmp_path / "m.npz")]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] > 0.9
    network = native.load(tmp_path / "m.npz")
    assert all(np.unique(matrix).tolist() == [-1, 0, 1] for matrix in network.matrices.values())
    assert {layer.levels.count for layer in network.layers} == {4}


def test_a_constant_feature_or_output_does_no_harm():
    data = np.column_stack([POINTS, np.ones(len(POINTS))])
    network = train(data, np.full(len(data), 0.3), quick(epochs=1)).network
    np.testing.assert_allclose(golden.predict(network, data), 0.3)


def test_a_seed_fixes_the_network():
    networks = [train(POINTS, INSIDE, quick(epochs=5, seed=seed)).network for seed in (1, 1, 2)]
    first, again, other = map(native.fingerprint, networks)
    assert first == again != other


def test_four_rows_are_enough_for_xor():
    trained = train([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], Settings((16,), epochs=100))
    assert (trained.score, len(trained.held_out)) == (1, 0)


@pytest.mark.parametrize(
    ("labels", "metric", "names"),
    [
        (INSIDE.astype(float), "accuracy", ()),
        (INSIDE.astype(bool), "accuracy", ()),
        (np.eye(2)[INSIDE], "accuracy", ()),
        (2 * INSIDE - 1, "accuracy", ("-1", "1")),
        (np.array(["out", "in"], object)[INSIDE], "accuracy", ("in", "out")),
        (POINTS[:, 0], "rmse", ()),
        (np.arange(1000), "rmse", ()),
    ],
)
def test_the_task_follows_the_labels(labels, metric, names):
    trained = train(POINTS, labels, quick(epochs=1))
    assert (trained.metric, trained.network.class_names) == (metric, names)


def test_an_interrupt_returns_the_latest_checkpoint():
    seen = []

    def interrupt_third(checkpoint):
        seen.append(checkpoint)
        if len(seen) == 3:
            raise KeyboardInterrupt

    trained = train(POINTS, INSIDE, quick(), interrupt_third)
    assert trained.interrupted and trained.network is seen[-1].network


@pytest.mark.parametrize(
    ("data", "labels", "changes", "message"),
    [
        (POINTS, INSIDE[1:], {}, "999 labels for 1000 samples"),
        (POINTS, 0 * INSIDE, {}, "two classes or more"),
        (POINTS, np.where(INSIDE, "a", "b"), {"task": "regress"}, "regression needs numbers"),
        (POINTS, POINTS, {"task": "classify"}, "one class"),
        ([[0, 1], [2, np.nan]], [0, 1], {}, "row 2, column 2"),
        ([[0, 1], [2]], [0, 1], {}, "same shape"),
        ([], [], {}, "must be numbers"),
        (POINTS, INSIDE, {"validation": 0.9999}, "2 samples or more"),
        (POINTS, INSIDE, {"hidden": (8, 0)}, "positive widths"),
        (POINTS, INSIDE, {"hidden": (10**5, 10**5)}, "synapses"),
        (POINTS, INSIDE, {"weight_bits": 0}, "weight_bits must be 1 to 4"),
        (POINTS, INSIDE, {"activation_bits": 5}, "activation_bits must be 1 to 4"),
        (POINTS, INSIDE, {"shift": 1}, "cannot be shifted"),
        (POINTS, INSIDE, {"encoding": "integer", "bits": 17}, "limit is 16"),
        (POINTS, INSIDE, {"encoding": "cut"}, "use thermometer"),
        (POINTS, INSIDE, {"tolerance": 0.1}, "for regression"),
    ],
)
def test_bad_input_is_refused(data, labels, changes, message):
    with pytest.raises(InputError, match=message):
        train(data, labels, quick(**changes))


def test_the_command_writes_a_model_that_predict_scores_alike(table, tmp_path, capsys):
    data, model = ["--data", str(table), "--label-column", "where", "--json"], tmp_path / "m.npz"
    assert main(["train", *data, "--epochs=20", "--validation=0", "-o", str(model)]) == 0
    output = capsys.readouterr()
    assert "100%" in output.err
    assert main(["predict", str(model), *data]) == 0
    correct = json.loads(capsys.readouterr().out)["correct"]
    assert correct / 1000 == json.loads(output.out)["accuracy"] > 0.85


def test_the_command_keeps_its_input_and_asks_for_labels(table, tmp_path, capsys):
    before = table.read_bytes()
    assert main(["train", "--data", str(table), "--label-column=last", "-o", str(table)]) == 2
    assert table.read_bytes() == before
    np.save(tmp_path / "x.npy", POINTS)
    assert main(["train", "--data", str(tmp_path / "x.npy"), "-o", str(tmp_path / "m.npz")]) == 2
    assert "--label-column" in capsys.readouterr().err


def test_ctrl_c_leaves_the_latest_model_on_disk(table, tmp_path):
    model = tmp_path / "m.npz"
    program = (
        "import signal, sys; from xnorforge.tools.cli import main;"
        "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())"
    )
    options = ["--data", table, "--label-column=last", "-o", model]
    command = [sys.executable, "-c", program, "train", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "loss" in line)
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130
    assert "held-out" in rest and "Traceback" not in rest
    assert native.load(model).class_names == ("in", "out")


def test_the_bundled_example_reads_its_digits():
    images, labels = example.samples()
    assert example.network().widths == (784, 64, 64, 64, 10)
    assert (golden.predict(example.network(), images) == labels).mean() > 0.94


def test_the_bundled_example_reaches_95_percent_on_mnist(corpus):
    folder = corpus / "mnist"
    test = read_samples(folder / "t10k-images-idx3-ubyte.gz", folder / "t10k-labels-idx1-ubyte.gz")
    assert (golden.predict(example.network(), test.data) == test.labels).mean() >= 0.95


def test_pendigits_reaches_95_percent_on_rows_that_training_never_saw(corpus):
    table = read_samples(corpus / "qkeras" / "pendigits.csv", label_column="last")
    network = train(table.data[:6000], table.labels[:6000], Settings(epochs=40)).network
    assert (golden.predict(network, table.data[6000:]) == table.labels[6000:]).mean() >= 0.95
