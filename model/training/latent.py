"""The network as it is trained: latent real weights, batch norm and straight-through levels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from xnorforge.model.training.quantisers import Floats, Quantiser

EPSILON = 1e-3
# Latent weights start at most this far beyond the outer cuts, so that early steps can move them
# to another level.
INITIAL_SPREAD = 0.1


class Parameters:
    """Named views of one flat array, which the optimiser updates in a few passes.

    `weights` are (inputs, neurons), the head's last. The head gives
    `exp(log_scale) * (x @ weights) + offsets`: one scale for all outputs is cheapest in hardware.
    """

    def __init__(self, widths: Sequence[int], dtype: type[np.floating[Any]]) -> None:
        hidden = [(width,) for width in widths[1:-1]]
        shapes = [*pairwise(widths), *hidden, *hidden, (widths[-1],), (1,)]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        self.flat = np.zeros(ends[-1], dtype)
        parts = np.split(self.flat, ends[:-1])
        views = iter(part.reshape(shape) for part, shape in zip(parts, shapes, strict=True))
        self.weights = [next(views) for _ in widths[1:]]
        self.gammas = [next(views) for _ in hidden]
        self.betas = [next(views) for _ in hidden]
        self.offsets, self.log_scale = views


@dataclass(frozen=True)
class _Trace:
    """What the backward pass needs from one hidden layer's forward pass."""

    inputs: Floats
    weights: Floats
    normalised: Floats
    inverse_spread: Floats
    unrounded: Floats


class LatentNetwork:
    """The backward pass is the exact gradient when each quantiser is a clip to ±1.

    Using it with real quantisers in the forward pass is the straight-through estimator.
    """

    def __init__(
        self,
        widths: Sequence[int],
        quantised_head: bool,
        weights: Quantiser,
        activations: Quantiser,
        rng: np.random.Generator,
        dtype: type[np.floating[Any]] = np.float32,
    ) -> None:
        self.values, self.gradients = Parameters(widths, dtype), Parameters(widths, dtype)
        self.quantised_head, self.weights, self.activations = quantised_head, weights, activations
        for matrix in self.values.weights:
            is_real = matrix is self.values.weights[-1] and not quantised_head
            spread = INITIAL_SPREAD + (0 if is_real else weights.cuts[-1])
            matrix[:] = rng.uniform(-spread, spread, matrix.shape)
        for gamma in self.values.gammas:
            gamma[:] = 1
        self.values.log_scale[:] = -np.log(widths[-2]) / 2

    @property
    def head_scale(self) -> float:
        return float(np.exp(self.values.log_scale[0]))

    @property
    def head_weights(self) -> Floats:
        weights = self.values.weights[-1]
        return self.weights(weights) if self.quantised_head else weights

    def differentiate(self, x: Floats, loss: Callable[[Floats], tuple[float, Floats]]) -> float:
        """Return the loss of a batch and fill `gradients`. `loss` gives its own gradient too."""
        traces = []
        for index in range(len(self.values.gammas)):
            traces.append(self._forward(index, x))
            x = self.activations(traces[-1].unrounded)
        weights, scale = self.head_weights, self.head_scale
        scaled = x @ weights * scale
        value, slope = loss(scaled + self.values.offsets)

        self.gradients.offsets[:] = slope.sum(axis=0)
        self.gradients.log_scale[:] = np.vdot(slope, scaled)
        slope = slope * scale
        np.matmul(x.T, slope, out=self.gradients.weights[-1])
        for index, trace in reversed(list(enumerate(traces))):
            slope, weights = self._backward(index, trace, slope @ weights.T), trace.weights
        return value

    def clip(self) -> None:
        """Hold latent weights within ±1, where their straight-through slope is 1."""
        for weights in self.values.weights[: None if self.quantised_head else -1]:
            weights.clip(-1, 1, out=weights)

    def _forward(self, index: int, x: Floats) -> _Trace:
        weights = self.weights(self.values.weights[index])
        dots = x @ weights
        dots -= _column_sums(dots) / len(x)
        inverse_spread = 1 / np.sqrt(np.einsum("ij,ij->j", dots, dots) / len(x) + EPSILON)
        dots *= inverse_spread
        unrounded = dots * self.values.gammas[index]
        unrounded += self.values.betas[index]
        return _Trace(x, weights, dots, inverse_spread, unrounded)

    def _backward(self, index: int, trace: _Trace, slope: Floats) -> Floats:
        """From the slope at a layer's outputs to the slope at its dot products."""
        slope *= abs(trace.unrounded) <= 1
        beta, gamma = self.gradients.betas[index], self.gradients.gammas[index]
        beta[:] = _column_sums(slope)
        gamma[:] = np.einsum("ij,ij->j", slope, trace.normalised)
        slope -= trace.normalised * (gamma / len(slope))
        slope -= beta / len(slope)
        slope *= trace.inverse_spread * self.values.gammas[index]
        np.matmul(trace.inputs.T, slope, out=self.gradients.weights[index])
        return slope


def _column_sums(matrix: Floats) -> Floats:
    # BLAS does this several times faster than `sum(axis=0)`.
    return np.ones(len(matrix), matrix.dtype) @ matrix
