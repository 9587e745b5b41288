"""Whole data sets through the Verilog, with a compiled driver."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xnorforge.base.programs import run
from xnorforge.hw.link.format import whole_bytes
from xnorforge.model.blocks import pieces
from xnorforge.model.golden import Codes
from xnorforge.model.network import Integers
from xnorforge.sim.simulator import Simulator


class Run(NamedTuple):
    """The answers that came, with the clock of each and of each sample's first beat.

    Clocks count from the first beat of all. The first sample goes through alone.
    """

    answers: Integers
    clocks: Integers
    starts: Integers


def run_samples(
    simulator: Simulator,
    inputs: Codes,
    gaps: float = 0,
    stalls: float = 0,
    image: bytes | None = None,
) -> Run:
    """`gaps` and `stalls` are the chances, in each clock, that the input and the output wait.

    `image` replaces the design's own weights.
    """
    ports = simulator.core.ports
    beats_in = (whole_bytes(ports.input_width), ports.beats)
    beats_out = (simulator.answer_beat_bytes, simulator.answer_beats)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with (folder / "beats.bin").open("wb") as file:
            for rows in pieces(len(inputs), ports.codes):
                file.write(ports.pack(inputs[rows]).tobytes())
        (folder / "image.bin").write_bytes(image or simulator.design.image or b"")
        sizes = (*beats_in, *beats_out, simulator.patience, round(100 * gaps), round(100 * stalls))
        run([simulator.program, *map(str, sizes)], folder)

        clocks = np.fromfile(folder / "clocks.bin", np.int64)
        starts = np.fromfile(folder / "starts.bin", np.int64)
        size = beats_out[0] * beats_out[1]
        words = np.fromfile(folder / "answers.bin", np.uint8, len(clocks) * size).reshape(-1, size)
    origin = starts[:1].sum()
    return Run(ports.unpack(words), clocks - origin, starts - origin)
