"""What `doctor` checks. It downloads nothing, and opens no board."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from serial.tools.list_ports import comports

from xnorforge.base.cache import cache_root
from xnorforge.base.errors import ToolError
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.catalog.board import Board
from xnorforge.boards.flow.toolchain import run_tool
from xnorforge.boards.host import usb
from xnorforge.boards.host.flash import missing_programmer
from xnorforge.sim import toolchain

OK, NOTE, PROBLEM = "ok", "note", "problem"


class Finding(NamedTuple):
    subject: str
    status: str
    detail: str


def check_up(board: Board | None = None) -> list[Finding]:
    """What only some boards need is a problem when `board` is one of them, and else a note."""
    boards = list(BOARDS.values()) if board is None else [board]
    lacking = NOTE if board is None else PROBLEM
    nextpnrs = sorted({each.chip.nextpnr for each in boards})
    programmers = sorted({each.programmer for each in boards if each.programmer})
    return [
        _cache(),
        *map(_flow_tool, ["yosys", *nextpnrs]),
        _verilator(),
        *(_programmer(name, lacking) for name in programmers),
        *_usb(boards, lacking),
    ]


def _cache() -> Finding:
    root = cache_root()
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError as error:
        remedy = "XNORFORGE_CACHE names another folder."
        return Finding("cache", PROBLEM, f"cannot write in {root}: {error.strerror}. {remedy}")
    return Finding("cache", OK, str(root))


def _flow_tool(name: str) -> Finding:
    try:
        return Finding(name, OK, run_tool(name, ["--version"], Path.cwd()).strip().splitlines()[-1])
    except ToolError as error:
        return Finding(name, PROBLEM, str(error))


def _verilator() -> Finding:
    lack = toolchain.what_path_lacks()
    if lack and not toolchain.is_fetched() and not os.environ.get(toolchain.OPT_OUT):
        return Finding("verilator", NOTE, f"{lack}, so the first simulation will download one")
    try:
        env = toolchain.environment()
    except ToolError as error:
        return Finding("verilator", PROBLEM, str(error))
    version, path = toolchain.verilator_version(env), shutil.which("verilator", path=env["PATH"])
    if version is None:
        return Finding(
            "verilator", PROBLEM, f"{path} does not run; delete {toolchain.fetched_prefix()}"
        )
    return Finding("verilator", OK, f"{version}, {path}")


def _programmer(name: str, lacking: str) -> Finding:
    path = shutil.which(name)
    return Finding(name, OK, path) if path else Finding(name, lacking, missing_programmer(name))


def _usb(boards: Sequence[Board], lacking: str) -> Iterator[Finding]:
    usb_ids = {usb_id for board in boards for usb_id in board.usb_ids}
    for node, usb_id in usb.plugged_in(usb_ids).items():
        if usb.may_use(node):
            yield Finding("USB", OK, f"{usb_id} at {node}")
        else:
            yield Finding("USB", PROBLEM, usb.permission_remedy(node, usb_id))
    # A board with no bridge of its own may be behind any adapter.
    ports = [
        Path(port.device)
        for port in comports()
        if port.vid is not None and (not usb_ids or f"{port.vid:04x}:{port.pid:04x}" in usb_ids)
    ]
    if not ports:
        yield Finding(
            "serial port", lacking, "no board is plugged in; `infer --port virtual` needs none"
        )
    for port in ports:
        if not port.is_absolute() or usb.may_use(port):  # Windows's COM ports are not files
            yield Finding("serial port", OK, str(port))
        else:
            remedy = "Join its group (`sudo usermod -aG dialout $USER` on Debian) and log in again."
            yield Finding("serial port", PROBLEM, f"you may not use {port}. {remedy}")
