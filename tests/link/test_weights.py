"""Weights that are loaded over the link."""

import logging
from dataclasses import replace

import numpy as np
import pytest

from bench.designs import random_codes, random_network
from tests.link import bench
from xnorforge import AxiCore
from xnorforge.base.errors import InputError
from xnorforge.boards.deployment import Deployment
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.ports import Ports
from xnorforge.compiler.stages import Engine
from xnorforge.model import golden
from xnorforge.sim.bulk import run_samples
from xnorforge.sim.simulator import Simulator

OWN = bench.CASES["reloadable"][0]
NEW = bench.OTHER_WEIGHTS
DATA = bench.data_for("reloadable", 60)


@pytest.fixture
def board(caplog):
    caplog.set_level(logging.INFO, "xnorforge")
    with bench.running("reloadable", rng=np.random.default_rng(0)) as board:
        yield board


def assert_computes(board, network):
    np.testing.assert_array_equal(board.predict(DATA), golden.predict(network, DATA))


def test_weights_are_loaded_only_when_the_board_lacks_them(board, caplog):
    assert_computes(board, OWN)
    board.line.board.reset()
    assert_computes(bench.new_host(board), OWN)
    assert caplog.text.count("loading") == 1


def test_new_weights_replace_the_old_until_a_host_wants_those_again(board):
    assert (golden.predict(OWN, DATA) != golden.predict(NEW, DATA)).any()
    assert_computes(board, OWN)
    board.load(NEW)
    assert_computes(board, NEW)
    assert board.self_test().passed
    assert_computes(bench.new_host(board), OWN)


@pytest.mark.parametrize("wanted", [OWN, NEW], ids=["old", "new"])
@pytest.mark.parametrize("kind", ["kill", "reset", "drop", "flip"])
def test_a_load_that_goes_wrong_is_never_used(board, caplog, kind, wanted):
    size = len(board.deployment.image)
    for after in range(60, size + 40, size // 8):
        board = bench.new_host(board)
        assert_computes(board, OWN)
        caplog.clear()
        board.line.plant(kind, "out", after)
        try:
            board.load(NEW)
        except bench.Killed:
            board = bench.new_host(board)
        board.load(wanted)
        assert_computes(board, wanted)
        assert caplog.text.count("loading") >= 2


def test_another_shape_is_refused_and_changes_nothing(board):
    with pytest.raises(InputError, match="widths"):
        board.load(random_network((12, 7, 4), "scaled class"))
    assert_computes(board, OWN)


def test_built_in_weights_cannot_be_replaced():
    with bench.running("small") as board, pytest.raises(InputError, match="--reloadable"):
        board.load(board.network)


def test_values_that_need_fewer_bits_are_read_in_the_builds_fields():
    own = random_network((12, 6, 3), "values")
    other = replace(own, head=replace(own.head, weights=own.head.weights // 8))
    design = compile_network(own, Plan("up5k", (Engine(layers=2, simd=4),), reloadable=True))
    assert Ports.of(other, 4).field_width < design.ports.field_width
    reloaded = Deployment.of(design).reloaded(other)
    assert reloaded.ports == design.ports
    codes = random_codes(other, 50)
    run = run_samples(Simulator.of(AxiCore(design)), codes, image=reloaded.image)
    assert np.array_equal(run.answers, golden.evaluate(other, codes))
