"""The activations and quantisers of Keras, Larq, QKeras and BinaryNet, as they run in inference.

Parameters keep their libraries' names and order, since a file may give them either way.
"""

import ast
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from xnorforge.model.folding.refusal import USE_SUPPORTED, refusal
from xnorforge.model.importers.keras.architecture import plain_name
from xnorforge.model.importers.keras.qkeras import QKERAS
from xnorforge.model.importers.keras.roles import Role, hard_sigmoid, require_constant, sign
from xnorforge.model.reading import Array

NO_EFFECT_ON_ANSWERS = {
    *("name", "dtype", "trainable", "clip_value", "beta", "metrics", "precision", "temperature"),
    *("use_stochastic_rounding", "use_real_sigmoid", "use_ste", "use_variables", "var_name"),
    "is_quantized_clip",
}
# The settings that we can follow only at this value. Any others must be 0, False or None.
NEUTRAL = {"qnoise_factor": 1, "scale_axis": None, "log2_rounding": "rnd"}


def _magnitude_aware_sign(x: Array, role: Role) -> Array:
    require_constant(role)
    return np.asarray(abs(x).mean(axis=0) * sign(x, role))


def _dorefa(x: Array, role: Role, k_bit: int = 2, mode: str = "activations") -> Array:
    top = 2**k_bit - 1
    if mode == "activations":
        return np.asarray(np.rint(x.clip(0, 1) * top) / top)
    require_constant(role)
    unit = np.tanh(x) / (2 * abs(np.tanh(x)).max()) + 0.5
    return np.asarray(2 * np.rint(unit * top) / top - 1)


def _binary_sigmoid(x: Array, role: Role) -> Array:
    return np.asarray(np.rint(hard_sigmoid(x)))


def _ternary_tanh(x: Array, role: Role) -> Array:
    return np.where(x > 0.5, 1, np.where(x <= -0.5, -1, 0)).astype(x.dtype)


def _ste_tern(
    x: Array, role: Role, threshold_value: Any = 0.05, ternary_weight_networks: bool = False
) -> Array:
    if ternary_weight_networks:
        require_constant(role)
        threshold_value = 0.7 * abs(x).sum() / x.size
    return np.asarray(np.sign(np.sign(x + threshold_value) + np.sign(x - threshold_value)))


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
    "stesign": sign,
    "approxsign": sign,
    "swishsign": sign,
    "magnitudeawaresign": _magnitude_aware_sign,
    "steheaviside": lambda x, role: (x > 0).astype(x.dtype),
    "dorefa": _dorefa,
    "dorefaquantizer": _dorefa,
    "binarysigmoid": _binary_sigmoid,
    "binarytanh": lambda x, role: 2 * _binary_sigmoid(x, role) - 1,
    "ternarytanh": _ternary_tanh,
    "stetern": _ste_tern,
    **QKERAS,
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
            f"its {role} uses {name!r}, which is not a function that we know", USE_SUPPORTED
        )
    known = list(inspect.signature(function).parameters)[2:]
    given = dict(zip(known, values, strict=False)) | keywords
    extra = {f"argument {n + 1}": value for n, value in enumerate(values) if n >= len(known)}
    for key, value in (given | extra).items():
        neutral = value == NEUTRAL[key] if key in NEUTRAL else not value
        if key not in (*known, *NO_EFFECT_ON_ANSWERS) and not (neutral or value is None):
            raise refusal(f"{name} with {key}={value} is not supported", "retrain with its default")
    settings = {key: value for key, value in given.items() if key in known}
    return lambda x: function(x, role, **settings).astype(x.dtype, copy=False)
