"""An encoder as the values at which its codes change, in the units of the user's data.

Scaling and rounding in floating point never turn back, so each of the encoder's comparisons is one
comparison of the unscaled feature. Bisection finds it to the last bit, and C needs no arithmetic.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from xnorforge.compiler.ports import Bits
from xnorforge.model.encoding import WHOLE, scaled
from xnorforge.model.folding.bisection import crossings, reorder
from xnorforge.model.network import CutEncoder, IntegerEncoder, Integers, Network, Reals

#: A longer table takes more of a microcontroller's flash than the arithmetic that it spares.
MOST_ROUNDING_EDGES = 1024


@dataclass(frozen=True, eq=False)
class Rules:
    """Each feature follows the row `row_of[feature]`, after it is negated if that row `falls`.

    What a row holds depends on the `method`:
    - "cuts": the edge above which each code is 1, and then any `zero_until`.
    - "levels": sorted edges. The level is the number of them below the feature.
    - "windows": two edges for each level. A feature must be above the first but not the second.
    - "arithmetic": no edges, but the origin and the step.
    """

    method: Literal["cuts", "levels", "windows", "arithmetic"]
    rows: Reals
    row_of: Integers
    falls: Bits


def rules_of(network: Network) -> Rules:
    encoder = network.encoder
    if isinstance(encoder, CutEncoder):
        zeros = [] if encoder.zero_until is None else [encoder.zero_until]
        return _unscaled_cuts(network, "cuts", np.hstack([encoder.cuts, *zeros]))
    if encoder.cuts is not None:
        return _unscaled_cuts(network, "levels", encoder.cuts)
    return _rounding(network, encoder)


def keys(edges: Reals) -> Integers:
    """Integers that sort as the edges do: the bits of each magnitude, with its sign."""
    return reorder(edges.view(np.int64))


def _unscaled_cuts(network: Network, method: Literal["cuts", "levels"], cuts: Reals) -> Rules:
    rows, row_of = np.unique(cuts, axis=0, return_inverse=True)
    way = _way_of_scale(network)
    with np.errstate(over="ignore"):
        edges = crossings(lambda x: scaled(network, way * x), rows, np.inf)
    return Rules(method, edges, row_of, np.full(len(rows), way < 0))


def _rounding(network: Network, encoder: IntegerEncoder) -> Rules:
    pairs = np.column_stack([encoder.origin, encoder.step]).astype(np.float64)
    rows, row_of = np.unique(pairs, axis=0, return_inverse=True)
    codes, is_exact = np.arange(encoder.lowest, encoder.highest + 1.0), encoder.rounding == "exact"
    if len(rows) * len(codes) * (1 + is_exact) > MOST_ROUNDING_EDGES:
        return Rules("arithmetic", rows, row_of, np.zeros(len(rows), bool))

    origins, steps = rows[:, :1], rows[:, 1:]
    ways = np.sign(steps) * _way_of_scale(network)

    def ideal(x: Reals) -> Reals:
        return (scaled(network, ways * x) - origins) / steps

    with np.errstate(over="ignore"):
        if is_exact:
            errors = np.tile([np.nextafter(-WHOLE, -1), WHOLE], (len(rows), len(codes)))
            edges = crossings(lambda x: ideal(x) - codes.repeat(2), errors, np.inf)
        else:
            below = np.tile(codes[:-1], (len(rows), 1))
            edges = crossings(lambda x: np.rint(ideal(x)), below, np.inf)
    return Rules("windows" if is_exact else "levels", edges, row_of, ways[:, 0] < 0)


def _way_of_scale(network: Network) -> int:
    return -1 if (network.input_scale or 1) < 0 else 1
