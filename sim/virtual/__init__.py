"""The virtual board: a whole board design under Verilator, reached as a real one is."""

from contextlib import AbstractContextManager

from xnorforge.boards.host.line import Line
from xnorforge.boards.manifest import VERILOG_TOP, Build
from xnorforge.sim.virtual import spi, uart
from xnorforge.sim.virtual.board import Bridge, VirtualBoard, compile_board

BRIDGES: dict[str, Bridge] = {"uart": uart.BRIDGE, "spi": spi.BRIDGE}


def virtual_line(build: Build) -> AbstractContextManager[Line]:
    """Start a simulated board, which stops when the line is closed."""
    bridge = BRIDGES[build.transport.name]
    sources = {build.verilog.name: build.verilog.read_text(encoding="utf-8")}
    program = compile_board(sources, VERILOG_TOP, bridge.header)
    board = VirtualBoard(program, bridge.arguments(build.clock_hz, build.baud))
    return bridge.open(board, build)
