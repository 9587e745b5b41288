"""A convolution and its pools, for networks given as plain arrays."""

from dataclasses import KW_ONLY, dataclass
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.model.folding.refusal import refusal
from xnorforge.model.folding.stage import Chain
from xnorforge.model.importers.flow import Flow, combine
from xnorforge.model.importers.sliding import Sliding
from xnorforge.model.importers.stages import Reduction, Stages
from xnorforge.model.reading import Array


@dataclass(frozen=True, eq=False)
class Convolution:
    """`weights` are by neuron, channel, row and column, as in PyTorch. A signal has no rows.

    Each size is one number, or one for each axis. A padding may also be a pair of before and after
    for each axis, or "same" or "causal". `pool` is the size of a max pool, which follows the
    activation, or comes straight after the sums with `pool_first`. A `global_pool` comes last.
    """

    weights: ArrayLike
    _: KW_ONLY
    stride: ArrayLike = 1
    dilation: ArrayLike = 1
    padding: ArrayLike = 0
    pad_value: float = 0
    pool: ArrayLike | None = None
    pool_stride: ArrayLike | None = None
    pool_padding: ArrayLike = 0
    pool_first: bool = False
    global_pool: Reduction | None = None

    def follow(self, found: Stages, name: str, x: Flow, weights: Array, chain: Chain) -> Flow:
        """Images have their channels last. `weights` are its own, checked and as floats."""
        if self.global_pool not in (None, *get_args(Reduction)):
            raise refusal(f"its global pool is {self.global_pool!r}", "give sum, mean or max")
        if np.ndim(self.pad_value) or not np.isfinite(self.pad_value):
            raise refusal(f"its pad_value is {self.pad_value}", "give one number")
        sliding = Sliding(weights.shape[2:], self.stride, self.dilation, self.padding)
        x = found.convolve(name, x, np.moveaxis(weights, 1, -1), sliding, self.pad_value)
        if self.pool_first:
            x = combine(chain, [self._pooled(found, name, x)])
        else:
            x = self._pooled(found, name, combine(chain, [x]))
        if self.global_pool:
            axes = range(1, x.places.ndim - 1)
            x = found.reduce(f"the global pool of {name}", x, self.global_pool, axes, True)
        return x

    def _pooled(self, found: Stages, name: str, x: Flow) -> Flow:
        if self.pool is None:
            if self.pool_stride is not None or np.any(self.pool_padding != 0):
                raise refusal("it has a pool's stride or padding, but no pool", "give its size")
            return x
        stride = self.pool if self.pool_stride is None else self.pool_stride
        return found.pool(name, x, Sliding(self.pool, stride, padding=self.pool_padding))
