"""The protocol behind another transport than the UART, in both sizes, with the real driver."""

from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from tests.link import bench
from tests.link.bench import assert_computes
from tests.link.parallel import Parallel
from xnorforge.boards.deployment import layout_of
from xnorforge.boards.flow.gates.check import LINES
from xnorforge.boards.host.accelerator import Accelerator
from xnorforge.boards.host.payloads import sample_bytes
from xnorforge.boards.transports import TRANSPORTS
from xnorforge.compiler.export.verilog import to_verilog
from xnorforge.hw.families import FABRICS
from xnorforge.hw.link.link import Link
from xnorforge.hw.link.symbols import FEWEST_CLOCKS_PER_BIT, Symbols
from xnorforge.sim.virtual import BRIDGES
from xnorforge.sim.virtual.board import VirtualBoard, compile_board


@cache
def program(case, symbols):
    design = bench.design(case)
    link = Link(Parallel(symbols), design.core(), layout_of(design), FABRICS[None])
    header = Path(__file__).with_name("parallel.h")
    return compile_board({"board.v": to_verilog(link, "board")}, "board", header)


@contextmanager
def running(case, symbols=Symbols.BYTES, byte_clocks=1, pauses=0, refusals=0, hurries=False):
    arguments = symbols.width, byte_clocks, pauses, refusals, int(hurries)
    with closing(VirtualBoard(program(case, symbols), arguments)) as simulator:
        line = bench.DirectLine(simulator, bench.CLOCK_HZ / byte_clocks, np.random.default_rng(0))
        line.has_flow_control = symbols is Symbols.BYTES and not hurries
        yield Accelerator(bench.deployment(case), bench.CLOCK_HZ, line)


def test_each_layer_has_every_transport():
    assert TRANSPORTS.keys() == BRIDGES.keys() == LINES.keys()


@pytest.mark.parametrize("case", ["small", "reloadable", "values", "wide", "quick", "tiny"])
@pytest.mark.parametrize(("pauses", "refusals"), [(0, 0), (40, 0), (40, 20)])
def test_a_byte_a_clock(case, pauses, refusals):
    with running(case, pauses=pauses, refusals=refusals) as board:
        for samples in (1, 7, 1500):
            assert_computes(board, samples, seed=samples)
        assert board.self_test().passed
        assert_computes(board, 5)
        assert board.faults == 0


@pytest.mark.parametrize("case", ["wide", "quick", "tiny"])
def test_samples_go_in_at_a_byte_a_clock(case):
    """Every clock of the run counts. The answers of "tiny" are as long as its samples."""
    samples = 6000
    with running(case) as board:
        assert_computes(board, samples)
        payload = samples * sample_bytes(board.deployment.ports)
        assert 0.9 < payload / board.line.board.clocks < 1


def test_a_slow_core_holds_the_line_back_and_runs_at_its_own_rate():
    samples = 2000
    with running("small") as board:
        assert_computes(board, samples)
        clocks = samples * board.deployment.cycles_per_inference
        assert clocks < board.line.board.clocks < 1.05 * clocks
        assert board.line.counts["out"] < 1.2 * samples * sample_bytes(board.deployment.ports)


def test_new_weights_at_a_byte_a_clock():
    with running("reloadable") as board:
        assert_computes(board, 40)
        board.load(bench.OTHER_WEIGHTS)
        assert_computes(board, 40)
        assert board.faults == 0


def test_a_transport_that_loses_what_is_held_back_gets_more_waits():
    with running("values", byte_clocks=2, hurries=True) as board:
        board.line.bytes_per_second /= 2  # so the host leaves too little time
        assert_computes(board, 200)
        assert board.faults > 0


def test_a_host_that_dies_in_a_self_test_does_not_lock_the_next_one_out():
    with running("small") as board:
        assert_computes(board, 1)
        board.line.plant("kill", "out", 100)
        with pytest.raises(bench.Killed):
            board.self_test()
        assert_computes(bench.new_host(board), 20)


@pytest.mark.parametrize("case", ["reloadable", "quick"])
def test_faults_at_a_byte_a_clock(case):
    rng = np.random.default_rng(1)
    with running(case, pauses=10, refusals=5) as board:
        for trial in range(200):
            kind, way = bench.FAULTS[trial % (len(bench.FAULTS) - 1)]
            board.line.plant(kind, way, int(rng.integers(300 if way == "out" else 120)))
            while board.line.faults:
                assert_computes(board, rng.integers(1, 40), trial)
        assert board.faults > 100


def test_bits_at_the_fastest_pace_that_is_allowed():
    with running("reloadable", Symbols.BITS, byte_clocks=8 * FEWEST_CLOCKS_PER_BIT) as board:
        assert_computes(board, 300)
        assert board.self_test().passed
        board.load(bench.OTHER_WEIGHTS)
        assert_computes(board, 40)
        assert board.faults == 0
