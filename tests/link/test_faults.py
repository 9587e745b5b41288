"""Seeded faults on the line: the driver recovers or raises, and is never wrong."""

import random
from collections import Counter

import numpy as np
import pytest

from tests.link import bench
from tests.link.bench import FAULTS
from xnorforge.base.errors import ToolError
from xnorforge.boards.host import pacing, session
from xnorforge.model import golden


@pytest.fixture(autouse=True)
def short_seeded_frames(monkeypatch):
    """Short frames put more of the faults on commands, waits and reports."""
    monkeypatch.setattr(pacing, "FRAME_PER_REPLY_BYTE", 2)
    monkeypatch.setattr(session.secrets, "randbits", random.Random(0).getrandbits)


def answers_of_a_surviving_host(board, data):
    """A killed host leaves its half frame in the board and its replies in the port."""
    while True:
        try:
            return board, board.predict(data)
        except bench.Killed:
            board = bench.new_host(board)


@pytest.mark.parametrize(("case", "count"), [("small", 800), ("reloadable", 240), ("values", 160)])
def test_every_single_fault_is_recovered_from(case, count):
    rng, noticed = np.random.default_rng(count), 0
    with bench.running(case, rng=rng) as board:
        line = board.line
        for trial in range(count):
            kind, way = FAULTS[trial % len(FAULTS)]
            line.plant(kind, way, int(rng.integers(300 if way == "out" else 120)))
            while line.faults:
                if rng.random() < 0.3:
                    board = bench.new_host(board)
                data, before = bench.data_for(case, rng.integers(1, 40), trial), board.faults
                survivor, answers = answers_of_a_surviving_host(board, data)
                np.testing.assert_array_equal(answers, golden.predict(board.network, data))
                noticed += survivor is not board or board.faults > before
                board = survivor
    assert noticed > 0.7 * count


@pytest.mark.parametrize("kind", ["drop", "escape"])
def test_commands_and_data_never_pass_for_each_other(kind):
    """Every byte of three frames loses or gains an escape. The samples look like commands."""
    data = bench.data_for("small", 30)
    data[:, 6:8] = data[:, 14:16] = 1, 0
    with bench.running("small") as board:
        expected = golden.predict(board.network, data)
        board.predict(data[:1])
        for place in range(200):
            board.line.plant(kind, "out", place)
            while board.line.faults:
                np.testing.assert_array_equal(board.predict(data), expected)


def test_a_very_noisy_line_gives_the_right_answers_or_an_error():
    rng, outcomes = np.random.default_rng(0), Counter()
    with bench.running("small", rng=rng) as board:
        for trial in range(60):
            board.line.faults.clear()
            for _ in range(rng.integers(2, 30)):
                board.line.plant(*FAULTS[rng.integers(len(FAULTS) - 1)], int(rng.integers(1500)))
            data = bench.data_for("small", 40, trial)
            try:
                answers = board.predict(data)
            except ToolError:
                outcomes["error"] += 1
            else:
                np.testing.assert_array_equal(answers, golden.predict(board.network, data))
                outcomes["right"] += 1
    assert outcomes["right"] >= 10
    assert outcomes["error"] >= 1


def test_a_reset_between_frames_does_not_shift_the_answers():
    """No CRC covers this: the samples that were in the core are simply gone."""
    data = bench.data_for("slow", 4)
    with bench.running("slow") as board:
        board.predict(data[:1])
        write, frames = board.line.write, []

        def reset_after_the_first_frame(frame):
            write(frame)
            frames.append(frame)
            if len(frames) == 1:
                board.line.board.reset()
                write(b"\xff" * 4)

        board.line.write = reset_after_the_first_frame
        np.testing.assert_array_equal(board.predict(data), golden.predict(board.network, data))
        assert board.faults == 1


def test_faults_do_not_fail_the_self_test():
    rng = np.random.default_rng(0)
    with bench.running("values", rng=rng) as board:
        for kind, way in FAULTS[:-1] * 3:
            board.line.plant(kind, way, int(rng.integers(350 if way == "out" else 40)))
            while board.line.faults:
                assert board.self_test().passed
        assert board.faults > 10
