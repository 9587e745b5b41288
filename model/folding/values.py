"""`Values`: what the hardware's integers stand for in the source."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xnorforge.model.folding.stage import Stage
from xnorforge.model.network import SIGNS, Integers, Levels, Reals
from xnorforge.model.reading import Array


@dataclass(frozen=True, eq=False)
class Values:
    """The source's value in a channel is `origin + step * x`, where x is one of `levels`.

    A channel with step 0 is stuck, and its x is `stuck`. `detour` is the size of any constant that
    the source adds on the way, which costs it precision. `fill` is the x of the next stage's
    padding.
    """

    origin: Reals
    step: Reals
    levels: Levels = SIGNS
    stuck: Integers | int = 0
    detour: Reals | float = 0
    fill: int = 0

    @classmethod
    def integers(cls, levels: Levels, channels: int) -> "Values":
        """The source has the hardware's own integers."""
        return cls(np.zeros(channels), np.ones(channels), levels)

    @cached_property
    def live(self) -> Array:
        return np.asarray(self.step != 0)

    @cached_property
    def largest(self) -> Reals:
        """The greatest magnitude in each channel."""
        ends = self.of(np.array([[self.levels.lowest], [self.levels.highest]]))
        return np.asarray(abs(ends).max(axis=0) + self.detour)

    def read_by(self, stage: Stage) -> "Values":
        """With an entry for each column of its weights, and all the levels that those meet."""
        if stage.image is None:
            return self
        if stage.total:
            return self._totalled(stage, stage.image.pixels)
        levels = self.levels
        if stage.padding is not None:
            step = math.gcd(levels.step, self.fill - levels.lowest)
            lowest, highest = min(levels.lowest, self.fill), max(levels.highest, self.fill)
            levels = Levels(lowest, step, (highest - lowest) // step + 1)
        origin, steps, stuck, detour = (
            np.resize(part, stage.weights.shape[1])
            for part in (self.origin, self.step, self.stuck, self.detour)
        )
        return Values(origin, steps, levels, stuck, detour, self.fill)

    def _totalled(self, stage: Stage, pixels: int) -> "Values":
        lowest, highest = self.levels.lowest, self.levels.highest
        low, high = stage.activate(pixels * self.of(np.array([[lowest], [highest]])), stage.total)
        step = (high - low) / (pixels * (highest - lowest))
        levels = Levels(lowest * pixels, self.levels.step, (self.levels.count - 1) * pixels + 1)
        return Values(low - step * levels.lowest, step, levels, stuck=self.stuck * pixels)

    def of(self, x: Array) -> Array:
        return self.origin + self.step * x

    def of_codes(self, codes: Array) -> Array:
        return self.of(self.levels.lowest + self.levels.step * codes.astype(np.int64))

    def nearest_codes(self, values: Array) -> Array:
        """The number of the level that is nearest to each value, counting from the lowest."""
        levels = self.levels
        x = np.where(
            self.live, (values - self.origin) / np.where(self.live, self.step, 1), self.stuck
        )
        codes = np.ceil(np.nan_to_num((x - levels.lowest) / levels.step) - 0.5)
        return np.asarray(codes.clip(0, levels.count - 1), np.int64)
