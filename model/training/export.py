"""Folding the latent network's batch norms into integer thresholds."""

from functools import partial

import numpy as np

from xnorforge.model.folding.source import Stage
from xnorforge.model.folding.sums import Sums
from xnorforge.model.folding.thresholds import fold_layer
from xnorforge.model.folding.values import Values
from xnorforge.model.network import CutEncoder, Encoder, Layer
from xnorforge.model.reading import Array
from xnorforge.model.training.latent import EPSILON, Floats, LatentNetwork, sign


def fold_layers(
    latent: LatentNetwork, encoder: Encoder, codes: Array
) -> tuple[tuple[Layer, ...], Floats]:
    """The hidden layers, and the last one's outputs for `codes`.

    Each batch norm is measured afresh on `codes`. Running averages would lag behind the weights,
    whose signs keep flipping.
    """
    x = codes.astype(np.float32)
    ones = np.ones(encoder.width)
    if isinstance(encoder, CutEncoder):
        inputs = Values(ones / 2, ones / 2)
    else:
        inputs = Values(0 * ones, ones, encoder.levels)
    layers, values = [], latent.values
    for index, (gamma, beta) in enumerate(zip(values.gammas, values.betas, strict=True)):
        signs = sign(values.weights[index])
        dots = x @ signs
        slope = gamma / np.sqrt(dots.var(axis=0) + EPSILON)
        activate = partial(_activate, dots.mean(axis=0, dtype=np.float64), slope, beta)
        stage = Stage(f"layer {index}", signs.T.astype(np.float64), activate)
        layer, _, inputs = fold_layer(Sums.of(stage, inputs), sign_of_zero=1)
        layers.append(layer)
        x = activate(dots).astype(np.float32)
    return tuple(layers), x


def _activate(mean: Floats, slope: Floats, beta: Floats, dots: Array) -> Floats:
    return sign((dots - mean) * slope + beta)
