"""TFC behind the fast links: built with one seed, and then timed on the virtual board's pins."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.commands import TRAINED
from bench.link import UNUSED_IP
from bench.trained_cnns import corpus_folder
from xnorforge.base.errors import CheckError
from xnorforge.boards.host.accelerator import Accelerator
from xnorforge.boards.manifest import Build
from xnorforge.model.data import read_samples
from xnorforge.model.golden import predict
from xnorforge.model.importers import load_model
from xnorforge.model.network import Network
from xnorforge.model.reading import Array
from xnorforge.sim.virtual import BRIDGES, start_board
from xnorforge.tools.workflow import build

#: A board, the options of its link, and as many images as are quick to simulate.
CASES: tuple[tuple[str, dict[str, Any], int], ...] = (
    ("icebreaker", {"link": "spi"}, 1000),
    ("colorlight-5a-75b", {"link": "ethernet", "ip": UNUSED_IP}, 10_000),
)


def tfc_and_images() -> tuple[Network, Array]:
    network = load_model(corpus_folder() / TRAINED["TFC"], input_scale="1/255")
    return network, read_samples(corpus_folder() / "mnist/t10k-images-idx3-ubyte.gz").data


def link_rate_rows() -> Iterator[dict[str, Any]]:
    network, images = tfc_and_images()
    for board, link, count in CASES:
        with tempfile.TemporaryDirectory() as folder:
            yield measure(build(network, board, Path(folder), seeds=1, **link), images[:count])


def measure(made: Build, images: Array) -> dict[str, Any]:
    """Every clock of one call counts, from the first byte of the greeting to the last report."""
    simulator, facts = start_board(made), made.facts
    with BRIDGES[made.transport.name].open(simulator, made) as line:
        board = Accelerator(made.deployment, made.clock_hz, line)
        if (board.predict(images) != predict(made.network, images)).any() or board.faults:
            raise CheckError(f"the {made.transport.title} link gave wrong answers, or had faults")
        seconds = simulator.clocks / made.clock_hz
    return {
        "link": made.transport.title,
        "board": made.board.name,
        "images": len(images),
        "images/s on the wire": round(len(images) / seconds),
        "core, inferences/s": round(facts["inferences_per_second"]),
        "MHz": round(facts["clock_mhz"], 2),
        "reaches, MHz": round(facts["fmax_mhz"], 1),
        "link's clock reaches, MHz": round(min(facts["link_clocks_fmax_mhz"].values(), default=0))
        or "",
        "cells": facts["luts"],
        "block RAMs": facts["brams"],
    }
