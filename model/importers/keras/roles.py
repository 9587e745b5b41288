"""What all quantisers share. Each takes a tensor, and the role that it has in its layer."""

from typing import Literal

import numpy as np

from xnorforge.model.folding.refusal import refusal
from xnorforge.model.reading import Array

Role = Literal["activation", "kernel", "bias"]
EPSILON = np.float32(1e-7)


def sign(x: Array, role: Role) -> Array:
    return np.where(x >= 0, 1, -1).astype(x.dtype)


def hard_sigmoid(x: Array) -> Array:
    return np.asarray((0.5 * x + 0.5).clip(0, 1))


def require_constant(role: Role) -> None:
    if role == "activation":
        raise refusal(
            "its activation is scaled by the whole batch, so it has no fixed answer",
            "retrain with a fixed scale",
        )
