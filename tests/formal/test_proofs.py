"""Each proof holds, reaches its covers, and fails on a planted fault."""

import inspect
import sys
import textwrap
from functools import partial

import pytest

from tests.formal import blocks
from tests.formal.sby import verdict
from xnorforge.hw import popcount
from xnorforge.hw.axi.framer import Framer
from xnorforge.hw.engine.intake import Intake
from xnorforge.hw.gearbox import Gearbox
from xnorforge.hw.queue import AnswerQueue

PROOFS = {
    "queue": blocks.queue,
    "engine": blocks.engine,
    "gearboxes": blocks.gearboxes,
    "wrapper": blocks.wrapper,
    "popcount": partial(blocks.popcount, 4, 0),
}
FAULTS = {
    "queue": (AnswerQueue, "elaborate", "- CREDIT_LATENCY", "- CREDIT_LATENCY + 1"),
    "engine": (Intake, "elaborate", "| filling_up", ""),
    "gearboxes": (Gearbox, "elaborate", "Mux(last, 0, backlog - sink)", "backlog - sink"),
    "wrapper": (Framer, "elaborate", "dropping.eq(long)", "dropping.eq(0)"),
    "popcount": (popcount.Trees, "count", "bits[-1]]", "bits[-2]]"),
}


def method_for(name):
    return "induction" if name == "popcount" else "pdr"


@pytest.mark.parametrize("name", PROOFS)
def test_it_holds(name, tmp_path):
    assert verdict(PROOFS[name](), method_for(name), tmp_path) == "PASS"


def test_an_engine_whose_answers_come_a_frame_late(tmp_path):
    assert verdict(blocks.engine(lag=1), "pdr", tmp_path) == "PASS"


@pytest.mark.parametrize(("pairs", "rank_budget"), [(1, 0), (3, 11), (5, 0), (6, 11)])
def test_the_popcount_at_other_widths(pairs, rank_budget, tmp_path):
    assert verdict(blocks.popcount(pairs, rank_budget), "induction", tmp_path) == "PASS"


@pytest.mark.parametrize("name", PROOFS)
def test_its_covers_are_reached(name, tmp_path):
    assert verdict(PROOFS[name](), "cover", tmp_path) == "PASS"


@pytest.mark.parametrize("name", PROOFS)
def test_it_fails_on_a_fault(name, tmp_path, monkeypatch):
    owner, method, right, wrong = FAULTS[name]
    source = textwrap.dedent(inspect.getsource(getattr(owner, method)))
    assert source.count(right) == 1
    names = dict(vars(sys.modules[owner.__module__]))
    exec(source.replace(right, wrong), names)
    monkeypatch.setattr(owner, method, names[method])
    assert verdict(PROOFS[name](), method_for(name), tmp_path) == "FAIL"
