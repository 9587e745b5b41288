import time

import pytest

from xnorforge.boards.flow.errors import NoFitError
from xnorforge.boards.flow.nextpnr import RouterProgress, router_progress
from xnorforge.boards.flow.pll import Clock
from xnorforge.boards.flow.routing import Routed
from xnorforge.boards.flow.search import Limits, search_seeds

JAMMED = "jammed"


def search(outcomes, seconds=1000, seeds=None):
    """Each seed gives an fmax or an error, or else routes for ever. No clock is above 100 MHz."""

    def route(seed, watch):
        outcome = outcomes[min(seed, len(outcomes)) - 1]
        if isinstance(outcome, Exception):
            raise outcome
        while outcome in (None, JAMMED):
            watch(RouterProgress(7, 99 if outcome == JAMMED else 0))
            time.sleep(0.001)
        return Routed(None, seed, outcome, 0, 0, 0)

    limits = Limits(time.monotonic() + seconds, router_seconds=60, seeds=seeds)
    found = search_seeds(route, lambda fmax: Clock(int(min(fmax, 100)), {}), limits)
    return found.routed.seed, found.clock.mhz, found.seeds_tried


def test_it_stops_once_seeds_no_longer_raise_the_clock():
    assert search([50, 49, 52, 52.9, 51, 50, None]) == (3, 52, 6)


def test_it_stops_at_the_fastest_clock_of_the_chip():
    assert search([90, 120, None]) == (2, 100, 2)


def test_it_tries_as_many_seeds_as_asked():
    assert search([50, 49, 49, 49, 49, 60, 70], seeds=6) == (6, 60, 6)


def test_the_deadline_ends_all_but_the_first_result():
    assert search([50, None], seconds=-1) == (1, 50, 1)


def test_a_router_that_is_slow_but_not_jammed_is_awaited():
    def route(seed, watch):
        watch(RouterProgress(1000, 1))
        watch(RouterProgress(400, 99))
        return Routed(None, seed, 50, 0, 0, 0)

    limits = Limits(time.monotonic() + 1000, router_seconds=60, seeds=1)
    assert search_seeds(route, lambda fmax: Clock(50, {}), limits).routed.seed == 1


def test_one_unlucky_seed_is_forgiven():
    assert search([JAMMED, 50, 40])[:2] == (2, 50)


@pytest.mark.parametrize(
    "outcomes", [[JAMMED, JAMMED, None], [NoFitError("7 connections", share=0.9), None]]
)
def test_a_hopeless_design_is_given_up(outcomes):
    with pytest.raises(NoFitError, match="7 connections"):
        search(outcomes)


def router_log(arcs_left):
    line = "Info: {:10d} |      238        761 |  238   761 | {:9d}|       0.31      12.50|\n"
    return "".join(line.format(1000 * step, arcs) for step, arcs in enumerate(arcs_left))


def test_a_router_that_stops_gaining_is_stuck():
    assert router_progress("Info: Running simulated annealing placer") is None
    assert router_progress(router_log(range(500, 0, -1))) == RouterProgress(1, 12.5)
    with pytest.raises(NoFitError, match="stuck with 300 connections"):
        router_progress(router_log([900, 300, *[400, 350] * 60]))
