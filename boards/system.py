"""All that a board runs: the core and the link."""

from xnorforge.boards.catalog.board import Board
from xnorforge.boards.deployment import layout_of
from xnorforge.boards.manifest import VERILOG_TOP
from xnorforge.boards.transports import DEFAULT_TRANSPORT, Transport
from xnorforge.compiler.design import Design
from xnorforge.compiler.export.verilog import to_verilog
from xnorforge.hw.families import FABRICS
from xnorforge.hw.link.link import Link


def board_verilog(design: Design, board: Board, transport: Transport) -> str:
    """The portable form of `board_system`, and the modules that it takes from a library."""
    system = board_system(design, transport=transport)
    return to_verilog(system, VERILOG_TOP) + transport.library(board)


def board_system(
    design: Design, family: str | None = None, transport: Transport = DEFAULT_TRANSPORT
) -> Link:
    """A component in `sync`, whose ports are the transport's pins and settings."""
    fabric = FABRICS[family]
    return Link(transport.gateware(fabric), design.core(family), layout_of(design), fabric)
