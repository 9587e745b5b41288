"""A stage's float weights as integers, with a unit for each neuron."""

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model.blocks import pieces
from xnorforge.model.folding.multiples import as_multiples
from xnorforge.model.folding.refusal import CHECK_TRAINING, refusal
from xnorforge.model.folding.stage import Stage
from xnorforge.model.folding.values import Values
from xnorforge.model.levels import bit_width
from xnorforge.model.network import Reals, Weights, narrowed


def whole_weights(stage: Stage, steps: Reals) -> tuple[Weights, Reals] | None:
    """`weights * steps` as integers of up to 8 bits and their units, or None if they are floats."""
    if stage.image:
        steps = np.resize(steps, stage.weights.shape[1])
    if stage.weights.shape[1] != len(steps):
        raise refusal(
            f"{stage.name} takes {stage.weights.shape[1]} inputs but gets {len(steps)}",
            "give its weights a row for each neuron and a column for each input",
        )
    if not np.isfinite(stage.weights).all():
        raise refusal(f"{stage.name} has weights that are not finite", CHECK_TRAINING)
    weights, unit = np.empty(stage.weights.shape, np.int16), np.empty(len(stage.weights))
    for rows in pieces(*stage.weights.shape):
        weights[rows], unit[rows], found = as_multiples(stage.weights[rows] * steps)
        if not found.all():
            return None
    return narrowed(weights), unit


def weight_bits(stage: Stage, steps: Reals) -> float:
    """The bits that the weights need on inputs with these steps: infinity for floats."""
    found = whole_weights(stage, steps)
    if found is None:
        return np.inf
    used = found[0][found[1] != 0][:, np.resize(steps != 0, stage.weights.shape[1])]
    return bit_width(used) if used.size else 1


def without_needless_zeros(weights: Weights, unit: Reals, stage: Stage, inputs: Values) -> Weights:
    """A weight that has no effect is 0, unless all others are odd, as 0 would then cost a bit."""
    unused = (unit == 0)[:, None] | ~inputs.live
    # A total can be ignored though it varies.
    if stage.total or not unused.any() or not (unused | (weights % 2 == 1)).all():
        return weights
    signs = np.where(stage.weights * (inputs.origin * inputs.stuck * ~inputs.live) < 0, -1, 1)
    return np.where(unused, signs.astype(weights.dtype), weights)


def input_sizes(stage: Stage, prefer_equal: bool) -> Reals:
    """The scale that the weights give each channel, relative to the largest.

    That is 1 for all, unless dividing out each channel's largest weight leaves fewer bits.
    """
    columns = stage.weights.reshape(-1, stage.channels)
    ends = np.stack([columns.min(axis=0), columns.max(axis=0)])
    sizes = abs(ends.astype(np.float64)).max(axis=0)
    equal = np.ones(len(sizes))
    sizes = np.where(sizes, sizes / sizes.max(), 1)
    if (sizes == 1).all():
        return equal
    bits = weight_bits(stage, equal)
    is_best = (prefer_equal and bits < np.inf) or bits <= weight_bits(stage, 1 / sizes)
    return equal if is_best else sizes


def require_whole_weights(stage: Stage) -> None:
    """Allow a scale for each neuron and for each input, and nothing more."""
    if whole_weights(stage, 1 / input_sizes(stage, prefer_equal=True)) is None:
        raise float_weights(stage)


def float_weights(stage: Stage) -> InputError:
    for rows in pieces(*stage.weights.shape):
        found = as_multiples(stage.weights[rows].astype(np.float64)).found
        if not found.all():
            neuron = rows.start + int(found.argmin())
            values = np.unique(stage.weights[neuron] + 0)
            shown = ", ".join(f"{value:.4g}" for value in values[:4]) + ", ..." * (len(values) > 4)
            return refusal(
                f"{stage.name}: the weights are floats, or too wide: those of neuron {neuron} "
                f"({shown}) are not integers of up to 8 bits times one scale, and only the last "
                "layer may be float",
                "retrain with a quantiser of 1 to 8 bits on them, or quantise the trained model. "
                "If they are latent weights, give their signs or their quantised values",
            )
    return refusal(
        f"{stage.name}: its inputs differ in scale, so its sums are not integers of one unit",
        "retrain with one scale for the whole of the activation before it",
    )
