"""The driver and the board on a sound line."""

from dataclasses import replace

import numpy as np
import pytest

from bench.designs import random_network
from tests.link import bench
from xnorforge.base.errors import CheckError, ToolError
from xnorforge.boards.deployment import Deployment
from xnorforge.boards.host import selftest
from xnorforge.boards.host.accelerator import Accelerator
from xnorforge.boards.host.payloads import link_rate
from xnorforge.boards.transports.uart import Uart
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine
from xnorforge.hw.link.format import ESCAPE
from xnorforge.hw.link.uart import BITS_PER_BYTE
from xnorforge.model import golden


@pytest.mark.parametrize("case", bench.CASES)
def test_answers_and_self_test(case):
    with bench.running(case) as board:
        for samples in (1, 7, 60 if case == "slow" else 1200):
            data = bench.data_for(case, samples, seed=samples)
            expected = golden.predict(board.network, data)
            np.testing.assert_array_equal(board.predict(data), expected, strict=True)
        assert len(np.unique(expected, axis=0)) > 1

        test = board.self_test()
        assert test.passed
        assert test.inferences_per_second == pytest.approx(
            bench.CLOCK_HZ / board.deployment.cycles_per_inference
        )
        np.testing.assert_array_equal(board.predict(data[:5]), expected[:5])
        assert board.faults == 0


@pytest.mark.parametrize("bridge_error", [-0.015, 0.015])
@pytest.mark.parametrize(
    ("clock_mhz", "bauds"),
    [
        (60, [12_000_000]),
        (66.75, [12_000_000]),
        (48, [12_000_000, 8_000_000]),
        (87, [12_000_000]),
        (227.5, [3_000_000]),
        (200, [115_200]),
    ],
)
def test_real_clocks_and_rates_with_a_bridge_that_is_off(clock_mhz, bauds, bridge_error):
    clock_hz = clock_mhz * 1e6
    baud = Uart().choose_baud(clock_hz, bauds)
    data = bench.data_for("values", 300 if baud > 3_000_000 else 4)
    with bench.running("values", None, clock_hz, baud, bridge_error) as board:
        np.testing.assert_array_equal(board.predict(data), golden.predict(board.network, data))
        assert board.faults == 0


@pytest.mark.parametrize("case", ["small", "values", "wide"])
def test_the_line_is_nine_tenths_payload(case):
    samples = 4000
    with bench.running(case) as board:
        board.predict(bench.data_for(case, samples))
        seconds = board.line.board.clocks / bench.CLOCK_HZ
        limit = link_rate(board.deployment.ports, bench.BAUD / BITS_PER_BYTE)
        assert 0.9 * limit <= samples / seconds <= limit


def test_requests_run_a_window_ahead_of_reports_and_no_further(monkeypatch):
    """The bridge here holds replies back until the host has to wait for them."""
    window = 10_000
    monkeypatch.setattr(bench.Line, "window_seconds", window * BITS_PER_BYTE / bench.BAUD)
    read = bench.DirectLine.read
    monkeypatch.setattr(
        bench.DirectLine, "read", lambda line, wait: read(line, wait) if wait else b""
    )
    with bench.running("small") as board:
        line, data, sent = board.line, bench.data_for("small", 8000), []
        answers = board.predict(data, lambda count: sent.append(line.counts["out"]))
        np.testing.assert_array_equal(answers, golden.predict(board.network, data))
        assert window < sent[0] < 1.5 * window < sent[-1]


def test_samples_made_of_the_escape_byte():
    data = bench.data_for("small", 50)
    data[:, :16] = np.tile(np.unpackbits(np.uint8(ESCAPE)), 2)
    with bench.running("small") as board:
        np.testing.assert_array_equal(board.predict(data), golden.predict(board.network, data))
        assert board.line.counts["out"] > 5 * len(data)
        assert board.faults == 0


def test_a_core_that_is_slower_than_its_design_says():
    data = bench.data_for("small", 200)
    with bench.running("small", bench.throttled_program()) as board:
        np.testing.assert_array_equal(board.predict(data), golden.predict(board.network, data))
        assert board.faults > 0
        test = board.self_test()
        assert not test.passed
        assert test.cycles is None


def test_the_self_test_counts_the_clocks_that_are_really_taken(monkeypatch):
    monkeypatch.setattr(selftest, "TIME_ALLOWED", 30)
    with bench.running("small", bench.throttled_program()) as board:
        test = board.self_test()
    assert test.checksum == test.expected_checksum
    beat_clocks = bench.THROTTLED_CLOCKS
    assert test.cycles == pytest.approx(test.timed_samples * 3 * beat_clocks, abs=beat_clocks)
    assert not test.passed


def test_the_self_test_catches_one_wrong_weight():
    network, plan = bench.CASES["small"]
    weights = network.layers[0].weights.copy()
    weights[3, 17] *= -1
    planted = replace(network, layers=(replace(network.layers[0], weights=weights),))
    core = compile_network(planted, plan).core()
    with bench.running("small", bench.program_with_core("small", core)) as board:
        test = board.self_test()
    assert test.cycles == test.expected_cycles
    assert test.checksum != test.expected_checksum
    assert not test.passed


@pytest.mark.parametrize(
    "design",
    [
        compile_network(random_network((21, 8, 5), seed=1), bench.CASES["small"][1]),
        compile_network(bench.CASES["small"][0], Plan("up5k", (Engine(layers=2, simd=4),))),
        compile_network(bench.CASES["small"][0], bench.CASES["reloadable"][1]),
    ],
    ids=["other weights", "other beats", "other report"],
)
def test_the_wrong_bitstream_is_refused(design):
    with bench.running("small") as board:
        wrong = Accelerator(Deployment.of(design), bench.CLOCK_HZ, board.line)
        with pytest.raises(CheckError, match=r"runs the design .*xnorforge flash"):
            wrong.predict(bench.data_for("small", 3))


def test_the_wrong_baud_rate_is_an_error():
    with bench.running("small", bridge_error=-0.25) as board:
        with pytest.raises(ToolError, match="5 times in a row"):
            board.predict(bench.data_for("small", 3))
