"""The head of a sparse network: each output counts the ones in its own group of the last layer."""

import numpy as np

from xnorforge.model.network import ClassHead, Integers, ValueHead
from xnorforge.model.table import group_weights
from xnorforge.model.training.adam import Adam
from xnorforge.model.training.quantisers import Floats
from xnorforge.model.training.tasks import Classification, Regression, Task

# A class's logit is its sum times this, over the root of the size of its group.
SHARPNESS = 1.3
# The counts of a real output span this many times the range of its targets.
HEADROOM = 1.2
OFFSET_RATE = 0.1


class Counts:
    """Training sees `scales * sums + offsets`, where a sum is of a group's outputs as ±1."""

    def __init__(self, task: Task, neurons: int, rows: Integers) -> None:
        self.task, self.group = task, neurons // task.outputs
        if isinstance(task, Classification):
            scales = np.full(task.outputs, SHARPNESS / self.group**0.5)
        else:
            scales = HEADROOM * np.ptp(task.targets[rows], axis=0) / (2 * self.group)
        self.scales = scales.astype(np.float32)
        self.offsets, self.slopes = np.zeros((2, task.outputs), np.float32)
        self.adam = Adam(self.offsets, self.slopes)

    def differentiate(self, y: Floats, rows: Integers, y_slopes: Floats) -> float:
        """Return the loss of the last layer's outputs `y`, and fill `y_slopes` and its own."""
        loss, slopes = self.loss(y, rows)
        self.slopes[:] = slopes.sum(axis=0)
        by_group = y_slopes.reshape(self.task.outputs, self.group, -1)
        by_group[:] = np.ascontiguousarray((slopes * self.scales).T)[:, None]
        if isinstance(self.task, Regression):
            # Soft outputs could hit a value that no bits give, so their variance is an error too.
            prices = np.repeat(self.scales**2, self.group)[:, None] / len(rows)
            loss += float((prices * (1 - y * y)).sum()) / 2
            y_slopes -= prices * y
        return loss

    def loss(self, y: Floats, rows: Integers) -> tuple[float, Floats]:
        sums = y.reshape(self.task.outputs, self.group, -1).sum(axis=1, dtype=np.float32).T
        return self.task.loss(sums * self.scales + self.offsets, rows)

    def step(self, rate: float) -> None:
        self.adam.step(rate * OFFSET_RATE)

    def head(self) -> ClassHead | ValueHead:
        task, weights = self.task, group_weights(self.task.outputs, self.group)
        if isinstance(task, Classification):
            # One more bit that is set adds 2 to a sum.
            offsets = 2 * np.rint(self.offsets / self.scales / 2).astype(np.int64)
            return ClassHead(weights, np.ones(task.outputs, np.int64), offsets, task.names)
        return ValueHead(weights, self.scales * task.spread, self.offsets * task.spread + task.mean)
