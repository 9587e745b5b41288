"""The virtual board's SPI pins, behind the line that a real controller has."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files

from xnorforge.boards.host.line import Line
from xnorforge.boards.host.spi import SpiLine
from xnorforge.boards.manifest import Build
from xnorforge.sim.virtual.board import Bridge, VirtualBoard


def arguments(clock_hz: float, baud: int) -> tuple[float, ...]:
    return (clock_hz / baud,)


@contextmanager
def open_line(board: VirtualBoard, build: Build) -> Iterator[Line]:
    with closing(board):
        yield SpiLine("the virtual board", build.baud, board.transfer)


BRIDGE = Bridge(files(__package__) / "spi.h", arguments, open_line)
