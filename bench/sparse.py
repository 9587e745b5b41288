"""Sparse networks, trained with default settings and built, beside dense ones on the same chips."""

import tempfile
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

from bench.commands import build_row, model_file, run_verb
from bench.trained_cnns import corpus_folder
from xnorforge.base.files import replacing

Row = dict[str, Any]
# Where Debian's dataset-fashion-mnist puts it.
FASHION = Path("/usr/share/datasets/fashion-mnist")
SPARSE = (
    ("MNIST", "ulx3s-25f"),
    ("MNIST", "icebreaker"),
    ("pen digits", "icestick"),
    ("Fashion-MNIST", "icebreaker"),
    ("Fashion-MNIST", "ulx3s-25f"),
    ("MNIST", "icebreaker", "--max-cells", "2500"),
)
DENSE = (("bundled", "icebreaker"), ("bundled", "ulx3s-25f"), ("SFC", "ulx3s-25f"))
ONE_SEED = "--seeds", "1"
COLOURS = {"sparse": "#d95f02", "dense": "#555555"}
MARKERS = {"icebreaker": "o", "ulx3s-25f": "s"}


def sparse_rows() -> Iterator[Row]:
    for case in SPARSE:
        with tempfile.TemporaryDirectory() as folder:
            yield _sparse(Path(folder), *case)
    for case in DENSE:
        with tempfile.TemporaryDirectory() as folder:
            yield _dense(Path(folder), *case)


def _samples(data: str, part: str) -> tuple[object, ...]:
    """The options for the "train" or the "t10k" part of the data."""
    if data == "pen digits":
        return "--data", corpus_folder() / "qkeras/pendigits.csv", "--label-column", "last"
    folder = corpus_folder() / "mnist" if data == "MNIST" else FASHION
    images, labels = f"{part}-images-idx3-ubyte.gz", f"{part}-labels-idx1-ubyte.gz"
    return "--data", folder / images, "--labels", folder / labels


def _test_accuracy(scratch: Path, data: str, *model: object) -> float:
    facts, _ = run_verb(scratch, "predict", *model, *_samples(data, "t10k"))
    return float(facts["correct"] / facts["samples"])


def _sparse(scratch: Path, data: str, board: str, *options: str) -> Row:
    """Pen digits has no test set here, so its accuracy is on the rows that training held out."""
    model, flags = scratch / "sparse.npz", ("--sparse", "--board", board, *options)
    facts, cost = run_verb(scratch, "train", *_samples(data, "train"), *flags, "-o", model)
    accuracy = facts["accuracy"] if data == "pen digits" else _test_accuracy(scratch, data, model)
    return {
        "data": data,
        "kind": "sparse",
        "accuracy, %": round(100 * accuracy, 2),
        "training, s": cost["seconds"],
        "training, CPU s": cost["CPU seconds"],
        **build_row(scratch, model, board, *options, *ONE_SEED),
    }


def _dense(scratch: Path, name: str, board: str) -> Row:
    source: list[object] = [files("xnorforge.model.example") / "mnist.npz"]
    if name != "bundled":
        source = [model_file(name, scratch), "--input-scale", "1/255"]
    model = scratch / "dense.npz"
    run_verb(scratch, "convert", *source, "-o", model)
    accuracy = round(100 * _test_accuracy(scratch, "MNIST", model), 2)
    built = build_row(scratch, model, board, *ONE_SEED)
    return {"data": "MNIST", "kind": "dense", "accuracy, %": accuracy, **built}


def plot_tradeoff(rows: list[Row], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.4), layout="constrained")
    by_cells, by_rate = figure.subplots(1, 2, sharey=True)
    for kind, colour in COLOURS.items():
        for board, marker in MARKERS.items():
            own = [r for r in rows if (r["data"], r["kind"], r["board"]) == ("MNIST", kind, board)]
            for axes, measure in ((by_cells, "cells"), (by_rate, "inferences/s")):
                points = [row[measure] for row in own], [row["accuracy, %"] for row in own]
                axes.scatter(*points, c=colour, marker=marker, label=f"{kind}, {board}")
    by_cells.set(xlabel="logic cells, link included", ylabel="MNIST test accuracy, %", xlim=0)
    by_rate.set(xlabel="inferences a second, inside a design", xscale="log")
    by_rate.legend(loc="upper left", fontsize=9)
    for axes in (by_cells, by_rate):
        axes.grid(alpha=0.3)
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=110)
