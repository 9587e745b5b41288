"""The small parts of the gateware, against their definitions, in Amaranth's simulator."""

from itertools import product

import numpy as np
import pytest
from amaranth import Module, Signal
from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st

from xnorforge.hw.fabric import Fabric
from xnorforge.hw.pairs import count_matches, count_unequal, pair_bit, pair_sides, surplus
from xnorforge.hw.pipeline import delay, named
from xnorforge.hw.popcount import Trees, tree_shape
from xnorforge.hw.readout import maximum, maximum_latency
from xnorforge.hw.timers import shows


def stream_through(m, inputs, rows, output, latency):
    """Set `inputs` from one row each clock, and give `output` `latency` clocks after each."""
    seen = []

    async def bench(context):
        for row in [*rows, *rows[-1:] * latency]:
            for signal, value in zip(inputs, row, strict=True):
                context.set(signal, value)
            seen.append(context.get(output))
            await context.tick()

    m.d.sync += Signal().eq(0)
    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return seen[latency:]


def test_the_pair_identity_holds_in_all_sixteen_cases():
    for x0, x1, w0, w1 in product((0, 1), repeat=4):
        matches = (x0 == w0) + (x1 == w1)
        assert matches == 2 * (pair_bit(x0, x1, w0, w1) & 1) + (x0 ^ x1) - (w0 ^ w1)


@pytest.mark.parametrize("rank_budget", [0, 11, 18])
@pytest.mark.parametrize("pairs", [1, 2, 3, 4, 5, 8, 12, 16, 23, 32])
def test_the_tree_counts_matches_with_the_stated_latency(pairs, rank_budget):
    m, x, w = Module(), Signal(2 * pairs), Signal(2 * pairs)
    trees = Trees(m, Fabric(), tree_shape(pairs, rank_budget))
    bits = delay(m, pair_bit(*pair_sides(m, x), *pair_sides(m, w)))
    count = count_matches(trees, list(bits), count_unequal(trees, *pair_sides(m, x)))

    random = np.random.default_rng(pairs)
    # Each kind of pair repeated all along drives every adder to its limits.
    uniform = [np.tile(np.reshape(kind, (2, 2)), pairs) for kind in product((0, 1), repeat=4)]
    cases = np.array([*uniform, *random.integers(0, 2, (30, 2, 2 * pairs))], bool)
    rows = [[sum(int(b) << n for n, b in enumerate(word)) for word in case] for case in cases]
    counted = stream_through(m, [x, w], rows, named(m, count, "count"), 1 + trees.shape.latency)
    assert counted == ((cases[:, 0] == cases[:, 1]).sum(axis=1) + surplus(cases[:, 1])).tolist()


@settings(max_examples=12)
@given(count=st.sampled_from([2, 3, 4, 10, 13, 30]), seed=st.integers(0, 100))
def test_maximum_gives_the_first_of_equal_scores(count, seed):
    m, scores = Module(), [Signal(3) for _ in range(count)]
    place = named(m, maximum(m, scores).place, "place")
    rows = np.random.default_rng(seed).integers(0, 8, (20, count))
    found = stream_through(m, scores, rows.tolist(), place, maximum_latency(count))
    assert found == rows.argmax(axis=1).tolist()


@given(st.integers(0, 63), st.integers(0, 63), st.integers(0, 63))
def test_a_partial_comparison_holds_for_one_number_of_its_range(a, b, c):
    low, number, high = sorted((a, b, c))
    m, counter, among, held = Module(), Signal(6), range(low, high + 1), []
    flag = named(m, shows(counter, number, among), "flag")

    async def bench(sim):
        for value in among:
            sim.set(counter, value)
            held.extend([value] * sim.get(flag))

    simulator = Simulator(m)
    simulator.add_testbench(bench)
    simulator.run()
    assert held == [number]
