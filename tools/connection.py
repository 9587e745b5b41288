"""From a build folder to a board that answers."""

import logging
from contextlib import ExitStack
from pathlib import Path

from xnorforge.boards.host.accelerator import Accelerator
from xnorforge.boards.manifest import Build, read_build
from xnorforge.sim.virtual import virtual_line

VIRTUAL = "virtual"


def connect(build: Build | Path | str, port: str | None = None) -> Accelerator:
    """The board that runs a build, at its USB identity or its IP address unless `port` is given.

    The port "virtual" starts a simulated board. Close the result, or use it in a `with`.
    """
    if not isinstance(build, Build):
        build = read_build(Path(build))
    if port == VIRTUAL:
        logging.getLogger(__name__).info("starting the virtual board")
        line = virtual_line(build)
    else:
        line = build.transport.open(build.board, build.baud, port)
    with ExitStack() as resources:
        accelerator = Accelerator(build.deployment, build.clock_hz, resources.enter_context(line))
        accelerator.resources.push(resources.pop_all())
    return accelerator
