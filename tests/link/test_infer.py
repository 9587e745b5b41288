"""`infer` and `connect`, through a real serial port."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from tests.link import bench
from xnorforge.base.errors import InputError, ToolError
from xnorforge.boards import deployment
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.host import serial_ports
from xnorforge.boards.host.accelerator import Accelerator
from xnorforge.boards.manifest import Build, write_build
from xnorforge.model import golden, native
from xnorforge.sim.virtual import uart
from xnorforge.sim.virtual.board import VirtualBoard
from xnorforge.tools.cli import main
from xnorforge.tools.connection import connect

NETWORK = bench.CASES["reloadable"][0]
DATA = bench.data_for("reloadable", 500).astype(np.float32)


@pytest.fixture
def folder(tmp_path):
    built = bench.deployment("reloadable")
    build = Build(tmp_path, BOARDS["icebreaker"], built, bench.CLOCK_HZ, bench.BAUD, {})
    write_build(build, b"no bitstream", bench.verilog("reloadable"))
    np.save(tmp_path / "x.npy", DATA)
    return tmp_path


def new_simulator():
    return VirtualBoard(bench.program("reloadable"), uart.arguments(bench.CLOCK_HZ, bench.BAUD))


@pytest.fixture
def port():
    with uart.serial_port(new_simulator()) as name:
        yield name


def infer(capsys, *arguments):
    status = main(["infer", *map(str, arguments), "--json"])
    return status, json.loads(capsys.readouterr().out)


def test_virtual_board_with_labels_and_self_test(folder, capsys):
    expected = golden.predict(NETWORK, DATA)
    np.save(folder / "y.npy", np.concatenate([expected[:-3], (expected[-3:] + 1) % 4]))
    files = "--data", folder / "x.npy", "--labels", folder / "y.npy", "--out", folder / "p.npy"
    children = psutil.Process().children()
    status, facts = infer(capsys, folder, "--port", "virtual", "--self-test", *files)
    assert (status, facts["samples"], facts["correct"], facts["faults"]) == (0, 500, 497, 0)
    assert facts["self_test"]["passed"]
    np.testing.assert_array_equal(np.load(folder / "p.npy"), expected, strict=True)
    assert psutil.Process().children() == children


def test_new_weights(folder, capsys):
    native.save(bench.OTHER_WEIGHTS, folder / "new.npz")
    files = "--data", folder / "x.npy", "--model", folder / "new.npz", "--out", folder / "p.npy"
    assert infer(capsys, folder, "--port", "virtual", *files)[0] == 0
    np.testing.assert_array_equal(
        np.load(folder / "p.npy"), golden.predict(bench.OTHER_WEIGHTS, DATA)
    )


def test_a_folder_outlives_the_compiler_that_made_it(folder, capsys, monkeypatch):
    native.save(bench.OTHER_WEIGHTS, folder / "new.npz")
    monkeypatch.setattr(deployment, "compile_network", lambda *_: bench.design("small"))
    options = "--port", "virtual", "--data", folder / "x.npy"
    assert infer(capsys, folder, *options, "--self-test", "--out", folder / "p.npy")[0] == 0
    np.testing.assert_array_equal(np.load(folder / "p.npy"), golden.predict(NETWORK, DATA))
    status, facts = infer(capsys, folder, *options, "--model", folder / "new.npz")
    assert status == 2
    assert "lays out weights otherwise" in facts["error"]


def test_bad_input_is_refused_before_a_board_is_sought(folder, capsys):
    np.save(folder / "narrow.npy", DATA[:, :5])
    native.save(bench.CASES["small"][0], folder / "other.npz")
    for arguments, cause in [
        ([folder], "--data"),
        ([folder / "nowhere", "--self-test"], "xnorforge build"),
        ([folder, "--data", folder / "narrow.npy"], "narrow.npy"),
        ([folder, "--self-test", "--model", folder / "other.npz"], "widths"),
        ([folder, "--data", folder / "x.npy", "--out", folder / "x.npy"], "one of the inputs"),
    ]:
        status, facts = infer(capsys, *arguments, "--port", folder / "no port")
        assert status == 2
        assert cause in facts["error"]


@pytest.mark.parametrize("name", ["no port", "x.npy"])
def test_what_is_not_a_port(folder, capsys, name):
    status, facts = infer(capsys, folder, "--self-test", "--port", folder / name)
    assert status == 1
    assert "cannot use the port" in facts["error"]


def test_a_port_has_one_user_at_a_time(folder, port):
    with connect(folder, port), pytest.raises(ToolError, match="another program"):
        connect(folder, port)


HOST_THAT_DIES = """
import os, signal, sys, numpy, xnorforge.tools.connection as connection
board = connection.connect(sys.argv[1], sys.argv[2])
board.line.patience = 600
data, write = numpy.load(sys.argv[1] + "/x.npy"), board.line.write
board.predict(data[:1])
board.line.write = lambda frame: (write(frame[:1001]), os.kill(os.getpid(), signal.SIGKILL))
board.predict(data[::-1])
"""


def test_after_a_host_is_killed_in_mid_frame(folder, port):
    dead = subprocess.run([sys.executable, "-c", HOST_THAT_DIES, folder, port])
    assert dead.returncode == -signal.SIGKILL
    with connect(folder, port) as board:
        board.line.patience = 600
        np.testing.assert_array_equal(board.predict(DATA), golden.predict(NETWORK, DATA))


def test_a_board_that_is_unplugged():
    simulator = new_simulator()
    with uart.open_line(simulator, bench.BAUD) as line:
        board = Accelerator(bench.deployment("reloadable"), bench.CLOCK_HZ, line)
        board.predict(DATA[:1])
        simulator.stop()
        with pytest.raises(ToolError, match="cannot use the port"):
            board.predict(DATA)


@contextmanager
def other_device(chatter):
    ours, theirs = os.openpty()
    done = threading.Event()

    def talk():
        while not done.wait(0.005):
            os.write(ours, chatter)

    with closing(serial_ports.SerialLine(os.ttyname(theirs), bench.BAUD, patience=0.05)) as line:
        talker = threading.Thread(target=talk)
        talker.start()
        try:
            yield line
        finally:
            done.set()
            talker.join()
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("chatter", [b"", b"$GPGGA,\r\n"], ids=["silent", "talking"])
def test_a_device_that_is_not_ours(chatter):
    with other_device(chatter) as line, pytest.raises(ToolError, match="no report came"):
        Accelerator(bench.deployment("reloadable"), bench.CLOCK_HZ, line).predict(DATA)


VENDORS = {0xB1C0: 0x1209}


def plug_in(monkeypatch, *ports):
    found = [
        SimpleNamespace(
            device=f"tty{n}",
            vid=pid and VENDORS.get(pid, 0x0403),
            pid=pid,
            location=location,
            serial_number=None,
        )
        for n, (pid, location) in enumerate(ports)
    ]
    monkeypatch.setattr(serial_ports, "comports", lambda: found[::-1])


@pytest.mark.parametrize(
    ("board", "ports", "expected"),
    [
        ("icebreaker", [(None, None), (0x6010, "1-2:1.0"), (0x6010, "1-2:1.1")], "tty2"),
        ("icebreaker", [(0x6010, "1-2:1.1"), (0x6015, "1-3")], "tty0"),
        ("ulx3s-25f", [(0x6010, "1-2:1.1"), (0x6015, "1-3")], "tty1"),
        ("ecpix5-45f", [(0x6011, f"1-2:1.{n}") for n in range(4)], "tty2"),
        ("ecpix5-45f", [(0x6011, f"1-2:1.{n}") for n in range(1, 4)], "tty1"),
        ("pico-ice", [(0xB1C0, f"1-2:1.{n}") for n in (0, 2, 4)], "tty1"),
    ],
)
def test_discovery(monkeypatch, board, ports, expected):
    plug_in(monkeypatch, *ports)
    assert serial_ports.find_port(BOARDS[board]) == expected


def plug_into_windows(monkeypatch, serial_numbers):
    found = [
        SimpleNamespace(device=device, vid=0x0403, pid=0x6010, location=None, serial_number=number)
        for device, number in serial_numbers.items()
    ]
    monkeypatch.setattr(serial_ports, "comports", lambda: found)


@pytest.mark.parametrize(
    ("ports", "expected"),
    [
        ({"COM9": "IB12A", "COM10": "IB12B"}, "COM10"),
        ({"COM9": "IB12B", "COM10": "IB12A"}, "COM9"),
        ({"COM10": None, "COM9": None}, "COM10"),
    ],
)
def test_discovery_on_windows(monkeypatch, ports, expected):
    plug_into_windows(monkeypatch, ports)
    assert serial_ports.find_port(BOARDS["icebreaker"]) == expected


def test_two_boards_on_windows_are_not_taken_for_one(monkeypatch):
    plug_into_windows(monkeypatch, {"COM3": "XA", "COM4": "XB", "COM5": "YA", "COM6": "YB"})
    with pytest.raises(InputError, match="COM4 or COM6"):
        serial_ports.find_port(BOARDS["icebreaker"])


def test_a_rate_that_the_host_refuses_names_the_remedy(monkeypatch):
    def refuse(*arguments, **settings):
        raise OSError(22, "Invalid argument")

    monkeypatch.setattr(serial_ports.serial, "Serial", refuse)
    with pytest.raises(ToolError, match="build again with --baud 3000000"):
        serial_ports.SerialLine("port", 12_000_000)


def test_discovery_does_not_guess(monkeypatch):
    plug_in(monkeypatch, (0x6015, "1-2"), (0x6015, "1-3"))
    with pytest.raises(InputError, match="tty0 or tty1"):
        serial_ports.find_port(BOARDS["ulx3s-25f"])
    with pytest.raises(ToolError, match="--port virtual"):
        serial_ports.find_port(BOARDS["icebreaker"])
