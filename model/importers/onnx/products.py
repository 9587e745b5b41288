"""The operators that multiply by a matrix."""

from typing import Any

import numpy as np
import onnx

from xnorforge.model.folding.refusal import ONE_CHAIN, refusal
from xnorforge.model.importers.flow import Flow, combine
from xnorforge.model.importers.onnx.graph import attributes, describe
from xnorforge.model.importers.onnx.images import patch_sliding
from xnorforge.model.importers.stages import Stages


def multiply(
    found: Stages, node: onnx.NodeProto, operands: list[Any], im2col: onnx.NodeProto | None
) -> Flow:
    """After an `im2col` it is a convolution, and its first operand is the whole image."""
    attrs = attributes(node)
    x, matrix, *rest = operands
    if not isinstance(x, Flow) or isinstance(matrix, Flow) or matrix.ndim not in (1, 2):
        raise refusal("it must multiply the samples, on the left, by a constant matrix", ONE_CHAIN)
    if node.op_type == "MatMulInteger":
        if any(isinstance(zero, Flow) for zero in rest) or np.size([*rest, 0][0]) > 1:
            raise refusal(
                "its zero points must be constant, with one for all its inputs",
                "quantise the model statically",
            )
        x_zero, zero = (np.int32(0 if z is None else z) for z in [*rest, None, None][:2])
        matrix = matrix.astype(np.int32) - zero
        rest = [-x_zero * matrix.sum(axis=0, dtype=np.int32)]
    axis = 0 if attrs.get("transA") else -1
    rows = np.atleast_2d(matrix if attrs.get("transB") else matrix.T)
    counts = node.op_type == "XnorPopcountMatMul"
    weights = 2 * rows - 1 if counts else rows
    if im2col:
        given = attributes(im2col)
        sliding, fill = patch_sliding(given), given.get("pad_value", 0)
        kernel = weights.reshape(len(rows), *np.ravel(sliding.kernel), -1)
        flow = found.convolve(describe(node), x, kernel, sliding, fill)
    else:
        flow = found.multiply(describe(node), x, weights, axis)
    if counts:
        # Matches are x @ w + (1 - x) @ (1 - w), which is x @ (2w - 1) plus the zeros of w.
        flow = combine(np.add, [flow, (1 - rows).sum(axis=1)])
    if matrix.ndim == 1:
        flow = flow.moved(flow.places[..., 0])
    if attrs.get("alpha", 1) != 1:
        flow = combine(np.multiply, [flow, np.array(attrs["alpha"], rows.dtype)])
    if rest and rest[0] is not None:
        if isinstance(rest[0], Flow):
            raise refusal("its bias must be constant", ONE_CHAIN)
        flow = combine(np.add, [flow, rest[0] * attrs.get("beta", 1)])
    return flow
