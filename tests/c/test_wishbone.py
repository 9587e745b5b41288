"""A Wishbone core's Verilog, under any accesses and under its C driver."""

import ctypes
import struct
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from tests.c.harness import Driver, pointer
from tests.link import bench
from xnorforge import predict
from xnorforge.compiler.export.c.cores import core_sources
from xnorforge.compiler.export.files import core_verilog
from xnorforge.compiler.export.wishbone import WishboneCore
from xnorforge.sim.virtual.board import VirtualBoard, compile_board

TRANSFER = ctypes.CFUNCTYPE(
    ctypes.c_uint32, ctypes.c_void_p, ctypes.c_uint32, ctypes.c_bool, ctypes.c_uint32
)
# As docs/wishbone.md has them.
IDENTITY, STATUS, SAMPLE, ANSWER, WEIGHTS, CONTROL = range(0, 24, 4)
ROOM, ANSWERED, REFUSED, WAS_RESET = 1, 2, 4, 8
RESTART, INTERRUPT = 1, 2


@cache
def core(case):
    return WishboneCore(bench.design(case), "net")


@cache
def program(case):
    sources = {"net.v": core_verilog(core(case))}
    return compile_board(sources, "net", Path(__file__).with_name("wishbone.h"))


class Cpu(Driver):
    """`mishaps` maps the number of an access to a function that runs before it."""

    def __init__(self, core, board):
        super().__init__(core_sources(core), core.design.network, TRANSFER(self.carry))
        self.board, self.accesses, self.longest, self.irq, self.mishaps = board, 0, 0, 0, {}

    def carry(self, _, offset, writes, word):
        self.accesses += 1
        self.mishaps.pop(self.accesses, lambda: None)()
        return self.access(offset, word, 0xF * writes)

    def access(self, offset, word=0, selects=0):
        reply = self.board.transfer(struct.pack("<BBI", offset, selects, word))
        word, clocks, self.irq = struct.unpack("<IBB", reply)
        self.longest = max(self.longest, clocks)
        return word

    def write(self, offset, word):
        self.access(offset, word, 0xF)

    def idle(self, accesses):
        for _ in range(accesses):
            self.access(IDENTITY)


@contextmanager
def running(case, hardware=None):
    with closing(VirtualBoard(program(hardware or case), ())) as board:
        yield Cpu(core(case), board)


@pytest.mark.parametrize("case", ["reloadable", "wide"])
def test_the_driver_equals_predict(case):
    with running(case) as cpu:
        assert cpu.open() == "OK"
        for samples in (1, 300):
            cpu.assert_computes(bench.data_for(case, samples))
        assert cpu.faults == 0
        assert cpu.longest == (4 if case == "reloadable" else 2)


@pytest.mark.parametrize("case", ["reloadable", "wide"])
def test_no_access_hangs_the_bus_or_outlasts_a_new_program(case):
    random = np.random.default_rng(0)
    with running(case) as cpu:
        for trial in range(20):
            for _ in range(random.integers(1, 200)):
                offset = random.choice([SAMPLE, 4 * random.integers(8)])
                cpu.access(offset, random.integers(1 << 32), random.choice([0, 3, 15, 15]))
            assert cpu.open() == "OK"
            cpu.assert_computes(bench.data_for(case, 10, trial))
            assert cpu.faults == 0
        assert cpu.longest <= 4


def test_an_access_that_cannot_be_served_is_refused_and_changes_nothing_else():
    with running("wide") as cpu:
        assert cpu.access(STATUS) == ROOM | WAS_RESET
        for mistake in (lambda: cpu.access(ANSWER), lambda: cpu.access(SAMPLE, 1, 1)):
            cpu.write(CONTROL, RESTART)
            assert cpu.access(STATUS) == ROOM
            assert mistake() == 0
            assert cpu.access(STATUS) == ROOM | REFUSED

        cpu.write(CONTROL, RESTART)
        data = bench.data_for("wide", 100).astype(np.float32)
        words = list(cpu.encode(data)[1].view("<u4").ravel())
        while cpu.access(STATUS) & ROOM:
            cpu.write(SAMPLE, words.pop(0))
        cpu.write(SAMPLE, 0xDEADBEEF)
        assert cpu.access(STATUS) == ANSWERED | REFUSED
        read = []
        for _ in range(1000):
            status = cpu.access(STATUS)
            if status & ROOM and words:
                cpu.write(SAMPLE, words.pop(0))
            read += [cpu.access(ANSWER)] if status & ANSWERED else []
        answers = np.array(read, "<u4").view(np.uint8).reshape(100, -1)
        np.testing.assert_array_equal(cpu.decode(answers), predict(cpu.network, data))


@pytest.mark.parametrize("case", ["reloadable", "wide"])
def test_a_reset_of_the_core_at_any_moment_gives_no_wrong_answer(case):
    with running(case) as cpu:
        assert cpu.open() == "OK"
        for moment in range(1, 40):
            cpu.mishaps[cpu.accesses + moment] = cpu.board.reset
            while cpu.mishaps:
                cpu.assert_computes(bench.data_for(case, 4, moment))
            assert cpu.faults == moment


def test_the_interrupt_is_high_from_the_answer_until_it_is_read():
    data = bench.data_for("wide", 12).astype(np.float32)
    with running("wide") as cpu:
        assert cpu.open() == "OK"
        answers = np.zeros((len(data), cpu.answer_bytes), np.uint8)
        samples = cpu.encode(data)[1]
        for number, (sample, answer) in enumerate(zip(samples, answers, strict=True)):
            if number % 3 == 0:
                assert cpu.ask("start", pointer(samples[number - 1])) == "OK"  # and never finished
            assert cpu.ask("start", pointer(sample)) == "OK"
            cpu.idle(core("wide").latency_cycles)
            assert (cpu.irq, cpu.access(CONTROL)) == (1, INTERRUPT)
            assert cpu.ask("finish", pointer(answer)) == "OK"
            assert not cpu.irq
        np.testing.assert_array_equal(cpu.decode(answers), predict(cpu.network, data))
        assert cpu.ask("finish", pointer(answers)) == "NO_REPLY"

        cpu.write(CONTROL, INTERRUPT)
        cpu.idle(1)
        assert not cpu.irq
        cpu.write(CONTROL, 0)
        for word in samples[0].view("<u4"):
            cpu.write(SAMPLE, word)
            cpu.idle(core("wide").latency_cycles)
        assert (cpu.access(STATUS), cpu.irq) == (ROOM | ANSWERED, 0)


def test_other_weights_can_be_loaded():
    image = np.frombuffer(bench.design("reloadable").image_for(bench.OTHER_WEIGHTS), np.uint8)
    with running("reloadable") as cpu:
        assert cpu.open() == cpu.ask("load", pointer(image)) == "OK"
        cpu.network = bench.OTHER_WEIGHTS
        cpu.assert_computes(bench.data_for("reloadable", 30))


def test_another_core_or_a_silent_one_ends_in_an_error():
    with running("reloadable", hardware="wide") as cpu:
        assert (cpu.open(), cpu.faults) == ("WRONG_DESIGN", 5)
    small = core("small")
    silent = TRANSFER(lambda _, offset, writes, word: small.identity * (offset == IDENTITY))
    cpu = Driver(core_sources(small), small.design.network, silent)
    assert (cpu.open(), cpu.run(bench.data_for("small", 2))[0]) == ("OK", "NO_REPLY")
