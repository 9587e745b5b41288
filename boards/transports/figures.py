"""What each link of a board would carry and cost, for `info` and the report."""

from typing import NamedTuple

from xnorforge.boards.catalog.board import Board
from xnorforge.boards.host.payloads import link_rate
from xnorforge.boards.transports import TRANSPORTS, Transport
from xnorforge.compiler.estimate import link_cells
from xnorforge.compiler.outline import Outline
from xnorforge.compiler.ports import Ports


class LinkFigures(NamedTuple):
    """The rate is the line's at its fastest, if the core keeps up. The cells are an estimate."""

    inferences_per_second: float
    luts: int
    brams: int


def link_figures(transport: Transport, board: Board, core: Outline, ports: Ports) -> LinkFigures:
    fastest = transport.bytes_per_second(max(transport.allowed_bauds(board)))
    cells, brams = transport.surcharge(board)
    return LinkFigures(link_rate(ports, fastest), link_cells(core) + cells, brams)


def every_link(board: Board, core: Outline, ports: Ports) -> dict[str, LinkFigures]:
    """By their names, those that the board can have."""
    transports = (kind() for kind in TRANSPORTS.values())
    return {t.name: link_figures(t, board, core, ports) for t in transports if t.suits(board)}
