"""Folding the latent network's batch norms into integer thresholds."""

from functools import partial

import numpy as np

from xnorforge.model.folding.stage import Stage
from xnorforge.model.folding.sums import Sums
from xnorforge.model.folding.thresholds import fold_onto_levels
from xnorforge.model.folding.values import Values
from xnorforge.model.network import Encoder, Layer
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
    layers: list[Layer] = []
    values, activations = latent.values, latent.activations
    # Training sees `x * unit`, and the hardware `origin + gain * x`. Both x and its sums are whole.
    x, inputs = codes.astype(np.float32), encoder.levels
    unit, origin, gain = 1.0, inputs.lowest, inputs.step
    for real, gamma, beta in zip(values.weights, values.gammas, values.betas, strict=False):
        weights, size = latent.weights.integers(real), unit * latent.weights.unit
        dots = x @ weights
        mean = dots.mean(axis=0, dtype=np.float64)
        slope = gamma * size / np.sqrt(dots.var(axis=0) * size**2 + EPSILON)
        x = _activate(activations, mean, slope, beta, dots).astype(np.float32)

        rows = weights.T.astype(np.float64)
        centre = origin * rows.sum(axis=1) + gain * mean
        activate = partial(_activate, activations, centre, slope / gain, beta)
        stage = Stage(f"layer {len(layers)}", rows, activate)
        sums = Sums.of(stage, Values.integers(inputs, len(weights)))
        layers.append(fold_onto_levels(sums, activations.levels))
        inputs, unit, origin, gain = activations.levels, activations.unit, 0, 1
    return tuple(layers), x * unit


def _activate(
    quantiser: Quantiser, mean: Floats, slope: Floats, beta: Floats, dots: Array
) -> Floats:
    return quantiser.integers((dots - mean) * slope + beta)
