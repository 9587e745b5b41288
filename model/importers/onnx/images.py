"""Operators that slide a window over an image, pad it or reduce it.

Each takes the stages so far, the node's name and attributes, its input and its constants.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from xnorforge.model.folding.refusal import NO_GROUPS, USE_SUPPORTED, refusal
from xnorforge.model.importers.flow import Flow, combine
from xnorforge.model.importers.onnx.operators import Attributes
from xnorforge.model.importers.sliding import Sliding
from xnorforge.model.importers.stages import Reduction, Stages
from xnorforge.model.reading import Array

AUTO_PADS = {"VALID": "valid", "SAME_UPPER": "same", "SAME_LOWER": "same_lower"}
GIVE_PADS = "export it with `pads` in place of `auto_pad`"
# "Same" windows that leave more pixels unread at the end start at the edge in TensorFlow, but
# onnxruntime moves them towards the middle.
MOST_UNREAD = {"Conv": 2, "MaxPool": 1}


def sliding(attrs: Attributes) -> Sliding:
    pairs = np.reshape(attrs.get("pads", (0, 0)), (2, -1)).T
    auto_pad = attrs.get("auto_pad") or "NOTSET"
    if auto_pad not in ("NOTSET", *AUTO_PADS):
        raise refusal(f"its auto_pad is {auto_pad!r}, which ONNX does not have", GIVE_PADS)
    return Sliding(
        attrs["kernel_shape"],
        attrs.get("strides", 1),
        attrs.get("dilations", 1),
        AUTO_PADS.get(auto_pad, pairs),
        bool(attrs.get("ceil_mode")),
    )


def patch_sliding(attrs: Attributes) -> Sliding:
    """That of FINN's Im2Col, which gives each patch in raster order to a matrix product."""
    if attrs.get("depthwise"):
        raise refusal(*NO_GROUPS)
    pairs = np.resize(attrs.get("pad_amount", 0), (2, 2)).T
    kernel = np.resize(attrs["kernel_size"], 2)
    return Sliding(kernel, attrs.get("stride", 1), attrs.get("dilations", 1), pairs)


def _unambiguous(op: str, attrs: Attributes, x: Flow) -> Sliding:
    """The node's window, unless runtimes lay it on `x` in different ways."""
    stated, sizes = sliding(attrs), x.places.shape[2:]
    if attrs.get("auto_pad") not in ("SAME_UPPER", "SAME_LOWER"):
        return stated
    window = stated.window(sizes)
    for size, axis in zip(sizes[::-1], (window.columns, window.rows), strict=False):
        if op == "MaxPool" and axis.span > axis.kernel:
            cause = "a dilated pool"
        elif (size - 1) % axis.stride + 1 - axis.span > MOST_UNREAD[op]:
            cause = f"a window of {axis.span} with a stride of {axis.stride}"
        else:
            continue
        raise refusal(f"runtimes differ in how {attrs['auto_pad']} pads {cause}", GIVE_PADS)
    return stated


def _conv(
    found: Stages, name: str, attrs: Attributes, x: Flow, kernel: Array, bias: Array | None = None
) -> Flow:
    if attrs.get("group", 1) != 1:
        raise refusal(*NO_GROUPS)
    window = _unambiguous("Conv", {**attrs, "kernel_shape": kernel.shape[2:]}, x)
    sums = found.convolve(name, x.with_axis(1, -1), np.moveaxis(kernel, 1, -1), window)
    return (sums if bias is None else combine(np.add, [sums, bias])).with_axis(-1, 1)


def _max_pool(found: Stages, name: str, attrs: Attributes, x: Flow) -> Flow:
    return found.pool(name, x.with_axis(1, -1), _unambiguous("MaxPool", attrs, x)).with_axis(-1, 1)


def _average_pool(found: Stages, name: str, attrs: Attributes, x: Flow) -> Flow:
    return found.average(name, x.with_axis(1, -1), sliding(attrs)).with_axis(-1, 1)


def _global_pool(kind: Reduction, found: Stages, name: str, _: Attributes, x: Flow) -> Flow:
    return found.reduce(name, x, kind, range(2, x.places.ndim), keep_axes=True)


def _reduce(
    kind: Reduction, found: Stages, name: str, attrs: Attributes, x: Flow, axes: Array | None = None
) -> Flow:
    given = list(attrs.get("axes", ()) if axes is None else axes.ravel())
    return found.reduce(name, x, kind, given or range(x.places.ndim), attrs.get("keepdims", 1))


def _pad(
    found: Stages,
    name: str,
    attrs: Attributes,
    x: Flow,
    pads: Array | None = None,
    value: Array | None = None,
    axes: Array | None = None,
) -> Flow:
    if (mode := attrs.get("mode", "constant")) != "constant":
        raise refusal(f"it pads in {mode!r} mode, and not with a constant", USE_SUPPORTED)
    widths = np.zeros((x.places.ndim, 2), np.int64)
    widths[... if axes is None else axes] = np.reshape(attrs.get("pads", pads), (2, -1)).T
    return x.padded(widths, attrs.get("value", 0) if value is None else value.item())


ON_IMAGES: dict[str, Callable[..., Flow]] = {
    "Conv": _conv,
    "MaxPool": _max_pool,
    "MaxPoolNHWC": lambda found, name, attrs, x: found.pool(name, x, sliding(attrs)),
    "AveragePool": _average_pool,
    "GlobalAveragePool": partial(_global_pool, "mean"),
    "GlobalMaxPool": partial(_global_pool, "max"),
    "ReduceMean": partial(_reduce, "mean"),
    "ReduceSum": partial(_reduce, "sum"),
    "ReduceMax": partial(_reduce, "max"),
    "Pad": _pad,
}
