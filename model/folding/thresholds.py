"""Folding without algebra: run a neuron's own chain on its possible sums and find the crossing."""

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model.blocks import pieces
from xnorforge.model.folding.refusal import CHECK_TRAINING, CHOOSE_ZERO, refusal
from xnorforge.model.folding.source import Stage
from xnorforge.model.folding.sums import ALIKE, Levels, Sums
from xnorforge.model.folding.ties import tossed_at_zero
from xnorforge.model.network import Layer
from xnorforge.model.reading import Array

# Every sum is tried while there are no more than this; beyond it, a grid and then bisection.
GRID_VALUES = 1 << 22


def is_binary(sums: Sums) -> bool:
    """Whether the chain ends in a sign. Sums between the possible ones tell it from a score."""
    dots = sums.dots(np.linspace(0, sums.steps, 33)[:, None])
    outputs = sums.stage.activate(sums.base + np.where(sums.unit == 0, 1, sums.unit) * dots)
    ordered = np.sort(outputs, axis=0)
    changes = (np.diff(ordered, axis=0) > ALIKE * abs(ordered).max(axis=0)).sum(axis=0)
    return bool(changes.max() <= 2)


def fold_layer(sums: Sums, sign_of_zero: int | None = None) -> tuple[Layer, Sums, Levels]:
    """The layer, its sums with falling neurons negated, and the two values of each output.

    `sign_of_zero` decides the neurons that turn at a sum of 0 which the source does not get exact.
    """
    ends = sums.activate(sums.dots(np.array([[0], [sums.steps]])))
    sums = sums.negate(ends[0] > ends[1])
    low, high = ends.min(axis=0), ends.max(axis=0)
    size = np.maximum(abs(low), abs(high))
    stuck = high - low <= ALIKE * size
    # A Sign that gives 0 only for the least or the largest sum shows its third value beyond it.
    beyond = sums.activate(sums.dots(np.array([[-1], [sums.steps + 1]])))
    zero_at_end = (np.stack([low, high]) == beyond.mean(axis=0)) & ~stuck
    if zero_at_end.any():
        dots = sums.dots(np.array([[0], [sums.steps]]))
        raise _not_binary(sums, dots, np.stack([low, high]), zero_at_end)

    def fires(index: Array) -> Array:
        dots = sums.dots(index)
        outputs = sums.activate(dots)
        on = abs(outputs - high) <= ALIKE * size
        neither = ~on & ~(abs(outputs - low) <= ALIKE * size)
        if (returns := neither & stuck).any() and is_binary(sums):
            raise _turns_twice(sums, int(np.argwhere(returns)[0, -1]))
        if neither.any():
            raise _not_binary(sums, dots, outputs, neither)
        return np.asarray(on)

    count = min(sums.steps, max(GRID_VALUES // len(low), 64)) + 1
    grid = np.linspace(0, sums.steps, count).round().astype(np.int64)
    on = np.concatenate([fires(grid[rows, None]) for rows in pieces(count, len(low))])
    if (falls := (on[:-1] & ~on[1:]).any(axis=0)).any():
        raise _turns_twice(sums, int(falls.argmax()))
    first_on = on.argmax(axis=0)
    below, above = grid[np.maximum(first_on - 1, 0)], grid[first_on]
    while (above - below > 1).any():
        middle = (above + below) // 2
        on = fires(middle)
        below, above = np.where(on, below, middle), np.where(on, middle, above)
    if sign_of_zero is not None:
        for index in (below, below + 1):
            tossed = tossed_at_zero(sums, sums.dots(index))[0]
            below = np.where(tossed, index - (sign_of_zero > 0), below)
    below = np.where(stuck, np.where(high > 0, -1, sums.steps), below)
    step = np.where(stuck, 0, (high - low) / 2)
    levels = Levels((high + low) / 2, step, stuck=np.where(high > 0, 1, -1))
    return Layer(sums.signs, sums.dots(below)[:, None]), sums, levels


def no_sign(stage: Stage, neuron: int) -> InputError:
    return refusal(
        f"{stage.name} has no sign activation: neuron {neuron} takes more than two values, and a "
        "hidden layer must be binary (1-bit)",
        "retrain with a sign there. If it has one, note that PyTorch's `x.data = sign(x.data)` "
        "hides the sign from the exporter: write `x + (sign(x) - x).detach()` and export again",
    )


def _turns_twice(sums: Sums, neuron: int) -> InputError:
    return refusal(
        f"{sums.stage.name}, neuron {neuron}: the activation turns more than once, so no "
        "threshold can replace it",
        "retrain with nothing before the sign that both falls and rises, as a PReLU does whose "
        "slope is negative",
    )


def _not_binary(sums: Sums, dots: Array, outputs: Array, neither: Array) -> InputError:
    place = tuple(np.argwhere(neither)[0])
    neuron = int(place[-1])
    where = f"{sums.stage.name}, neuron {neuron}"
    if not np.isfinite(outputs[place]):
        return refusal(f"{where}: the output is {outputs[place]}", CHECK_TRAINING)
    if is_binary(sums) and np.atleast_2d(neither).sum(axis=0).max() == 1:
        return refusal(
            f"{where}: the sign returns 0 when the dot product is {dots[place]}, and 0 is not "
            "binary",
            CHOOSE_ZERO,
        )
    return no_sign(sums.stage, neuron)
