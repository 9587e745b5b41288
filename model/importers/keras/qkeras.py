"""QKeras's quantisers, as they run in inference. Parameters keep QKeras's names and order."""

from collections.abc import Callable
from typing import Any

import numpy as np

from xnorforge.model import limits
from xnorforge.model.folding.refusal import refusal
from xnorforge.model.importers.keras.roles import (
    EPSILON,
    Role,
    hard_sigmoid,
    require_constant,
    sign,
)
from xnorforge.model.reading import Array

AUTOMATIC = ("auto", "auto_po2")
TERNARY_THRESHOLD = 0.33
SCALE_ROUNDS, MOST_SCALE_ROUNDS = 5, 100


def _binary(x: Array, role: Role, use_01: bool = False, alpha: Any = None) -> Array:
    signs = (sign(x, role) + 1) / 2 if use_01 else sign(x, role)
    alpha = _alpha(alpha, role)
    return np.asarray(signs * (_best_scale(alpha, x, signs) if alpha in AUTOMATIC else alpha))


def _stochastic_binary(x: Array, role: Role, alpha: Any = None) -> Array:
    return _binary(x, role, alpha=alpha)


def _ternary(
    x: Array,
    role: Role,
    alpha: Any = None,
    threshold: float | None = None,
    use_stochastic_rounding: bool = False,
    number_of_unrolls: int = SCALE_ROUNDS,
) -> Array:
    alpha = _alpha(alpha, role)
    if alpha not in AUTOMATIC:
        threshold = TERNARY_THRESHOLD if threshold is None else threshold
        return np.asarray(alpha * ((abs(x) >= threshold) * np.sign(x)))
    limits.require_within(number_of_unrolls, MOST_SCALE_ROUNDS, "number_of_unrolls")
    scale = _as_asked(alpha, 2 * abs(x).max(axis=0) / 3)
    for _ in range(number_of_unrolls):
        levels = (abs(scale * np.rint(x / scale)) >= scale / 2) * np.sign(x)
        scale = _best_scale(alpha, x, levels)
    return np.asarray(scale * levels)


def _stochastic_ternary(
    x: Array,
    role: Role,
    alpha: Any = None,
    threshold: float | None = None,
    temperature: float = 0,
    use_real_sigmoid: bool = True,
    number_of_unrolls: int = SCALE_ROUNDS,
) -> Array:
    return _ternary(x, role, alpha, threshold, number_of_unrolls=number_of_unrolls)


def _quantized_bits(
    x: Array,
    role: Role,
    bits: int = 8,
    integer: int = 0,
    symmetric: int = 0,
    keep_negative: bool = True,
    alpha: Any = None,
) -> Array:
    alpha, levels, top = _alpha(alpha, role), 2.0 ** (bits - keep_negative), 2.0**integer
    if alpha in AUTOMATIC:
        return np.asarray(top * _fitted(alpha, x / top, 2.0 ** (bits - 1) - 1))
    if bits == keep_negative:
        return np.asarray(alpha * sign(x, role))
    codes = np.rint(x * levels / top).clip(keep_negative * (symmetric - levels), levels - 1)
    return np.asarray(alpha * (top * codes / levels))


def _quantized_relu(
    x: Array,
    role: Role,
    bits: int = 8,
    integer: int = 0,
    use_sigmoid: int = 0,
    negative_slope: float = 0,
) -> Array:
    levels, top = 2.0 ** (bits - bool(negative_slope)), 2.0**integer
    codes = hard_sigmoid(x / top) * levels if use_sigmoid else x * levels / top

    def rounded(slope: float) -> Array:
        fraction = np.rint(codes * slope) / (slope * levels)
        return np.asarray(2 * fraction - 1 if use_sigmoid else fraction)

    rising = top * rounded(1).clip(0, 1 - 1 / levels)
    if negative_slope:
        return np.asarray(rising + top * negative_slope * rounded(negative_slope).clip(-1, 0))
    return np.asarray(rising)


def _quantized_tanh(
    x: Array,
    role: Role,
    bits: int = 8,
    use_stochastic_rounding: bool = False,
    symmetric: bool = False,
    use_real_tanh: bool = False,
    integer: int | None = None,
) -> Array:
    if integer is not None:
        raise refusal(
            "this quantized_tanh is from before QKeras 0.9, which rounded it differently",
            "load the model in QKeras 0.9, check its accuracy and save it again",
        )
    levels, tanh = 2.0 ** (bits - 1), np.tanh(x) if use_real_tanh else 2 * hard_sigmoid(x) - 1
    return np.asarray(np.rint(tanh * levels).clip(symmetric - levels, levels - 1) / levels)


def _quantized_sigmoid(
    x: Array, role: Role, bits: int = 8, symmetric: bool = False, use_real_sigmoid: bool = False
) -> Array:
    levels, sigmoid = 2.0**bits, 1 / (1 + np.exp(-x)) if use_real_sigmoid else hard_sigmoid(x)
    return np.asarray(np.rint(sigmoid * levels).clip(symmetric, levels - 1) / levels)


def _quantized_po2(x: Array, role: Role, bits: int = 8, max_value: float | None = None) -> Array:
    """An exponent needs no sign bit if no value is above 1."""
    exponents = 2.0 ** (bits - 1 - (max_value is None or max_value > 1))
    sizes = abs(x).clip(EPSILON, max_value)
    powers = np.where(abs(x) < EPSILON, -exponents, np.rint(np.log2(sizes)))
    return np.asarray(sign(x, role) * 2 ** powers.clip(-exponents, exponents - 1))


def _alpha(alpha: Any, role: Role) -> Any:
    """A layer makes its kernel's scale automatic, unless one is given."""
    if alpha is None:
        return "auto_po2" if role == "kernel" else 1
    if alpha in AUTOMATIC:
        require_constant(role)
    return alpha


def _fitted(alpha: str, x: Array, largest: float) -> Array:
    """Whole numbers up to `largest`, times a scale for each neuron."""
    if largest < 1:
        raise refusal(
            "quantized_bits(1) has no levels under an automatic scale",
            "retrain with binary(), or with a number for alpha",
        )

    def levels(scale: Array) -> Array:
        return np.asarray(np.sign(x) * np.fmin(np.floor(abs(x) / scale + 0.5), largest))

    scale = _as_asked(alpha, abs(x).max(axis=0) / largest)
    whole = levels(scale)
    for _ in range(SCALE_ROUNDS if alpha == "auto_po2" else 0):
        whole = levels(scale)
        scale = _best_scale(alpha, x, whole)
    return np.asarray(scale * whole)


def _best_scale(alpha: str, x: Array, levels: Array) -> Array:
    axes = tuple(range(x.ndim - 1))
    return _as_asked(alpha, (x * levels).mean(axes) / ((levels * levels).mean(axes) + EPSILON))


def _as_asked(alpha: str, scale: Array) -> Array:
    return np.asarray(2 ** np.rint(np.log2(scale + EPSILON)) if alpha == "auto_po2" else scale)


QKERAS: dict[str, Callable[..., Array]] = {
    "binary": _binary,
    "stochasticbinary": _stochastic_binary,
    "ternary": _ternary,
    "stochasticternary": _stochastic_ternary,
    "quantizedbits": _quantized_bits,
    "quantizedrelu": _quantized_relu,
    "quantizedtanh": _quantized_tanh,
    "quantizedsigmoid": _quantized_sigmoid,
    "quantizedpo2": _quantized_po2,
}
