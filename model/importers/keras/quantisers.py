"""The activations and quantisers of Keras, Larq, QKeras and BinaryNet, as they run in inference.

Parameters keep their libraries' names and order, since a file may give them either way.
"""

import ast
import inspect
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from xnorforge.model.folding.refusal import USE_SUPPORTED, refusal
from xnorforge.model.importers.keras.architecture import plain_name
from xnorforge.model.reading import Array

Role = Literal["activation", "kernel", "bias"]
EPSILON = np.float32(1e-7)
NO_EFFECT_ON_ANSWERS = {
    *("name", "dtype", "trainable", "clip_value", "beta", "metrics", "precision", "temperature"),
    *("use_stochastic_rounding", "use_real_sigmoid", "use_ste", "use_variables", "var_name"),
    "is_quantized_clip",
}


def _sign(x: Array, role: Role) -> Array:
    return np.where(x >= 0, 1, -1).astype(x.dtype)


def _magnitude_aware_sign(x: Array, role: Role) -> Array:
    _require_constant(role)
    return np.asarray(abs(x).mean(axis=0) * _sign(x, role))


def _dorefa(x: Array, role: Role, k_bit: int = 2, mode: str = "activations") -> Array:
    top = 2**k_bit - 1
    if mode == "activations":
        return np.asarray(np.rint(x.clip(0, 1) * top) / top)
    _require_constant(role)
    unit = np.tanh(x) / (2 * abs(np.tanh(x)).max()) + 0.5
    return np.asarray(2 * np.rint(unit * top) / top - 1)


def _binary_sigmoid(x: Array, role: Role) -> Array:
    return np.asarray(np.rint((0.5 * x + 0.5).clip(0, 1)))


def _binary(x: Array, role: Role, use_01: bool = False, alpha: Any = None) -> Array:
    signs = (_sign(x, role) + 1) / 2 if use_01 else _sign(x, role)
    if alpha is None:
        alpha = "auto_po2" if role == "kernel" else 1
    if alpha not in ("auto", "auto_po2"):
        return np.asarray(x.dtype.type(alpha) * signs)
    _require_constant(role)
    axes = tuple(range(x.ndim - 1))
    scale = (x * signs).mean(axis=axes) / ((signs * signs).mean(axis=axes) + EPSILON)
    if alpha == "auto_po2":
        scale = 2 ** np.rint(np.log2(scale + EPSILON))
    return np.asarray(scale * signs)


def _stochastic_binary(x: Array, role: Role, alpha: Any = None) -> Array:
    return _binary(x, role, alpha=alpha)


def _quantized_bits(
    x: Array,
    role: Role,
    bits: int = 8,
    integer: int = 0,
    symmetric: int = 0,
    keep_negative: bool = True,
    alpha: Any = None,
) -> Array:
    if isinstance(alpha, str) or (alpha is None and role == "kernel"):
        raise refusal(
            f"quantized_bits({bits}) with an automatic scale is not binary (1-bit)",
            "retrain with binary(), or with a number for alpha",
        )
    scale = x.dtype.type(1 if alpha is None else alpha)
    if bits == keep_negative:
        return np.asarray(scale * _sign(x, role))
    levels, top = 2.0 ** (bits - keep_negative), 2.0**integer
    codes = np.rint(x * levels / top).clip(keep_negative * (symmetric - levels), levels - 1)
    return np.asarray(scale * (top * codes / levels))


def _quantized_relu(x: Array, role: Role, bits: int = 8, integer: int = 0) -> Array:
    return _quantized_bits(x, role, bits, integer, keep_negative=False, alpha=1)


def _relu(
    x: Array, role: Role, max_value: Any = None, negative_slope: float = 0, threshold: float = 0
) -> Array:
    rising = np.where(x > threshold, x, negative_slope * (x - threshold))
    return rising if max_value is None else np.asarray(np.minimum(rising, max_value))


def _leaky_relu(x: Array, role: Role, negative_slope: float = 0.2, alpha: Any = None) -> Array:
    """Keras 2 calls the slope `alpha`."""
    return _relu(x, role, negative_slope=negative_slope if alpha is None else alpha)


def _elu(x: Array, role: Role, alpha: float = 1) -> Array:
    return np.where(x < 0, alpha * np.expm1(x), x)


FUNCTIONS: dict[str, Callable[..., Array]] = {
    "linear": lambda x, role: x,
    "noop": lambda x, role: x,
    "relu": _relu,
    "leakyrelu": _leaky_relu,
    "elu": _elu,
    "tanh": lambda x, role: np.tanh(x),
    "hardtanh": lambda x, role: x.clip(-1, 1),
    "sigmoid": lambda x, role: 1 / (1 + np.exp(-x)),
    "stesign": _sign,
    "approxsign": _sign,
    "swishsign": _sign,
    "magnitudeawaresign": _magnitude_aware_sign,
    "steheaviside": lambda x, role: (x > 0).astype(x.dtype),
    "dorefa": _dorefa,
    "dorefaquantizer": _dorefa,
    "binarysigmoid": _binary_sigmoid,
    "binarytanh": lambda x, role: 2 * _binary_sigmoid(x, role) - 1,
    "binary": _binary,
    "stochasticbinary": _stochastic_binary,
    "quantizedbits": _quantized_bits,
    "quantizedrelu": _quantized_relu,
}


def parse(spec: Any) -> tuple[str, list[Any], dict[str, Any]]:
    """A name and arguments, from `None`, a name, a call such as `binary(alpha=1)`, or a dict."""
    if isinstance(spec, dict):
        config = spec["config"]
        if isinstance(config, str):
            return parse(config)
        return plain_name(spec["class_name"]), [], config
    call = ast.parse(plain_name(spec or "linear").strip(), mode="eval").body
    if not isinstance(call, ast.Call):
        return ast.unparse(call), [], {}
    keywords = {str(item.arg): ast.literal_eval(item.value) for item in call.keywords}
    return ast.unparse(call.func), [ast.literal_eval(value) for value in call.args], keywords


def quantiser(spec: Any, role: Role) -> Callable[[Array], Array]:
    name, values, keywords = parse(spec)
    function = FUNCTIONS.get(name.replace("_", "").lower())
    if function is None:
        raise refusal(
            f"its {role} uses {name!r}, which is not a binary function that we know", USE_SUPPORTED
        )
    known = list(inspect.signature(function).parameters)[2:]
    given = dict(zip(known, values, strict=False)) | keywords
    extra = {f"argument {n + 1}": value for n, value in enumerate(values) if n >= len(known)}
    for key, value in (given | extra).items():
        neutral = value == 1 if key == "qnoise_factor" else not value and key != "scale_axis"
        if key not in (*known, *NO_EFFECT_ON_ANSWERS) and not (neutral or value is None):
            raise refusal(f"{name} with {key}={value} is not supported", "retrain with its default")
    settings = {key: value for key, value in given.items() if key in known}
    return lambda x: function(x, role, **settings)


def _require_constant(role: Role) -> None:
    if role == "activation":
        raise refusal(
            "its activation is scaled by the whole batch, so it has no fixed answer",
            "retrain with a fixed scale",
        )
