"""Folding the latent network's batch norms into integer thresholds."""

from collections.abc import Callable
from functools import partial

import numpy as np

from xnorforge.model.network import Encoder, Layer, Levels, Weights
from xnorforge.model.reading import Array
from xnorforge.model.training.latent import EPSILON, LatentNetwork
from xnorforge.model.training.quantisers import Floats, Quantiser


def fold_layers(
    latent: LatentNetwork, encoder: Encoder, codes: Array
) -> tuple[tuple[Layer, ...], Floats]:
    """The hidden layers, and the last one's outputs for `codes`, as training sees them.

    Each batch norm is measured afresh on `codes`. Running averages would lag behind the weights,
    whose levels keep changing.
    """
    layers, values, activations = [], latent.values, latent.activations
    # Training sees `x * unit`, and the hardware `origin + gain * x`. Both x and its sums are whole.
    x, inputs = codes.astype(np.float32), encoder.levels
    unit, origin, gain = 1.0, inputs.lowest, inputs.step
    for real, gamma, beta in zip(values.weights, values.gammas, values.betas, strict=False):
        weights, size = latent.weights.integers(real), unit * latent.weights.unit
        dots = x @ weights
        mean = dots.mean(axis=0, dtype=np.float64)
        slope = gamma * size / np.sqrt(dots.var(axis=0) * size**2 + EPSILON)
        x = _activate(activations, mean, slope, beta, dots).astype(np.float32)

        rows = weights.T.astype(np.int8)
        centre = origin * rows.sum(axis=1) + gain * mean
        activate = partial(_activate, activations, centre, slope / gain, beta)
        layers.append(_find_thresholds(rows, inputs, activate, activations.levels))
        inputs, unit, origin, gain = activations.levels, activations.unit, 0, 1
    return tuple(layers), x * unit


def _activate(
    quantiser: Quantiser, mean: Floats, slope: Floats, beta: Floats, dots: Array
) -> Floats:
    return quantiser.integers((dots - mean) * slope + beta)


def _find_thresholds(
    weights: Weights, inputs: Levels, activate: Callable[[Array], Floats], levels: Levels
) -> Layer:
    """Bisect for the last sum below each level. A neuron whose level falls is negated."""
    plus, minus = weights.clip(min=0).sum(axis=1), weights.clip(max=0).sum(axis=1)
    least = plus * inputs.lowest + minus * inputs.highest
    most = plus * inputs.highest + minus * inputs.lowest
    steps = (most - least) // inputs.step
    signs = np.where(activate(least) > activate(most), np.int8(-1), np.int8(1))
    least = np.minimum(signs * least, signs * most)
    wanted = levels.lowest + levels.step * np.arange(1, levels.count)[:, None]
    below = np.full((len(wanted), len(weights)), -1)
    for bit in reversed(range((int(steps.max()) + 1).bit_length())):
        tried = np.minimum(below + (1 << bit), steps)
        below = np.where(activate(signs * (least + inputs.step * tried)) < wanted, tried, below)
    return Layer(weights * signs[:, None], (least + inputs.step * below).T, levels)
