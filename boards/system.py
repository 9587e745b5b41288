"""All that a board runs: the core and the link."""

from amaranth.lib import wiring

from xnorforge.boards.deployment import layout_of
from xnorforge.compiler.design import Design
from xnorforge.hw.families import FABRICS
from xnorforge.hw.link.link import Link


def board_system(design: Design, family: str | None = None) -> wiring.Component:
    """A component in `sync` with the ports `rx`, `tx` and `baud_step`."""
    return Link(design.core(family), layout_of(design), FABRICS[family])
