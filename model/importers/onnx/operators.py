"""Operators that work element by element, in numpy. Each takes the node's attributes first."""

import re
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from xnorforge.model.folding.refusal import refusal
from xnorforge.model.reading import Array

Attributes = Mapping[str, Any]
ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "ROUND": np.rint,
    "HALF_EVEN": np.rint,
    "CEIL": np.ceil,
    "FLOOR": np.floor,
    "DOWN": np.trunc,
    "ROUND_TO_ZERO": np.trunc,
    "UP": lambda x: np.sign(x) * np.ceil(abs(x)),
    "HALF_UP": lambda x: np.sign(x) * np.floor(abs(x) + 0.5),
    "HALF_DOWN": lambda x: np.sign(x) * np.ceil(abs(x) - 0.5),
}


def bipolar_quant(_: Attributes, x: Array, scale: Array) -> Array:
    return np.where(x >= 0, scale, -scale).astype(x.dtype)


def binary_sign(attrs: Attributes, x: Array) -> Array:
    return np.where(x == 0, attrs["zero"], np.sign(x)).astype(x.dtype)


def int_quant(attrs: Attributes, x: Array, scale: Array, zero: Array, bits: Array) -> Array:
    level = x / scale + zero
    if attrs.get("signed", 1) and (bits == 1).all():
        level = np.where(level >= 0, 1, -1).astype(level.dtype)
    else:
        level = _rounded(attrs, level, bits, "ROUND")
    return np.asarray((level - zero) * scale, x.dtype)


def truncate(attrs: Attributes, x: Array, scale: Array, zero: Array, *sizes: Array) -> Array:
    """Drops the low bits of a whole number, as Brevitas does after an average pool."""
    _old_bits, new_scale, bits = sizes
    divisor = 2 ** np.rint(np.log2(new_scale / scale))
    level = _rounded(attrs, np.rint(x / scale + zero) / divisor, bits, "FLOOR")
    return np.asarray((level - zero / divisor) * new_scale, x.dtype)


def _rounded(attrs: Attributes, level: Array, bits: Array, default_mode: str) -> Array:
    signed, narrow = attrs.get("signed", 1), attrs.get("narrow", 0)
    lowest = narrow - 2.0 ** (bits - 1) if signed else 0 * bits
    highest = 2.0 ** (bits - 1) - 1 if signed else 2.0**bits - 1 - narrow
    return ROUNDINGS[attrs.get("rounding_mode", default_mode).upper()](level.clip(lowest, highest))


def count_thresholds(attrs: Attributes, x: Array, *thresholds: Array) -> Array:
    passed = np.zeros(x.shape, np.min_scalar_type(len(thresholds)))
    for threshold in thresholds:
        passed += (x >= threshold).view(np.uint8)
    count = passed.astype(np.float32)
    return np.asarray(attrs.get("out_scale", 1.0) * count + attrs.get("out_bias", 0.0), np.float32)


def batch_norm(attrs: Attributes, x: Array, *parameters: Array) -> Array:
    gamma, beta, mean, variance = parameters
    spread = np.sqrt(variance + variance.dtype.type(attrs.get("epsilon", 1e-5)))
    return np.asarray(gamma * (x - mean) / spread + beta, x.dtype)


def along_channels(vector: Array, rank: int, layout: str = "NC") -> Array:
    """Shape a vector to broadcast along a tensor's channel axis."""
    return (
        vector if layout.endswith("C") and layout != "NC" else vector.reshape(-1, *[1] * (rank - 2))
    )


def _clip(attrs: Attributes, x: Array, low: Any = None, high: Any = None) -> Array:
    low, high = attrs.get("min", low), attrs.get("max", high)
    return x if low is None and high is None else x.clip(low, high)


def _divide(_: Attributes, a: Array, b: Array) -> Array:
    return np.asarray(a / b if a.dtype.kind == "f" else np.trunc(a / b), a.dtype)


def _quantize(attrs: Attributes, x: Array, scale: Array, zero: Array | None = None) -> Array:
    if zero is None:
        zero = np.zeros(
            (), helper.tensor_dtype_to_np_dtype(attrs.get("output_dtype") or TensorProto.UINT8)
        )
    # numpy does not know the ranges of int4 and the like.
    kind = re.fullmatch(r"(u?)int(\d+)", zero.dtype.name)
    if not kind:
        raise refusal(f"it quantises to {zero.dtype}", "quantise the model to integers")
    count = 1 << int(kind[2])
    lowest = 0 if kind[1] else -count // 2
    levels = np.rint(x / scale) + zero.astype(np.float32)
    return np.asarray(levels.clip(lowest, lowest + count - 1).astype(np.int32), zero.dtype)


def _dequantize(_: Attributes, x: Array, scale: Array, zero: Array | None = None) -> Array:
    levels = x.astype(np.int64) - (0 if zero is None else zero.astype(np.int64))
    return np.asarray(levels * scale, scale.dtype)


def _plain(function: Callable[..., Any]) -> Callable[..., Array]:
    return lambda _, *operands: function(*operands)


ELEMENTWISE: dict[str, Callable[..., Array]] = {
    "BipolarQuant": bipolar_quant,
    "BinarySign": binary_sign,
    "Quant": int_quant,
    "IntQuant": int_quant,
    "Trunc": truncate,
    "MultiThreshold": count_thresholds,
    "BatchNormalization": batch_norm,
    "QuantizeLinear": _quantize,
    "DequantizeLinear": _dequantize,
    "Clip": _clip,
    "Div": _divide,
    "Cast": lambda attrs, x: x.astype(helper.tensor_dtype_to_np_dtype(attrs["to"])),
    "LeakyRelu": lambda attrs, x: np.where(x < 0, x * attrs.get("alpha", 0.01), x),
    "HardSigmoid": lambda attrs, x: (x * attrs.get("alpha", 0.2) + attrs.get("beta", 0.5)).clip(
        0, 1
    ),
}
_PLAIN = dict[str, Callable[..., Any]](
    Abs=np.abs,
    Add=np.add,
    And=np.logical_and,
    CastLike=lambda x, like: x.astype(like.dtype),
    Ceil=np.ceil,
    Equal=np.equal,
    Floor=np.floor,
    Greater=np.greater,
    GreaterOrEqual=np.greater_equal,
    Less=np.less,
    LessOrEqual=np.less_equal,
    Max=lambda *operands: reduce(np.maximum, operands),
    Min=lambda *operands: reduce(np.minimum, operands),
    Mul=np.multiply,
    Neg=np.negative,
    Not=np.logical_not,
    Or=np.logical_or,
    PRelu=lambda x, slope: np.where(x < 0, x * slope, x),
    Relu=lambda x: np.maximum(x, 0),
    Round=np.rint,
    Sigmoid=lambda x: 1 / (1 + np.exp(-x)),
    Sign=np.sign,
    Sub=np.subtract,
    Sum=lambda *operands: reduce(np.add, operands),
    Tanh=np.tanh,
    Where=np.where,
)
ELEMENTWISE |= {name: _plain(function) for name, function in _PLAIN.items()}
