"""Small designs on the virtual board, behind a line that can damage what it carries."""

from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache

import numpy as np
from amaranth import Module, Signal
from amaranth.lib import wiring

from bench.designs import TERNARY, random_codes, random_network, random_table
from xnorforge.boards.deployment import Deployment, layout_of
from xnorforge.boards.host.accelerator import Accelerator
from xnorforge.boards.host.line import Line
from xnorforge.boards.manifest import VERILOG, VERILOG_TOP
from xnorforge.boards.system import board_system
from xnorforge.boards.transports import make_transport
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.export.verilog import to_verilog
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine, Streamed, Unrolled
from xnorforge.hw.families import FABRICS
from xnorforge.hw.link.format import ESCAPE
from xnorforge.hw.link.link import Link
from xnorforge.hw.link.uart import BITS_PER_BYTE, Uart
from xnorforge.model import golden
from xnorforge.sim.virtual import BRIDGES, uart
from xnorforge.sim.virtual.board import VirtualBoard, compile_board

BAUD = 12_000_000
CLOCK_HZ = 62_250_000
THROTTLED_CLOCKS = 90

CASES = {
    "small": (random_network((21, 8, 5)), Plan("up5k", (Engine(layers=2, simd=8, pe=2, lanes=2),))),
    "reloadable": (
        random_network((12, 6, 4), "scaled class"),
        Plan("up5k", (Engine(layers=2, simd=4, pe=2),), reloadable=True),
    ),
    "slow": (random_network((15, 120, 40, 3)), Plan("up5k", (Engine(layers=3, simd=2),))),
    "values": (
        random_network((7, 8, 5), "values", bits=3, signed=True),
        Plan("up5k", (Streamed(simd=2), Unrolled())),
    ),
    "wide": (
        replace(
            random_network((261, 40), "bits"),
            layers=(random_table(np.random.default_rng(0), 261, 40, 6),),
        ),
        Plan("up5k", (Unrolled(),)),
    ),
    # Two engines with levels between them, which one image fills.
    "joined": (
        random_network((13, 7, 6, 4), weight_bits=2, levels=TERNARY),
        Plan(
            "up5k",
            (Engine(simd=4, pe=3, lanes=2), Engine(layers=2, simd=4, pe=2, lanes=3)),
            reloadable=True,
        ),
    ),
    # These two take a byte in every clock: beats that end inside bytes, and a byte for a byte.
    "quick": (random_network((61, 6, 4)), Plan("up5k", (Streamed(simd=14), Unrolled()))),
    "tiny": (random_network((7, 6), "bits"), Plan("up5k", (Unrolled(),))),
}

FAULTS = [
    *((kind, way) for kind in ("drop", "flip", "insert") for way in ("out", "back")),
    ("reset", "out"),
    ("kill", "out"),
]

OTHER_WEIGHTS = replace(CASES["reloadable"][0], layers=random_network((12, 6, 4), seed=1).layers)


@cache
def design(case):
    return compile_network(*CASES[case])


def deployment(case):
    return Deployment.of(design(case))


@cache
def _verilog_of(design, link):
    return to_verilog(board_system(design, transport=make_transport(link)), VERILOG_TOP)


def verilog(case):
    return _verilog_of(design(case), "uart")


@cache
def program_of(design, link):
    return compile_board({VERILOG: _verilog_of(design, link)}, VERILOG_TOP, BRIDGES[link].header)


def program(case, link="uart"):
    return program_of(design(case), link)


def data_for(case, samples, seed=0):
    return random_codes(design(case).network, samples, seed)


def assert_computes(board, samples, seed=0):
    data = random_codes(board.network, samples, seed)
    np.testing.assert_array_equal(board.predict(data), golden.predict(board.network, data))


class Throttled(wiring.Component):
    """A core that takes a beat only once in `period` clocks, which its design does not tell."""

    def __init__(self, core, period):
        self.core, self.period = core, period
        super().__init__(core.signature)

    def elaborate(self, platform):
        m = Module()
        m.submodules.core = core = self.core
        count = Signal(range(self.period))
        m.d.sync += count.eq((count + 1) * (count != self.period - 1))
        wiring.connect(m, core.o, wiring.flipped(self.o))
        m.d.comb += [
            core.i.payload.eq(self.i.payload),
            core.i.valid.eq(self.i.valid & (count == 0)),
            self.i.ready.eq(core.i.ready & (count == 0)),
        ]
        return m


def program_with_core(case, core):
    """A board that claims to be `case`, with another core in it."""
    link = Link(Uart(), core, layout_of(design(case)), FABRICS[None])
    return compile_board({VERILOG: to_verilog(link, VERILOG_TOP)}, VERILOG_TOP, uart.BRIDGE.header)


@cache
def throttled_program():
    """A board that claims to be "small", and takes a beat only once in `THROTTLED_CLOCKS`."""
    return program_with_core("small", Throttled(design("small").core(), THROTTLED_CLOCKS))


class Killed(BaseException):
    """The host's process ends here."""


class DirectLine(Line):
    """A line in step with the simulator, so that a read times out without any waiting.

    `faults` maps ("out" or "back", a byte's number) to "drop", "flip", "insert", "escape" (which
    inserts one), "reset" or "kill".
    """

    name, patience = "the test line", 600

    def __init__(self, board, bytes_per_second, rng=None):
        self.board, self.bytes_per_second, self.rng = board, bytes_per_second, rng
        self.unread = bytearray()
        self.faults, self.counts = {}, {"out": 0, "back": 0}

    def read(self, wait):
        data, self.unread = bytes(self.unread), bytearray()
        return data

    def write(self, data):
        for piece in self.damaged("out", data):
            heard = self.board.reset() if piece is None else self.board.transfer(piece)
            self.unread += b"".join(self.damaged("back", heard))

    def damaged(self, way, data):
        first, done = self.counts[way], 0
        self.counts[way] += len(data)
        for at in sorted(n - first for w, n in self.faults if w == way and n < first + len(data)):
            kind = self.faults.pop((way, first + at))
            yield data[done:at]
            done = at + (kind in ("drop", "flip"))
            if kind == "flip":
                masks = [1 << self.rng.integers(8), self.rng.integers(1, 256)]
                yield bytes([data[at] ^ self.rng.choice(masks)])
            elif kind == "insert":
                yield bytes([self.rng.choice([ESCAPE, 0, data[at], self.rng.integers(256)])])
            elif kind == "escape":
                yield bytes([ESCAPE])
            elif kind == "reset":
                yield None
            elif kind == "kill":
                raise Killed
        yield data[done:]

    def plant(self, kind, way, after):
        self.faults[way, self.counts[way] + after] = kind


def new_host(board):
    return Accelerator(board._built, board.clock_hz, board.line)


@contextmanager
def running(case, simulator=None, clock_hz=CLOCK_HZ, baud=BAUD, bridge_error=0, rng=None):
    board = VirtualBoard(simulator or program(case), uart.arguments(clock_hz, baud, bridge_error))
    with closing(board):
        yield Accelerator(deployment(case), clock_hz, DirectLine(board, baud / BITS_PER_BYTE, rng))
