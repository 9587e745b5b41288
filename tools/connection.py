"""From a build folder to a board that answers."""

import logging
from contextlib import ExitStack
from pathlib import Path

from xnorforge.boards.host.accelerator import Accelerator
from xnorforge.boards.host.serial_ports import find_port, open_port
from xnorforge.boards.manifest import VERILOG_TOP, Build, read_build
from xnorforge.sim import virtual

VIRTUAL = "virtual"


def connect(build: Build | Path | str, port: str | None = None) -> Accelerator:
    """The board that runs a build, found by its USB identity unless `port` names it.

    The port "virtual" starts a simulated board. Close the result, or use it in a `with`.
    """
    if not isinstance(build, Build):
        build = read_build(Path(build))
    with ExitStack() as resources:
        if port == VIRTUAL:
            logging.getLogger(__name__).info("starting the virtual board")
            sources = {build.verilog.name: build.verilog.read_text(encoding="utf-8")}
            program = virtual.compile_board(sources, VERILOG_TOP)
            board = virtual.VirtualBoard(program, build.clock_hz, build.baud)
            name = resources.enter_context(virtual.serial_port(board))
            line = open_port(name, build.baud, virtual.PATIENCE_SECONDS)
        else:
            line = open_port(port or find_port(build.board), build.baud)
        accelerator = Accelerator(build.deployment, build.clock_hz, resources.enter_context(line))
        accelerator.resources.push(resources.pop_all())
    return accelerator
