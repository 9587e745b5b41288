"""Programming a board, with its usual programmer."""

import logging
import re
import shlex
import shutil
import time
from pathlib import Path
from typing import NamedTuple

from xnorforge.base.errors import InputError, ToolError
from xnorforge.base.programs import ProgramError, run
from xnorforge.boards.catalog.board import Board
from xnorforge.boards.host import usb
from xnorforge.boards.manifest import Build

SOURCES = {
    "dfu-util": "Install it (Debian and Ubuntu: `apt install dfu-util`)",
    "iceprog": "Install IceStorm (Debian and Ubuntu: `apt install fpga-icestorm`)",
    "openFPGALoader": "Install it (Debian and Ubuntu: `apt install openfpgaloader`)",
    "icesprog": "Build it from tools/src in github.com/wuxx/icesugar, or copy the bitstream to "
    "the board's iCELink drive",
}
# A programmer gets this long to start, and then must keep up this rate.
START_SECONDS, SLOWEST_BYTES_PER_SECOND = 30, 4000
# What iceprog says as it begins to wait for ever, and as it ends with status 0 all the same.
NO_FLASH = re.compile(r"^flash ID: 0xFF 0xFF", re.MULTILINE)
CDONE = re.compile(r"^cdone: (\w+)", re.MULTILINE)

log = logging.getLogger(__name__)


class Programming(NamedTuple):
    """`memory` is "sram", which lasts until power-off, or "flash"."""

    memory: str
    command: list[str]


def flash(build: Build, write_flash: bool = False, cable: str | None = None) -> Programming:
    """Load SRAM, unless asked to write the flash or the board has no other way."""
    board = build.board
    programming = plan_programming(board, build.bitstream.absolute(), write_flash, cable)
    programmer = programming.command[0]
    if not shutil.which(programmer):
        raise ToolError(missing_programmer(programmer))
    log.info(
        "Writing the %s of %s: %s", programming.memory, board.name, shlex.join(programming.command)
    )
    seconds = START_SECONDS + build.bitstream.stat().st_size / SLOWEST_BYTES_PER_SECOND
    deadline = time.monotonic() + seconds

    def watch(output: str) -> None:
        if NO_FLASH.search(output):
            raise _failure(board, "the flash chip does not answer (its ID reads 0xFF)")
        if time.monotonic() > deadline:
            last_line = "".join(output.splitlines()[-1:])
            raise _failure(
                board, f"{programmer} was stopped after {seconds:.0f} s at {last_line!r}"
            )

    try:
        output = run(programming.command, Path.cwd(), watch=watch)
    except ProgramError as error:
        raise ToolError(f"{error}\n{_remedy(board)}") from error
    if CDONE.findall(output)[-1:] == ["low"]:
        raise _failure(board, "the FPGA did not start with the bitstream (cdone: low)")
    return programming


def _failure(board: Board, problem: str) -> ToolError:
    advice = f"Check that the board is a {board.name}, and its jumpers and power; then try again."
    return ToolError(f"{problem}. {advice} {board.note}".strip())


def plan_programming(
    board: Board, bitstream: Path, write_flash: bool, cable: str | None
) -> Programming:
    memory = "flash" if write_flash or board.sram is None else "sram"
    options = board.flash if memory == "flash" else board.sram
    if board.programmer is None or options is None:
        raise InputError(
            f"the board file of {board.name} does not give `programmer` and `{memory}`; "
            f"add them and build again, or program {bitstream} yourself"
        )
    arguments = list(options)
    if cable is not None:
        if board.programmer != "openFPGALoader":
            raise InputError(f"--cable is for openFPGALoader; {board.name} uses {board.programmer}")
        if "--cable" in arguments:
            start = arguments.index("--cable")
            del arguments[start : start + 2]
        arguments += ["--cable", cable]
    return Programming(memory, [board.programmer, *arguments, str(bitstream)])


def missing_programmer(name: str) -> str:
    return f"{name} is not on PATH. {SOURCES[name]}."


def _remedy(board: Board) -> str:
    """The programmers say much the same for a missing board as for a forbidden one."""
    advice = "Check the USB cable, and close any other program that uses the board."
    if usb.can_list() and board.usb_ids:
        devices = usb.plugged_in(board.usb_ids)
        if not devices:
            advice = (
                f"No {board.name} (USB {' or '.join(board.usb_ids)}) is plugged in. "
                "Plug it in, with a cable that carries data."
            )
        for node, usb_id in devices.items():
            if not usb.may_use(node):
                return usb.permission_remedy(node, usb_id)
    return f"{advice} {board.note}".strip()
