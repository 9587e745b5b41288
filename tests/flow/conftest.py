import json
import logging

import pytest

from bench.designs import random_network
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.flow import build as building
from xnorforge.boards.flow.build import build
from xnorforge.boards.flow.options import BuildOptions
from xnorforge.compiler.planning.target import Target
from xnorforge.tools.cli import main


@pytest.fixture(scope="session")
def network():
    return random_network((40, 12, 4))


@pytest.fixture(scope="session")
def built(network, tmp_path_factory):
    """Builds a small model for a board. The cache shares the work between tests and workers."""

    def make(board):
        folder = tmp_path_factory.mktemp(board)
        return build(network, BOARDS[board], folder, Target(goal="area"), BuildOptions(seeds=1))

    return make


@pytest.fixture
def fresh_build(monkeypatch, tmp_path):
    """`build` takes each step again, though a step may find its own result in the cache."""

    def uncached(kind, key, make):
        (folder := tmp_path / kind).mkdir()
        make(folder)
        return folder

    monkeypatch.setattr(building, "cached", uncached)


@pytest.fixture
def command(capsys):
    """Runs the command line, and gives its status and its JSON."""

    def run(*argv):
        status = main([*map(str, argv), "--json"])
        return status, json.loads(capsys.readouterr().out)

    yield run
    logging.getLogger("xnorforge").handlers.clear()  # they write to this test's captured stream
