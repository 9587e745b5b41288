"""Inference over Ethernet: the real driver, the virtual board's RGMII pins, and a bad network."""

import json
import random
import socket
import sys
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
from scapy.layers.inet import ICMP

from bench.designs import random_network
from tests.link import bench, ethernet_bench
from tests.link.bench import assert_computes
from tests.link.ethernet_bench import BOARD, CLOCK_HZ, LINK, Network, running
from tests.link.test_ethernet_frames import sent, to_board, who_has
from xnorforge import connect
from xnorforge.base.errors import CheckError, InputError, ToolError
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.flow.shell import pin_constraints
from xnorforge.boards.host import datagrams, pacing, session
from xnorforge.boards.host.accelerator import Accelerator
from xnorforge.boards.host.datagrams import WIRE_BYTES_PER_SECOND, UdpLine
from xnorforge.boards.host.frames import RESTART, Request, command
from xnorforge.boards.host.payloads import sample_bytes
from xnorforge.boards.manifest import read_build, write_build
from xnorforge.boards.transports import ethernet, make_transport
from xnorforge.boards.transports.ethernet import GIGABIT, SLOWEST_CLOCK_HZ, Ethernet
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Streamed
from xnorforge.hw.link.format import Mode
from xnorforge.model import golden
from xnorforge.sim.virtual.ethernet import LOOPBACK
from xnorforge.tools.cli import main

STRANGER = 40_002


@pytest.mark.parametrize("case", ["reloadable", "quick", "tiny"])
@pytest.mark.parametrize("clock_hz", [SLOWEST_CLOCK_HZ, 263e6])
def test_answers_and_the_self_test(case, clock_hz):
    with running(case, clock_hz) as board:
        for samples in (1, 7, 6000):
            assert_computes(board, samples, seed=samples)
        assert board.self_test().passed
        assert_computes(board, 5)
        assert board.faults == 0
        assert board.line.for_others == []


@pytest.mark.parametrize(("case", "share"), [("quick", 0.92), ("tiny", 0.88)])
def test_samples_fill_the_wire(case, share):
    """Every clock of the run counts. The answers of "tiny" are as long as its samples."""
    with running(case) as board:
        size = sample_bytes(board.deployment.ports)
        assert_computes(board, 1)
        before = board.line.simulator.clocks
        assert_computes(board, 300_000 // size)
        seconds = (board.line.simulator.clocks - before) / CLOCK_HZ
        assert share < 300_000 / seconds / WIRE_BYTES_PER_SECOND < 1
        assert board.faults == 0


def test_samples_larger_than_the_inbox_go_at_the_pace_of_a_narrow_core(monkeypatch):
    case = random_network((1800, 1), "bits", bits=16), Plan("up5k", (Streamed(simd=2),))
    monkeypatch.setitem(bench.CASES, "long", case)
    with running("long") as board:
        assert_computes(board, 3)
        assert board.faults == 0


def lose(line, way, datagram):
    return []


def repeat(line, way, datagram):
    return [datagram, datagram]


def reorder(line, way, datagram):
    line.late[way].append(datagram)
    return []


def replay(line, way, datagram):
    """An earlier datagram turns up again."""
    line.earlier.append((way, datagram))
    return [line.rng.choice([each for its_way, each in line.earlier if its_way == way]), datagram]


def forge(line, way, datagram):
    """Noise that seems to come from the other end."""
    return [line.rng.randbytes(line.rng.randrange(1, 80)), datagram]


def intrude(line, way, datagram):
    """Other hosts' traffic, which may open a session of its own."""
    frames = [
        line.card.wrap(datagram, STRANGER),
        line.card.wrap(RESTART + Request().encode(1, line.layout)[0], STRANGER),
        sent(who_has()),
        sent(to_board() / ICMP() / datagram),
    ]
    line.put(line.rng.choice(frames))
    return [datagram]


def reset(line, way, datagram):
    line.simulator.reset()
    if line.rng.random() < 0.5:
        line.simulator.transfer(b"")
    return [datagram]


FAULTS = [
    *(
        (mishap, way)
        for mishap in (lose, repeat, reorder, replay, forge)
        for way in ("out", "back")
    ),
    *[(intrude, "out"), (reset, "out")] * 2,
]


@pytest.fixture
def short_seeded_datagrams(monkeypatch):
    """A few samples then make several frames, each of several datagrams."""
    monkeypatch.setattr(pacing, "FRAME_PER_REPLY_BYTE", 6)
    monkeypatch.setattr(Network, "shortest_frame_bytes", 0)
    monkeypatch.setattr(session.secrets, "randbits", random.Random(0).getrandbits)

    def write(line, data):
        while data:
            size = line.rng.choice([4, 31, 64, 64, datagrams.DATAGRAM_BYTES])
            line.send(data[:size])
            data = data[size:]

    monkeypatch.setattr(Network, "write", write)


@pytest.mark.usefixtures("short_seeded_datagrams")
@pytest.mark.parametrize(("case", "rounds"), [("quick", 52), ("reloadable", 20)])
def test_a_thousand_faults_give_no_wrong_answer_and_no_hang(case, rounds):
    noticed = Counter()
    with running(case) as board:
        line = board.line
        line.rng, line.earlier, line.layout = random.Random(1), [], board.deployment.layout
        for trial, (mishap, way) in enumerate(FAULTS * rounds):
            before = board.faults
            line.plant(mishap, way, line.rng.randrange(8 if way == "out" else 2))
            while line.faults:
                assert_computes(board, line.rng.randrange(1, 40), trial)
            noticed[mishap, way] += board.faults > before
    assert all(noticed[fault] for fault in FAULTS)


@pytest.mark.usefixtures("short_seeded_datagrams")
def test_a_very_bad_network_gives_the_right_answers_or_an_error():
    outcomes = Counter()
    with running("quick") as board:
        line = board.line
        line.rng, line.earlier, line.layout = random.Random(2), [], board.deployment.layout
        for trial in range(25):
            line.faults.clear()
            for _ in range(line.rng.randrange(2, 30)):
                line.plant(*line.rng.choice(FAULTS), line.rng.randrange(30))
            try:
                assert_computes(board, 40, trial)
                outcomes["right"] += 1
            except ToolError:
                outcomes["error"] += 1
    assert outcomes.keys() == {"right", "error"}


def test_other_hosts_traffic_does_not_disturb_a_session():
    def chatter(line, way, datagram):
        line.put(line.card.wrap(datagram[2:], STRANGER))
        line.put(sent(to_board() / ICMP() / bytes(200)))
        return [datagram]

    with running("tiny") as board:
        assert_computes(board, 1)
        for after in range(20):
            board.line.plant(chatter, "out", after)
        assert_computes(board, 30_000)
        assert board.faults == 0
        assert [port for port, _ in board.line.for_others] == [None] * 20


def test_a_new_host_gets_none_of_the_last_ones_answers():
    with running("tiny") as first:
        assert_computes(first, 1)
        # Its answers wait in the board, as no report follows them.
        first.line.write(command(Mode.SAMPLES) + bytes(300))
        assert first.line.read(wait=True) == b""
        second, layout = Network(first.line.simulator, STRANGER), first.deployment.layout
        second.write(RESTART + Request().encode(1, layout)[0])
        assert len(second.read(wait=True)) == layout.report_bytes
        assert_computes(first, 20)


def test_weights_go_only_into_a_build_that_asked_for_them():
    with running("reloadable") as board:
        board.load(bench.OTHER_WEIGHTS)
        assert_computes(board, 40)
    with running("quick") as board:
        with pytest.raises(InputError, match="--reloadable"):
            board.load(board.network)
        assert_computes(board, 1)
        list(board._session.exchange([Request(Mode.WEIGHTS, bytes(range(256)))]))
        assert_computes(board, 200)
        assert board.faults == 0


def test_a_full_inbox_slows_the_host_down():
    """The host overrates the clock, so it leaves the core too little time."""
    with running("reloadable") as board:
        hasty = Accelerator(board.deployment, 2.5 * CLOCK_HZ, board.line)
        assert_computes(hasty, 400)
        assert hasty.faults > 0


@pytest.fixture
def folder(tmp_path):
    build = ethernet_bench.build_in(tmp_path / "out", "quick")
    write_build(build, b"bits", ethernet_bench.verilog("quick"))
    return build.folder


def test_infer_through_a_udp_port_on_the_loopback_address(folder, tmp_path, capsys):
    data, out = bench.data_for("quick", 40_000), tmp_path / "answers.npy"
    np.save(tmp_path / "data.npy", data)
    options = ["--port=virtual", "--self-test", f"--data={tmp_path / 'data.npy'}", f"--out={out}"]
    assert main(["infer", str(folder), *options, "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["faults"], facts["self_test"]["passed"]) == (0, True)
    np.testing.assert_array_equal(np.load(out), golden.predict(bench.design("quick").network, data))


def test_a_second_program_can_use_the_virtual_boards_port(folder):
    with connect(folder, "virtual") as first, connect(folder, first.line.name) as second:
        assert first.line.name.startswith(f"{LOOPBACK}:")
        second.line.patience = first.line.patience
        assert_computes(second, 50)
        assert_computes(first, 50)


def test_a_silent_or_absent_board_gives_an_error():
    deployment = bench.deployment("tiny")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as silent:
        silent.bind((LOOPBACK, 0))
        with closing(UdpLine(*silent.getsockname(), patience=0.01)) as line:
            with pytest.raises(ToolError, match="failed 5 times in a row: no report came"):
                Accelerator(deployment, CLOCK_HZ, line).self_test()
            silent.close()
            with pytest.raises(ToolError, match=f"cannot reach the board at {LOOPBACK}"):
                Accelerator(deployment, CLOCK_HZ, line).self_test()


def test_the_host_goes_to_the_builds_address_unless_told_another(folder, monkeypatch):
    monkeypatch.setattr(ethernet, "UdpLine", lambda *place: place)
    transport = read_build(folder).transport
    assert transport.open(BOARD, GIGABIT, None).thing == (LINK.ip, 22606)
    assert transport.open(BOARD, GIGABIT, "127.0.0.1:9").thing == ("127.0.0.1", 9)
    for port in ("/dev/ttyUSB0", "board.example", "127.0.0.1:", "127.0.0.1:65536", "224.0.0.1"):
        with pytest.raises(InputError, match="--port is"):
            transport.open(BOARD, GIGABIT, port)


def test_a_changed_folder_is_refused_with_its_link(folder):
    (folder / "xnorforge.bit").write_bytes(b"other")
    with pytest.raises(InputError, match=f"--link=ethernet --ip={LINK.ip} -o"):
        read_build(folder)


@pytest.mark.parametrize(
    "ip", [None, "", "1.2.3", "010.0.0.1", "0.0.0.0", "127.0.0.1", "239.1.1.1", "255.255.255.255"]
)
def test_there_is_no_default_address_and_no_odd_one(ip):
    with pytest.raises(InputError, match="--ip"):
        make_transport("ethernet", ip=ip).describe(BOARD, GIGABIT)


def test_other_refusals(monkeypatch):
    with pytest.raises(InputError, match="--ip needs --link ethernet"):
        make_transport(ip=LINK.ip)
    with pytest.raises(InputError, match=r"ulx3s-25f has no gigabit Ethernet.*colorlight-i5"):
        pin_constraints(BOARDS["ulx3s-25f"], LINK)
    with pytest.raises(InputError, match="always runs at a gigabit"):
        LINK.allowed_bauds(BOARD, 115_200)
    with pytest.raises(CheckError, match="Ethernet needs 128"):
        LINK.choose_baud(125e6, [GIGABIT])
    monkeypatch.delitem(sys.modules, "xnorforge.hw.link.ethernet.liteeth", raising=False)
    monkeypatch.setitem(sys.modules, "migen", None)
    with pytest.raises(ToolError, match=r"pip install '\.\[ethernet\]'"):
        Ethernet(LINK.ip).library(BOARD)
