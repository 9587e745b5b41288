"""Each Keras layer as a few steps on a tensor whose first axis is the batch."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from xnorforge.model import limits
from xnorforge.model.folding.refusal import NO_GROUPS, NOT_TRANSPOSED, USE_SUPPORTED, refusal
from xnorforge.model.importers.keras.architecture import LayerConfig
from xnorforge.model.importers.keras.images import ON_IMAGES, Config, on_channels_last
from xnorforge.model.importers.keras.quantisers import parse, quantiser
from xnorforge.model.importers.keras.roles import EPSILON
from xnorforge.model.importers.keras.steps import Apply, Convolve, Move, Multiply, Step
from xnorforge.model.importers.sliding import Sliding
from xnorforge.model.reading import Array

Weights = Callable[[int], list[Array]]
NO_EFFECT = ("InputLayer", "Identity", "GaussianNoise", "ActivityRegularization", "NoOp")
FUNCTION_LAYERS = (
    *("SteSign", "ApproxSign", "SwishSign", "SteHeaviside", "SteTern", "DoReFa"),
    *("ReLU", "LeakyReLU", "ELU"),
)


def layer_steps(layer: LayerConfig, weights: Weights) -> list[Step]:
    kind, config = layer.kind, layer.config
    if kind in NO_EFFECT or "Dropout" in kind:
        return []
    if "Depthwise" in kind or "Separable" in kind:
        raise refusal(*NO_GROUPS)
    if "Transpose" in kind:
        raise refusal(*NOT_TRANSPOSED)
    if "Lambda" in kind:
        raise refusal("it holds code, which we do not run", "export the model to ONNX instead")
    if kind not in (*LAYERS, *FUNCTION_LAYERS, *ON_IMAGES):
        raise refusal("this layer is not supported", USE_SUPPORTED)
    dtype = _float_type(config)
    cast = Apply("cast", lambda x: x.astype(dtype, copy=False))
    if kind in FUNCTION_LAYERS:
        return [cast, *_activation({"class_name": kind, "config": config})]
    if kind in ON_IMAGES:
        return [cast, *ON_IMAGES[kind](config)]
    steps = LAYERS[kind](config, lambda count: [part.astype(dtype) for part in weights(count)])
    # A linear activation may follow the softmax, and must leave that as the last step.
    return [cast, *steps] if steps else []


def _float_type(config: Config) -> np.dtype[Any]:
    policy = config.get("dtype") or "float32"
    policy = policy if isinstance(policy, str) else policy["config"]["name"]
    if policy not in ("float32", "float64") and not policy.startswith(("int", "uint")):
        raise refusal(
            f"it computes in {policy}, and only float32 and float64 are supported",
            "build the model in float32, load the weights into it and save that",
        )
    return np.dtype(np.float64 if policy == "float64" else np.float32)


def _activation(spec: Any) -> list[Step]:
    name = parse(spec)[0]
    if name == "linear":
        return []
    function = quantiser(None if name in ("softmax", "log_softmax") else spec, "activation")
    function(np.zeros((1, 1), np.float32))  # Refuse now, while the layer's name is at hand.
    return [Apply(name, function)]


def _weighted(config: Config, weights: Weights) -> list[Step]:
    """A dense layer, or a convolution if it has filters."""
    if config.get("lora_rank") or config.get("quantization_config"):
        raise refusal(
            "LoRA and Keras's own quantisation are not supported", "save the model without them"
        )
    if config.get("groups", 1) != 1:
        raise refusal(*NO_GROUPS)
    if config.get("mask") is not None:
        raise refusal("its kernel has a mask", USE_SUPPORTED)
    kernel, *bias = weights(1 + config.get("use_bias", True))
    taps, units = tuple(config.get("kernel_size", ())), config.get("units") or config["filters"]
    if kernel.ndim < 2 or (*kernel.shape[:-2], kernel.shape[-1]) != (*taps, units):
        raise refusal(
            f"it has {units} units but weights of shape {kernel.shape}",
            "give the weights that were saved with this model",
        )
    matrix = kernel.reshape(-1, units)
    limits.require_layers_within([matrix.shape])
    matrix = quantiser(config.get("kernel_quantizer"), "kernel")(matrix)
    steps: list[Step] = [Multiply(matrix)]
    if taps:
        sliding = Sliding(taps, config["strides"], config["dilation_rate"], config["padding"])
        kernel = matrix.T.reshape(units, *kernel.shape[:-1])
        steps = [Convolve(kernel, sliding, config.get("pad_values", 0))]
    if bias:
        steps.append(
            Apply("bias", np.add, [quantiser(config.get("bias_quantizer"), "bias")(*bias)])
        )
    before, after = (_activation(config.get(key)) for key in ("input_quantizer", "activation"))
    return before + on_channels_last(config, steps) + after


def _scaled_dense(function: str, config: Config, weights: Weights) -> list[Step]:
    """The layers of BinaryNet and hls4ml, whose kernel is `H * function(kernel / H)`."""

    def quantised(count: int) -> list[Array]:
        kernel, *bias = weights(count)
        height = config.get("H", 1)
        height = kernel.dtype.type(
            math.sqrt(1.5 / sum(kernel.shape)) if height == "Glorot" else height
        )
        return [height * quantiser(function, "kernel")(kernel / height), *bias]

    return _weighted(config, quantised)


def _batch_norm(config: Config, weights: Weights) -> list[Step]:
    scale, centre = config.get("scale", True), config.get("center", True)
    *learnt, mean, variance = weights(2 + scale + centre)
    gain = 1 / np.sqrt(variance + variance.dtype.type(config.get("epsilon", 1e-3)))
    if scale:
        gain = gain * learnt[0]
    shift = (learnt[-1] if centre else 0) - mean * gain
    return [Apply("batch norm", lambda x, a, b: x * a + b, [gain, shift], _axes(config))]


def _normalization(config: Config, weights: Weights) -> list[Step]:
    if config.get("invert"):
        raise refusal("invert=True is not supported", "use a Rescaling layer")
    given = config.get("mean") is not None
    mean, variance = _constants(config, "mean", "variance") if given else weights(2)
    spread = np.maximum(np.sqrt(variance), EPSILON)
    return [Apply("normalise", lambda x, a, b: (x - a) / b, [mean, spread], _axes(config))]


def _rescaling(config: Config, _: Weights) -> list[Step]:
    return [Apply("rescale", lambda x, a, b: x * a + b, _constants(config, "scale", "offset"))]


def _prelu(_: Config, weights: Weights) -> list[Step]:
    return [Apply("prelu", lambda x, slope: np.where(x < 0, x * slope, x), weights(1))]


def _flatten(config: Config, _: Weights) -> list[Step]:
    axis = 1 if config.get("data_format") == "channels_first" else -1
    return [Move(lambda x: np.moveaxis(x, axis, -1).reshape(len(x), -1))]


def _softmax(config: Config, _: Weights) -> list[Step]:
    if _axes(config) not in ([-1], [1]):
        raise refusal("it must act on the classes", "give it axis=-1")
    return _activation("softmax")


def _axes(config: Config) -> list[int]:
    axis = config.get("axis", -1)
    axis = axis["config"]["value"] if isinstance(axis, dict) else axis
    return [] if axis is None else np.ravel(axis).tolist()


def _constants(config: Config, *names: str) -> list[Array]:
    given = (config.get(name, 0) for name in names)
    values = (value["config"]["value"] if isinstance(value, dict) else value for value in given)
    return [np.asarray(value, _float_type(config)) for value in values]


LAYERS: dict[str, Callable[[Config, Weights], list[Step]]] = {
    "Dense": _weighted,
    "QuantDense": _weighted,
    "QDense": _weighted,
    **dict.fromkeys(("Conv1D", "QuantConv1D", "QConv1D"), _weighted),
    **dict.fromkeys(("Conv2D", "QuantConv2D", "QConv2D"), _weighted),
    "BinaryDense": partial(_scaled_dense, "binary_tanh"),
    "TernaryDense": partial(_scaled_dense, "ternary_tanh"),
    "BatchNormalization": _batch_norm,
    "BatchNormalizationV1": _batch_norm,
    "Normalization": _normalization,
    "Rescaling": _rescaling,
    "PReLU": _prelu,
    "Flatten": _flatten,
    "Softmax": _softmax,
    "Activation": lambda config, _: _activation(config["activation"]),
    "QActivation": lambda config, _: _activation(config["activation"]),
    "Reshape": lambda config, _: [Move(lambda x: x.reshape(len(x), *config["target_shape"]))],
    "Permute": lambda config, _: [Move(lambda x: x.transpose(0, *config["dims"]))],
}
