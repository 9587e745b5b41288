import numpy as np
import pytest
from amaranth import Module

from bench.textbook import LEAVES, TextbookArray
from tests.hw.test_parts import stream_through
from xnorforge.hw.fabric import Fabric


@pytest.mark.parametrize("simd", [3, 8, 14, 56])
@pytest.mark.parametrize(("family", "rank_budget"), [("ice40", 11), ("ecp5", 0)])
def test_the_baseline_computes_what_our_array_does(simd, family, rank_budget):
    m, fabric, ones = Module(), Fabric(), (1 << simd) - 1
    fabric.preloads = family == "ecp5"
    m.submodules.array = array = TextbookArray(simd, 2, 9, rank_budget, fabric, LEAVES[family])
    words = np.random.default_rng(0).integers(0, 1 << simd, (90, 2)).tolist()
    words += [[ones, ones]] * 3 + [[0, ones]] * 3
    rows = [(x, w << simd, step % 3 == 0, 100 << 9) for step, (x, w) in enumerate(words)]
    inputs = [array.x[0], array.weights, array.first, array.biases]
    totals = stream_through(m, inputs, rows, array.totals[0][1], array.count_latency + 2)
    matches = np.array([simd - (x ^ w).bit_count() for x, w in words])
    assert totals[2::3] == (matches.reshape(-1, 3).sum(axis=1) + 100).tolist()
