"""The LiteX example: a RISC-V CPU runs the generated C against the generated Verilog."""

import sys
from pathlib import Path

import numpy as np

from bench.designs import random_codes, random_network
from xnorforge import compile_model, predict
from xnorforge.base.programs import run
from xnorforge.compiler.export.files import write_core
from xnorforge.compiler.export.wishbone import WishboneCore
from xnorforge.sim.verilator import compile_simulator

EXAMPLE = Path(__file__).parents[2] / "examples/litex_soc"


def test_the_cpu_loads_the_weights_and_gets_each_class_by_interrupt(tmp_path):
    network, soc = random_network((40, 24, 12)), tmp_path / "soc"
    design = compile_model(network, cycles=100, reloadable=True, width=32)
    write_core(WishboneCore(design, "net"), tmp_path / "core")
    run([sys.executable, EXAMPLE / "soc.py", "core", "soc"], tmp_path)

    sources = {path.name: path.read_text() for path in (*soc.glob("*.v"), EXAMPLE / "simulate.cpp")}
    data = random_codes(network, 20).astype(np.uint8)
    data.tofile(soc / "samples.bin")
    printed = run([compile_simulator(sources, "soc"), "samples.bin", str(len(data))], soc)
    assert printed.split() == list(map(str, predict(network, data)))
    assert len(set(printed.split())) > 3
