"""The Adam optimiser (Kingma and Ba, arXiv 1412.6980), in place on flat arrays."""

import numpy as np

from xnorforge.model.training.quantisers import Floats

MEAN_DECAY = 0.9
SQUARE_DECAY = 0.999
EPSILON = 1e-6
FLUSH_EVERY = 64
NEGLIGIBLE = 1e-20


class Adam:
    """Keeps decaying sums in place of averages, which saves two passes over the arrays."""

    def __init__(self, values: Floats, gradients: Floats) -> None:
        self.values, self.gradients = values, gradients
        self.sums, self.squares, self.scratch = np.zeros((3, len(values)), values.dtype)
        self.steps = 0

    def step(self, rate: float) -> None:
        self.steps += 1
        self.sums *= MEAN_DECAY
        self.sums += self.gradients
        self.squares *= SQUARE_DECAY
        self.squares += np.square(self.gradients, out=self.scratch)

        change = np.sqrt(self.squares, out=self.scratch)
        change += EPSILON
        np.divide(self.sums, change, out=change)
        change *= rate * self._total_weight(SQUARE_DECAY) ** 0.5 / self._total_weight(MEAN_DECAY)
        self.values -= change

        # The sums of an input that is rarely on would decay into subnormals, which are slow.
        if self.steps % FLUSH_EVERY == 0:
            for sums in (self.sums, self.squares):
                sums *= abs(sums) > NEGLIGIBLE

    def _total_weight(self, decay: float) -> float:
        return (1 - decay**self.steps) / (1 - decay)
