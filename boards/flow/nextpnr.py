"""Running nextpnr, and reading its progress and its complaints from its log."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from xnorforge.base.errors import InputError
from xnorforge.base.programs import ProgramError
from xnorforge.boards.catalog.chip import Chip
from xnorforge.boards.flow.errors import NoFitError
from xnorforge.boards.flow.toolchain import run_tool

# nextpnr weighs each path against the worst one, so any goal out of reach gives its best effort.
GOAL = ("--freq=400", "--timing-allow-fail")
ROUTER_STEP = re.compile(r"^Info:\s+(\d+) \|.*\|\s+(\d+)\|\s+[\d.]+\s+([\d.]+)\|", re.MULTILINE)
NO_ROOM = re.compile(
    r"^\w+: (.*(unable to (place|find)|failed to (place|route|expand|find)|routing design).*)",
    re.MULTILINE | re.IGNORECASE,
)
BAD_BOARD = re.compile(
    r"^ERROR: (.*(?:package|IO_TYPE|IO type|IO standard|IO pin).*)", re.MULTILINE
)
ILLEGAL_PLACEMENT = re.compile(
    r"^\w+: (.*(is not valid for cell|cannot be bound to|No Bel named|validity check failed).*)",
    re.MULTILINE,
)
# Of a thousand arcs each, with no new low. Fewer would give up on a router that is only slow.
STALL_STEPS = 30


@dataclass(frozen=True)
class RouterProgress:
    """How far the router is: the arcs that it has left, and the seconds that it has spent."""

    arcs_left: int
    seconds: float


# Told of the router's progress, or None before it starts. It may raise to stop the run.
Watch = Callable[[RouterProgress | None], None]


def unwatched(progress: RouterProgress | None) -> None:
    pass


def run_nextpnr(chip: Chip, options: Sequence[str], folder: Path, watch: Watch) -> str:
    try:
        return run_tool(
            chip.nextpnr,
            [*chip.nextpnr_options, *GOAL, *options],
            folder,
            lambda log: watch(router_progress(log)),
        )
    except ProgramError as error:
        raise explain_failure(error) from None


def router_progress(log: str) -> RouterProgress | None:
    """Read nextpnr's log so far. Its router never gives up, so we do once it stops gaining."""
    steps = ROUTER_STEP.findall(log)
    if not steps:
        return None
    arcs_left = [int(arcs) for _, arcs, _ in steps]
    if len(steps) - arcs_left.index(min(arcs_left)) > STALL_STEPS:
        raise NoFitError(f"the router is stuck with {min(arcs_left):,} connections left")
    return RouterProgress(arcs_left[-1], float(steps[-1][2]))


def explain_failure(error: ProgramError) -> Exception:
    if complaint := BAD_BOARD.search(error.log):
        return InputError(f"check the board's package, pins and standards: {complaint[1]}")
    if failure := NO_ROOM.search(error.log) or ILLEGAL_PLACEMENT.search(error.log):
        return NoFitError(f"nextpnr says: {failure[1]}")
    return error
