"""Folding without algebra: run a neuron's own chain on its possible sums and see where it turns."""

from typing import NamedTuple

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.blocks import pieces
from xnorforge.model.folding.multiples import ALIKE
from xnorforge.model.folding.profile import Profile
from xnorforge.model.folding.refusal import CHECK_TRAINING, CHOOSE_ZERO, refusal
from xnorforge.model.folding.stage import Stage
from xnorforge.model.folding.sums import Sums
from xnorforge.model.network import Integers
from xnorforge.model.reading import Array

# Every sum is tried while a layer and a neuron have no more than these. Beyond, a grid is bisected.
GRID_VALUES, GRID_ROWS = 1 << 21, 1 << 12
FEWEST_GRID_ROWS = 64


class Turns(NamedTuple):
    """The rises of a layer's outputs, in the order of their neurons and then of their sums.

    An output is `before` at the neuron's sum number `below`, and `after` at number `above`.
    """

    neuron: Array
    below: Array
    above: Array
    before: Array
    after: Array

    def only(self, chosen: Array) -> "Turns":
        return Turns(*(part[chosen] for part in self))

    def split(self, middle: Array, output: Array) -> "Turns":
        """Each as two, which meet at the sum numbered `middle`."""
        lower = self._replace(above=middle, after=output)
        upper = self._replace(below=middle, before=output)
        return Turns(*(np.stack(pair, axis=1).ravel() for pair in zip(lower, upper, strict=True)))

    @property
    def rank(self) -> Integers:
        """How many turns of the same neuron come before each."""
        return np.arange(len(self.neuron)) - np.searchsorted(self.neuron, self.neuron)


def find_turns(sums: Sums, is_monotonic: bool = False) -> Turns:
    """Each turn lies between two neighbouring sums. No output may fall as its sum rises.

    The grid is there to catch one that does, so a chain that `is_monotonic` is only bisected.
    """
    neurons, size = len(sums.weights), abs(sums.activate(sums.ends)).max(axis=0)

    def outputs(index: Array) -> Array:
        found = sums.activate(sums.dots(index))
        if not np.isfinite(found).all():
            row, neuron = np.argwhere(~np.isfinite(found))[0]
            where = f"{sums.stage.name}, neuron {neuron}"
            raise refusal(f"{where}: the output is {found[row, neuron]}", CHECK_TRAINING)
        return found

    def checked(turns: Turns) -> Turns:
        counts = np.bincount(turns.neuron, minlength=1)
        if counts.max() >= limits.LEVELS:
            raise no_quantiser(sums.stage, int(counts.argmax()))
        if (falls := turns.after < turns.before).any():
            neuron = int(turns.neuron[falls.argmax()])
            if Profile.of(sums.stage, sums.reach).smooth[neuron]:
                raise no_quantiser(sums.stage, neuron)
            raise _turns_back(sums.stage, neuron)
        return turns

    most = 1 if is_monotonic else np.clip(GRID_VALUES // neurons, FEWEST_GRID_ROWS, GRID_ROWS)
    count = int(np.clip(sums.steps.max(), 1, most))
    turns = Turns(*np.empty((3, 0), np.int64), *np.empty((2, 0)))
    for rows in pieces(count, neurons):
        grid = np.arange(rows.start, rows.stop + 1)[:, None] * sums.steps // count
        values = outputs(grid)
        row, neuron = np.nonzero(abs(np.diff(values, axis=0)) > ALIKE * size)
        sides = (table[row + side, neuron] for table in (grid, values) for side in (0, 1))
        turns = checked(_merged(turns, Turns(neuron, *sides)))
    while (turns.above - turns.below > 1).any():
        middle, rank = (turns.below + turns.above) // 2, turns.rank
        table = np.zeros((rank.max() + 1, neurons), np.int64)
        table[rank, turns.neuron] = middle
        halves = turns.split(middle, outputs(table)[rank, turns.neuron])
        rises = abs(halves.after - halves.before) > ALIKE * size[halves.neuron]
        turns = checked(halves.only(rises))
    return turns


def _merged(earlier: Turns, later: Turns) -> Turns:
    both = Turns(*map(np.concatenate, zip(earlier, later, strict=True)))
    return both.only(np.argsort(both.neuron, kind="stable"))


def require_quantiser(sums: Sums, turns: Turns) -> None:
    """A few sums make few outputs under any function, but that does not make them levels."""
    profile = Profile.of(sums.stage, sums.reach)
    if (sloped := profile.smooth[turns.neuron] & (turns.rank > 0)).any():
        raise no_quantiser(sums.stage, int(turns.neuron[sloped.argmax()]))
    far = profile.far[:, turns.neuron]
    for index, value in ((turns.above, turns.after), (turns.below, turns.before)):
        between = (abs(value - far) > ALIKE * abs(far).max(axis=0)).all(axis=0)
        if profile.is_sign and between.any():
            neuron = turns.neuron[between.argmax()]
            raise refusal(
                f"{sums.stage.name}, neuron {neuron}: the sign returns 0 when the dot product is "
                f"{sums.dots(index[between.argmax()])[neuron]}, and 0 is not binary",
                CHOOSE_ZERO,
            )


def no_quantiser(stage: Stage, neuron: int) -> InputError:
    return refusal(
        f"{stage.name} has no sign activation and no quantiser of up to 8 bits: the outputs of "
        f"neuron {neuron} are not {limits.LEVELS} or fewer evenly spaced levels, and a hidden "
        "layer cannot be float",
        "retrain with a sign or a quantiser there, or quantise the trained model. If it has one, "
        "note that PyTorch's `x.data = sign(x.data)` hides the sign from the exporter: write "
        "`x + (sign(x) - x).detach()` and export again",
    )


def _turns_back(stage: Stage, neuron: int) -> InputError:
    return refusal(
        f"{stage.name}, neuron {neuron}: the activation turns more than once, both up and down, "
        "so no thresholds can replace it",
        "retrain with nothing before the quantiser that both falls and rises, as a PReLU does "
        "whose slope is negative",
    )
