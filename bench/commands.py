"""Whole commands, timed as a user would run them."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from bench.designs import random_network
from bench.pool import side_by_side
from bench.shapes import random_shapes
from bench.trained_cnns import corpus_folder
from xnorforge.base.errors import ToolError
from xnorforge.boards.flow.options import PLACERS
from xnorforge.model import native
from xnorforge.model.golden import predict
from xnorforge.model.importers import load_model

Row = dict[str, Any]
TRAINED = {
    "TFC": "tfc/TFC_1W1A.onnx",
    "SFC": "sfc/sfc_1w1a.onnx",
    "LFC": "lfc/lfc.npz",
    "KWS W3A3": "fewbit/kws_w3a3_mlperf/kws.onnx",
    "TFC W2A2": "fewbit/tfc_w2a2/TFC_2W2A.onnx",
    "UNSW W2A2": "fewbit/unsw_w2a2/unsw.onnx",
    "CNV": "conv/cnv_w1a1/cnv_w1a1.onnx",
    "cnvlight": "conv/cnvlight_cifar_w1a1/cnvlight.onnx",
    "Larq MNIST": "conv/larq_mnist_tiny/mnist_bnn_unconverted.h5",
}
# What a model's file does not say about its inputs.
INPUTS = {"Larq MNIST": ("--input-scale", "1", "--input-range", "0,1", "--input-bits", "1")}
TIMED = (
    ("TFC", "icebreaker"),
    ("SFC", "ulx3s-25f"),
    ("LFC", "ulx3s-85f"),
    ("67-33-5", "icebreaker"),
    ("1500-300-90-21", "ulx3s-45f"),
)
BUILT = (
    ("TFC", "icebreaker"),
    ("SFC", "ulx3s-25f"),
    ("TFC", "ulx3s-25f"),
    ("TFC", "ulx3s-25f", "--goal", "latency", "--seeds", "1"),
    ("TFC", "icebreaker", "--goal", "area"),
    ("SFC", "icebreaker", "--seeds", "1"),
)
FEW_BIT = (
    ("KWS W3A3", "ulx3s-25f"),
    ("TFC W2A2", "ulx3s-25f"),
    ("UNSW W2A2", "ulx3s-25f"),
)
LARGEST = (("SFC", "ulx3s-45f"), ("SFC", "ulx3s-85f"), ("LFC", "ulx3s-85f"))
CONVOLUTIONAL = (
    ("Larq MNIST", "icebreaker"),
    ("cnvlight", "icebreaker"),
    ("cnvlight", "ulx3s-25f"),
    ("CNV", "ulx3s-85f"),
)
PLACED = (("TFC", "icebreaker"), ("SFC", "ulx3s-25f"))
UNTUNED = 5
PREDICTED_SAMPLES = 1_000_000
# A child's peak memory starts at its parent's, so a small process stands between.
METER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print([usage.ru_utime + usage.ru_stime, usage.ru_maxrss])
sys.exit(status)
"""


def model_file(name: str, scratch: Path) -> Path:
    """A trained model from the corpus, or a random one with the widths that `name` spells."""
    if name in TRAINED:
        return corpus_folder() / TRAINED[name]
    path = scratch / f"{name}.npz"
    native.save(random_network([int(width) for width in name.split("-")]), path)
    return path


def run_verb(scratch: Path, *arguments: object) -> tuple[Row, Row]:
    """A command's JSON, and its cost with an empty cache. Memory is the largest process's."""
    program = Path(sys.executable).with_name("xnorforge")
    cold = os.environ | {"XNORFORGE_CACHE": str(scratch / "cache")}
    start = time.monotonic()
    command: list[Any] = [sys.executable, "-c", METER, program, *map(str, arguments), "--json"]
    done = subprocess.run(command, cwd=scratch, env=cold, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise ToolError(f"xnorforge {arguments[0]} failed: {done.stdout}")
    facts, (cpu_seconds, kilobytes) = map(json.loads, done.stdout.splitlines())
    seconds = round(time.monotonic() - start, 1)
    return facts, {"seconds": seconds, "CPU seconds": round(cpu_seconds, 1), "MB": kilobytes >> 10}


def tool_rows() -> Iterator[Row]:
    """Import, plan for every board, generate, and simulate 10,000 samples with nothing cached."""
    for name, board in TIMED:
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            model = model_file(name, scratch)
            features = load_model(model).encoder.features
            np.save(scratch / "data.npy", _noise(10_000, features, name))
            scale = ("--input-scale", "1/255" if model.suffix == ".onnx" else "1")
            for verb in (
                ("convert", model, *scale, "-o", "model.npz"),
                ("info", "model.npz"),
                ("generate", "model.npz", "--board", board, "-o", "out"),
                ("verify", "model.npz", "--board", board, "--data", "data.npy"),
            ):
                yield {
                    "model": name,
                    "board": board,
                    "verb": verb[0],
                    **run_verb(scratch, *verb)[1],
                }


def predict_rows() -> Iterator[Row]:
    """The golden model of TFC on a million samples, by command and by call."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        model, data = model_file("TFC", scratch), scratch / "data.npy"
        file = np.lib.format.open_memmap(data, "w+", np.uint8, (PREDICTED_SAMPLES, 784))
        for start in range(0, PREDICTED_SAMPLES, 10_000):
            file[start : start + 10_000] = _noise(10_000, 784, "TFC")
        _, cost = run_verb(scratch, "predict", model, "--input-scale", "1/255", "--data", data)
        yield {"way": "command", "samples/s": round(PREDICTED_SAMPLES / cost["seconds"]), **cost}
        network, began = load_model(model, input_scale="1/255"), time.monotonic()
        predict(network, file)
        yield {"way": "call", "samples/s": round(PREDICTED_SAMPLES / (time.monotonic() - began))}


def _noise(samples: int, features: int, model: str) -> Any:
    levels = 256 if model in TRAINED else 2
    return np.random.default_rng(0).integers(0, levels, (samples, features), np.uint8)


def board_rows() -> Iterator[Row]:
    return (_build(*case) for case in BUILT)


def few_bit_rows() -> Iterator[Row]:
    """The time of `info` includes the import, and the plans for every chip."""
    for name, board in FEW_BIT:
        with tempfile.TemporaryDirectory() as folder:
            _, info = run_verb(Path(folder), "info", model_file(name, Path(folder)))
        yield _build(name, board) | {"info, CPU seconds": info["CPU seconds"]}


def cnn_rows() -> Iterator[Row]:
    return (_build(*case) for case in CONVOLUTIONAL)


def placer_rows() -> Iterator[Row]:
    """Whole chips under each placer, with one seed each."""
    for name, board in PLACED:
        for placer in PLACERS:
            yield _build(name, board, "--placer", placer, "--seeds", "1")


def untuned_rows() -> Iterator[Row]:
    """The first random shapes, with one seed each."""
    names = ("-".join(map(str, widths)) for widths in islice(random_shapes(), UNTUNED))
    return side_by_side(_build, ((name, "icebreaker", "--seeds", "1") for name in names))


def largest_rows() -> Iterator[Row]:
    return (_build(*case, "--seeds", "1") for case in LARGEST)


def _build(name: str, board: str, *options: str) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        scratch, model = Path(folder), Path(folder) / "model.npz"
        run_verb(scratch, "convert", model_file(name, scratch), *INPUTS.get(name, ()), "-o", model)
        return {"model": name, **build_row(scratch, model, board, *options)}


def build_row(scratch: Path, model: Path, board: str, *options: str) -> Row:
    facts, cost = run_verb(scratch, "build", model, "--board", board, *options, "-o", "out")
    network, rate = native.load(model), facts["inferences_per_second"]
    return {
        "shape": network.shape,
        "board": board,
        "options": " ".join(options),
        "inferences/s": round(rate),
        "over the link": round(facts["link_inferences_per_second"]),
        "billion synapses/s": round(rate * network.synapses / 1e9, 1),
        "latency, ns": round(1000 * facts["latency_cycles"] / facts["clock_mhz"]),
        "MHz": round(facts["clock_mhz"], 2),
        "reaches, MHz": round(facts["fmax_mhz"], 1),
        "cells": facts["luts"],
        "block RAMs": facts["brams"],
        "placed by": facts["placer"],
        "seeds": facts["seeds_tried"],
        "fill": facts["fill"],
        **cost,
    }
