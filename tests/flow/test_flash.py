"""No test here runs a real programmer, except to read its help."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from xnorforge.base.errors import InputError
from xnorforge.base.programs import run
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.host import flash, usb
from xnorforge.boards.host.flash import plan_programming
from xnorforge.tools import checkup


@pytest.fixture
def bus(tmp_path, monkeypatch):
    """An empty USB bus. Calling the result plugs in an FT2232H."""
    monkeypatch.setattr(usb, "SYSFS", tmp_path / "sysfs")
    monkeypatch.setattr(usb, "NODES", tmp_path / "nodes")
    monkeypatch.setattr(checkup, "comports", list)
    (usb.SYSFS / "1-2:1.0").mkdir(parents=True)

    def plug(allowed):
        (usb.SYSFS / "1-2").mkdir()
        files = {"idVendor": "0403", "idProduct": "6010", "busnum": 1, "devnum": 7}
        for name, text in files.items():
            (usb.SYSFS / "1-2" / name).write_text(f"{text}\n")
        if allowed:
            (usb.NODES / "001").mkdir(parents=True)
            (usb.NODES / "001" / "007").touch()

    return plug


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """The only folder on PATH."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return tmp_path / "bin"


def install(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(
    ("board", "write_flash", "cable", "memory", "words"),
    [
        ("icebreaker", False, None, "flash", "iceprog"),
        ("hx8k-breakout", False, None, "sram", "iceprog -S"),
        ("hx8k-breakout", True, None, "flash", "iceprog"),
        ("icesugar", False, None, "flash", "icesprog -w"),
        ("icesugar-pro", False, None, "flash", "icesprog -w"),
        ("ulx3s-85f", False, None, "sram", "openFPGALoader --board ulx3s --write-sram"),
        ("ulx3s-85f", True, None, "flash", "openFPGALoader --board ulx3s --write-flash"),
        ("versa-ecp5", False, "tigard", "sram", "openFPGALoader --write-sram --cable tigard"),
    ],
)
def test_sram_is_loaded_where_the_board_allows(board, write_flash, cable, memory, words):
    programming = plan_programming(BOARDS[board], Path("/b"), write_flash, cable)
    assert programming == (memory, [*words.split(), "/b"])


def test_what_a_board_cannot_do_is_refused():
    with pytest.raises(InputError, match="--cable is for openFPGALoader"):
        plan_programming(BOARDS["icestick"], Path("/b"), False, "ft232")
    with pytest.raises(InputError, match="does not give `programmer` and `flash`"):
        plan_programming(replace(BOARDS["ulx3s-25f"], flash=None), Path("/b"), True, None)


@pytest.mark.parametrize(
    ("programmer", "questions"),
    [("iceprog", ["--help"]), ("openFPGALoader", ["--help", "--list-boards", "--list-cables"])],
)
def test_every_argument_is_in_the_programmers_own_help(programmer, questions, tmp_path):
    known = {word for ask in questions for word in run([programmer, ask], tmp_path).split()}
    boards = [board for board in BOARDS.values() if board.programmer == programmer]
    used = {word for board in boards for word in (*(board.sram or ()), *board.flash)}
    assert used
    assert used <= known


def test_the_programmer_gets_the_bitstream(built, programs, command):
    build = built("icebreaker")
    install(programs / "iceprog", 'echo "$@" > "$0.arguments"; echo cdone: low; echo cdone: high')
    status, facts = command("flash", os.path.relpath(build.folder))
    assert (status, facts["memory"]) == (0, "flash")
    assert Path((programs / "iceprog.arguments").read_text().strip()).samefile(build.bitstream)


@pytest.mark.parametrize(
    ("installed", "allowed", "remedy"),
    [
        (False, None, "apt install fpga-icestorm"),
        (True, None, "No icebreaker (USB 0403:6010) is plugged in"),
        (True, False, 'ATTRS{idProduct}=="6010", TAG+="uaccess"'),
        (True, True, "close any other program"),
    ],
)
def test_each_failure_gets_its_remedy(built, programs, bus, command, installed, allowed, remedy):
    if installed:
        install(programs / "iceprog", "echo no device; exit 2")
    if allowed is not None:
        bus(allowed)
    status, facts = command("flash", built("icebreaker").folder)
    assert status == 1
    assert remedy in facts["error"]


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("echo cdone: high; echo VERIFY OK; echo cdone: low", "did not start"),
        ("echo flash ID: 0xFF 0xFF 0xFF 0xFF; exec /bin/sleep 100", "flash chip does not answer"),
        ("echo programming..; exec /bin/sleep 100", "stopped after 1 s at 'programming..'"),
    ],
)
def test_a_programmer_that_fails_quietly_or_hangs(
    built, programs, command, monkeypatch, script, complaint
):
    monkeypatch.setattr(flash, "START_SECONDS", 1)
    monkeypatch.setattr(flash, "SLOWEST_BYTES_PER_SECOND", 1e9)
    install(programs / "iceprog", script)
    status, facts = command("flash", built("icebreaker").folder)
    assert status == 1
    assert complaint in facts["error"]


def problems(facts):
    return [check["subject"] for check in facts["checks"] if check["status"] == "problem"]


def test_doctor_insists_only_on_the_board_that_is_named(bus, command):
    status, facts = command("doctor")
    assert (status, problems(facts)) == (0, [])
    assert {"yosys", "nextpnr-ecp5", "verilator"} < {check["subject"] for check in facts["checks"]}
    status, facts = command("doctor", "--board", "icestick")
    assert (status, problems(facts)) == (1, ["serial port"])


def test_doctor_finds_a_missing_programmer_and_a_forbidden_board(bus, programs, command):
    bus(allowed=False)
    status, facts = command("doctor", "--board", "icestick")
    assert (status, problems(facts)) == (1, ["iceprog", "USB", "serial port"])
