import numpy as np
from amaranth import Module

from bench.textbook import TextbookArray
from tests.hw.test_parts import stream_through


def test_the_baseline_computes_what_our_array_does():
    m = Module()
    m.submodules.array = array = TextbookArray(simd=14, pe=1, width=8)
    words = np.random.default_rng(0).integers(0, 1 << 14, (12, 2)).tolist()
    rows = [(x, w, step % 3 == 0, 100) for step, (x, w) in enumerate(words)]
    inputs = [array.x[0], array.weights, array.first, array.biases]
    totals = stream_through(m, inputs, rows, array.totals[0][0], array.count_latency + 2)
    matches = np.array([14 - (x ^ w).bit_count() for x, w in words])
    assert totals[2::3] == (matches.reshape(-1, 3).sum(axis=1) + 100).tolist()
