"""Verilog models of an iCE40's cells, all of which Yosys has."""

from xnorforge.sim.family import SimFamily, yosys_library


def _cell_models() -> str:
    # This leaves out the library's default values for ports.
    return "`define NO_ICE40_DEFAULT_ASSIGNMENTS\n" + yosys_library("ice40/cells_sim.v")


ICE40 = SimFamily(_cell_models)
