"""Samples through a Wishbone core's registers, by its own C driver."""

import tempfile
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np

from xnorforge.base.programs import run
from xnorforge.compiler.export.budget import Budget
from xnorforge.compiler.export.c.cores import core_sources
from xnorforge.compiler.export.files import core_verilog
from xnorforge.compiler.export.wishbone import WishboneCore
from xnorforge.model.golden import Codes
from xnorforge.sim.verilator import compile_simulator

# The streams behind the registers have met all the samples already.
SAMPLES = Budget(fewest=4, most=1000, products=1 << 30, clocks=1 << 22)


def check_registers(core: WishboneCore, inputs: Codes) -> list[str]:
    """What goes wrong with the first of these samples."""
    inputs = inputs[: SAMPLES.samples(core.design)]
    driver = {"registers.cpp": files(__package__).joinpath("registers.cpp").read_text("utf-8")}
    driver |= core_sources(replace(core, name="core"))
    program = compile_simulator({"core.v": core_verilog(core), **driver}, core.name)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "samples.bin").write_bytes(core.ports.pack(inputs).tobytes())
        if fault := run([program, str(len(inputs))], folder):
            return [fault]
        words = np.fromfile(folder / "answers.bin", np.uint8).reshape(len(inputs), -1)
    wrong = (core.ports.unpack(words) != core.design.evaluate(inputs)).any(axis=1).sum()
    return [f"{wrong} of {len(inputs)} answers were wrong through the registers"] if wrong else []
