"""The types of a network's arrays, and the checks that all its parts share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from xnorforge.base.errors import InputError
from xnorforge.model import limits

Weights = NDArray[np.signedinteger[Any]]
Integers = NDArray[np.int64]
Reals = NDArray[np.float64]


def require(rule: object, message: str) -> None:
    if not rule:
        raise InputError(f"invalid network: {message}; correct its arrays, or convert it again")


def require_matrix(matrix: NDArray[Any], what: str) -> None:
    require(matrix.ndim == 2 and matrix.size, f"{what} must be a matrix, not {matrix.shape}")
    limits.require_within(max(matrix.shape), limits.WIDTH, f"the width of {what}")


def require_vector(vector: NDArray[Any], length: int, what: str, whole: bool = False) -> None:
    require(vector.shape == (length,), f"{length} {what} are needed, not {vector.shape}")
    require(vector.dtype.kind in ("i" if whole else "if"), f"{what} cannot be {vector.dtype}")
    require(np.isfinite(vector).all(), f"{what} must be finite")
