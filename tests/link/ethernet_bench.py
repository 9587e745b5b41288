"""Small designs behind the virtual board's RGMII pins. Nothing here opens a socket."""

import tempfile
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from tests.link import bench
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.host.accelerator import Accelerator
from xnorforge.boards.host.datagrams import DatagramLine
from xnorforge.boards.host.network_card import NetworkCard
from xnorforge.boards.manifest import VERILOG, Build
from xnorforge.boards.system import board_verilog
from xnorforge.boards.transports.ethernet import GIGABIT, Ethernet
from xnorforge.sim.virtual import start_board
from xnorforge.sim.virtual.ethernet import frames_in

# From a block that is kept for documentation.
LINK = Ethernet("198.51.100.77")
BOARD = BOARDS["colorlight-5a-75b"]
CLOCK_HZ = 171_000_000
HOST_PORT = 40_001


@cache
def verilog(case):
    return board_verilog(bench.design(case), BOARD, LINK)


def build_in(folder, case, clock_hz=CLOCK_HZ):
    return Build(Path(folder), BOARD, bench.deployment(case), clock_hz, GIGABIT, {}, LINK)


@contextmanager
def wire(case, clock_hz=CLOCK_HZ):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, VERILOG).write_text(verilog(case))
        with closing(start_board(build_in(folder, case, clock_hz))) as simulator:
            simulator.transfer(b"")
            yield simulator


def replies_to(simulator, *frames):
    """The frames come back to back, and then the board has all the time that it needs."""
    return [reply for frame in (*frames, b"") for reply in frames_in(simulator.transfer(frame))]


class Network(DatagramLine):
    """A line in step with the simulator. `faults` maps (a way, a datagram's number) to a mishap.

    A mishap takes this line and the datagram, and gives what arrives in its place.
    """

    name, patience = "the test network", 600

    def __init__(self, simulator, port=HOST_PORT):
        self.simulator, self.port, self.card = simulator, port, NetworkCard(LINK.address)
        self.faults, self.counts = {}, {"out": 0, "back": 0}
        self.late = {"out": [], "back": []}
        self.unread, self.for_others, self.is_settled = bytearray(), [], True

    def plant(self, mishap, way, after):
        self.faults[way, self.counts[way] + after] = mishap

    def suffer(self, way, datagram):
        mishap = self.faults.pop((way, self.counts[way]), None)
        self.counts[way] += 1
        overtaken, self.late[way] = self.late[way], []
        return [*(mishap(self, way, datagram) if mishap else [datagram]), *overtaken]

    def send(self, datagram):
        for each in self.suffer("out", datagram):
            self.put(self.card.wrap(each, self.port))

    def put(self, frame):
        self.is_settled = not frame
        for reply in frames_in(self.simulator.transfer(frame)):
            payload, port = self.card.unwrap(reply) or (reply, None)
            if port == self.port:
                self.unread += b"".join(self.suffer("back", payload))
            else:
                self.for_others.append((port, payload))

    def read(self, wait):
        if wait and not self.is_settled:
            self.put(b"")
        data, self.unread = bytes(self.unread), bytearray()
        return data


@contextmanager
def running(case, clock_hz=CLOCK_HZ):
    with wire(case, clock_hz) as simulator:
        yield Accelerator(bench.deployment(case), clock_hz, Network(simulator))
