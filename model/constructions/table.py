"""The exact network for any function of binary inputs, with one hidden layer."""

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.base.errors import InputError
from xnorforge.model.columns import named_columns, to_features
from xnorforge.model.constructions.fixed_point import Construction, lookup_head, require_finite
from xnorforge.model.data_table import as_array
from xnorforge.model.network import CutEncoder, Integers, Layer, Network, Reals

# Of the values' range, when they are not all whole numbers.
DEFAULT_TOLERANCE = 1e-6


def from_table(
    inputs: ArrayLike, values: ArrayLike, tolerance: float | None = None
) -> Construction:
    """Reproduce a truth table: a row of `inputs` (0/1 or ±1) gives that row of `values`.

    There is one neuron for each of the 2**d inputs, and it fires for that input alone.
    Without a tolerance, whole numbers are exact and others lie within a millionth of their range.
    """
    levels = require_finite(to_features(as_array(inputs), ()), "inputs")
    outputs = require_finite(values, "values")
    if levels.ndim != 2 or outputs.ndim not in (1, 2) or len(levels) != len(outputs):
        raise InputError(
            "a table has one row of inputs for each row of values, "
            f"not inputs of shape {levels.shape} and values of shape {outputs.shape}"
        )
    outputs = outputs.reshape(len(levels), -1)
    rows = _one_row_each(_as_bits(levels), outputs)
    whole = (outputs == np.rint(outputs)).all(axis=0)
    default = np.where(whole, 0, DEFAULT_TOLERANCE * np.ptp(outputs, axis=0))
    head, bound = lookup_head(outputs[rows].T, default if tolerance is None else tolerance)
    encoder = CutEncoder(np.full((levels.shape[1], 1), 0.5))
    layers = (matching_layer(levels[rows] > 0),)
    return Construction(Network(encoder, layers, head, columns=named_columns(inputs)), bound)


def matching_layer(patterns: ArrayLike) -> Layer:
    """Neuron n fires only when the input bits equal `patterns[n]`."""
    weights = np.where(patterns, np.int8(1), np.int8(-1))
    return Layer(weights, np.full((len(weights), 1), weights.shape[1] - 1, np.int64))


def _as_bits(levels: Reals) -> Integers:
    low = np.where((levels == -1).any(axis=0), -1, 0)
    wrong = (levels != low) & (levels != 1)
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise InputError(
            f"row {row + 1}, column {column + 1} of the table is {levels[row, column]:g}; "
            "an input is 0 and 1, or -1 and 1"
        )
    return (levels > 0).astype(np.int64)


def _one_row_each(bits: Integers, outputs: Reals) -> Integers:
    """The row that holds each input, in counting order."""
    patterns, rows, pattern_of_row = np.unique(bits, True, True, axis=0)
    first_seen = rows[pattern_of_row.ravel()]
    clashes = np.flatnonzero((outputs != outputs[first_seen]).any(axis=1))
    if clashes.size:
        raise InputError(
            f"rows {first_seen[clashes[0]] + 1} and {clashes[0] + 1} of the table "
            "have the same inputs but different values"
        )
    inputs = bits.shape[1]
    if len(patterns) < 2**inputs:
        present = {"".join(map(str, pattern)) for pattern in patterns.tolist()}
        missing = next(text for n in range(2**inputs) if (text := f"{n:0{inputs}b}") not in present)
        raise InputError(
            f"a table of {inputs} inputs needs all 2^{inputs} of their combinations, but this has "
            f"{len(patterns):,} and lacks {missing}; add the rest, or use `train` to learn them"
        )
    return rows
