"""The inner loops of a layer of soft tables, which Numba compiles on first use.

Values run from -1 to 1, with a row for each neuron and a column for each sample, so that every
inner loop is over neighbouring floats. A table's four *pins* a, b, c and d each read a mixture of
rows. The table is a polynomial of them, whose term k is the product of the pins in the bits of k.
"""

import numpy as np
from numba import njit

from xnorforge.model.network import Integers
from xnorforge.model.training.quantisers import Floats

PINS = 4
Four = tuple[float, float, float, float]

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
inlined = njit(fastmath=True, error_model="numpy", forceinline=True)


@compiled
def forward(x: Floats, sources: Integers, shares: Floats, terms: Floats, y: Floats) -> None:
    """Fill `y`. `sources` and `shares` are (neurons, pins, candidates)."""
    pins = np.empty((PINS, x.shape[1]), x.dtype)
    for n in range(len(y)):
        _mix(x, sources, shares, n, pins)
        t0, t1, t2, t3 = _quarters(terms, n)
        for s in range(x.shape[1]):
            a, b, c, d = pins[0, s], pins[1, s], pins[2, s], pins[3, s]
            y[n, s] = _of_two(
                (_of_two(t0, a, b), _of_two(t1, a, b), _of_two(t2, a, b), _of_two(t3, a, b)), c, d
            )


@compiled
def backward(
    x: Floats,
    sources: Integers,
    shares: Floats,
    terms: Floats,
    y_slopes: Floats,
    x_slopes: Floats,
    share_slopes: Floats,
    term_slopes: Floats,
) -> None:
    """From the slopes at the outputs, add to `x_slopes` and fill the other two.

    An empty `x_slopes` or `share_slopes` is not wanted, which saves most of the work.
    """
    samples = x.shape[1]
    pins = np.empty((PINS, samples), x.dtype)
    slopes = np.empty((PINS, samples), x.dtype)
    for n in range(len(y_slopes)):
        _mix(x, sources, shares, n, pins)
        for s in range(samples):
            slope, c, d = y_slopes[n, s], pins[2, s], pins[3, s]
            slopes[0, s], slopes[1, s], slopes[2, s], slopes[3, s] = (
                slope,
                slope * c,
                slope * d,
                slope * c * d,
            )
        for quarter in range(4):
            one = by_a = by_b = by_both = np.float32(0)
            for s in range(samples):
                slope, a, b = slopes[quarter, s], pins[0, s], pins[1, s]
                one += slope
                by_a += slope * a
                by_b += slope * b
                by_both += slope * a * b
            term_slopes[n, quarter, 0], term_slopes[n, quarter, 1] = one, by_a
            term_slopes[n, quarter, 2], term_slopes[n, quarter, 3] = by_b, by_both
        if not len(x_slopes) and not len(share_slopes):
            continue
        t0, t1, t2, t3 = _quarters(terms, n)
        for s in range(samples):
            slope, a, b, c, d = y_slopes[n, s], pins[0, s], pins[1, s], pins[2, s], pins[3, s]
            of_a = _of_two((t0[1], t1[1], t2[1], t3[1]), c, d)
            of_b = _of_two((t0[2], t1[2], t2[2], t3[2]), c, d)
            of_ab = _of_two((t0[3], t1[3], t2[3], t3[3]), c, d)
            of_c, of_d, of_cd = _of_two(t1, a, b), _of_two(t2, a, b), _of_two(t3, a, b)
            slopes[0, s], slopes[1, s] = slope * (of_a + of_ab * b), slope * (of_b + of_ab * a)
            slopes[2, s], slopes[3, s] = slope * (of_c + of_cd * d), slope * (of_d + of_cd * c)
        for pin in range(PINS):
            for k in range(sources.shape[2]):
                row, share = sources[n, pin, k], shares[n, pin, k]
                if len(share_slopes):
                    total = np.float32(0)
                    for s in range(samples):
                        total += slopes[pin, s] * x[row, s]
                    share_slopes[n, pin, k] = total
                if share and len(x_slopes):
                    for s in range(samples):
                        x_slopes[row, s] += share * slopes[pin, s]


@inlined
def _mix(x: Floats, sources: Integers, shares: Floats, n: int, pins: Floats) -> None:
    for pin in range(PINS):
        row, share = sources[n, pin, 0], shares[n, pin, 0]
        for s in range(x.shape[1]):
            pins[pin, s] = share * x[row, s]
        for k in range(1, sources.shape[2]):
            row, share = sources[n, pin, k], shares[n, pin, k]
            if share:
                for s in range(x.shape[1]):
                    pins[pin, s] += share * x[row, s]


@inlined
def _quarters(terms: Floats, n: int) -> tuple[Four, Four, Four, Four]:
    """As plain numbers, which stay in registers."""
    t = terms[n]
    return (
        (t[0, 0], t[0, 1], t[0, 2], t[0, 3]),
        (t[1, 0], t[1, 1], t[1, 2], t[1, 3]),
        (t[2, 0], t[2, 1], t[2, 2], t[2, 3]),
        (t[3, 0], t[3, 1], t[3, 2], t[3, 3]),
    )


@inlined
def _of_two(terms: Four, a: float, b: float) -> float:
    return terms[0] + terms[1] * a + (terms[2] + terms[3] * a) * b
