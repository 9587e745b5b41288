"""The virtual board: a whole board design under Verilator, reached as a real one is."""

from contextlib import AbstractContextManager

from xnorforge.boards.host.line import Line
from xnorforge.boards.manifest import VERILOG_TOP, Build
from xnorforge.sim.families import SIM_FAMILIES
from xnorforge.sim.virtual import ethernet, spi, uart
from xnorforge.sim.virtual.board import Bridge, VirtualBoard, compile_board

BRIDGES: dict[str, Bridge] = {"uart": uart.BRIDGE, "spi": spi.BRIDGE, "ethernet": ethernet.BRIDGE}


def virtual_line(build: Build) -> AbstractContextManager[Line]:
    """Start a simulated board, which stops when the line is closed."""
    return BRIDGES[build.transport.name].open(start_board(build), build)


def start_board(build: Build) -> VirtualBoard:
    bridge = BRIDGES[build.transport.name]
    sources = {build.verilog.name: build.verilog.read_text(encoding="utf-8")}
    if build.transport.uses_pin_cells:
        sources["pin_cells.v"] = SIM_FAMILIES[build.board.chip.family].pin_models()
    program = compile_board(sources, VERILOG_TOP, bridge.header)
    return VirtualBoard(program, bridge.arguments(build.clock_hz, build.baud))
