"""One run of gradient descent on dense layers."""

from functools import partial
from itertools import pairwise

import numpy as np

from xnorforge.model.network import Integers, Network
from xnorforge.model.reading import Array
from xnorforge.model.training import memory
from xnorforge.model.training.adam import Adam
from xnorforge.model.training.export import fold_layers
from xnorforge.model.training.latent import LatentNetwork
from xnorforge.model.training.quantisers import Quantiser
from xnorforge.model.training.run import CALIBRATION_SAMPLES, Lesson, Run
from xnorforge.model.training.settings import Settings


class DenseRun(Run):
    DEFAULT_RATE = 0.02
    DEFAULT_EPOCHS, FEWEST_STEPS, MOST_STEPS = 200, 10_000, 50_000

    def __init__(
        self, lesson: Lesson, settings: Settings, shift: int, steps: int, rng: np.random.Generator
    ) -> None:
        widths = (lesson.encoder.width, *settings.widths, lesson.task.outputs)
        super().__init__(lesson, settings, shift, steps, rng)
        weights = Quantiser.of_weights(settings.weight_bits)
        activations = Quantiser.of_activations(settings.activation_bits)
        self.latent = LatentNetwork(widths, lesson.task.quantised_head, weights, activations, rng)
        self.adam = Adam(self.latent.values.flat, self.latent.gradients.flat)

    @staticmethod
    def require_room(widths: tuple[int, ...], samples: int, is_regression: bool) -> None:
        memory.require_room(widths, samples, CALIBRATION_SAMPLES, is_regression)

    @staticmethod
    def moved_share(lesson: Lesson, hidden: tuple[int, ...]) -> float:
        synapses = sum(
            a * b for a, b in pairwise((lesson.encoder.width, *hidden, lesson.task.outputs))
        )
        return synapses / (synapses + len(lesson.rows))

    def fold(self) -> tuple[Network, float | None]:
        lesson, calibration = self.lesson, self.lesson.rows[:CALIBRATION_SAMPLES]
        layers, outputs = fold_layers(self.latent, lesson.encoder, lesson.codes[calibration])
        head, error_bound = lesson.task.head(self.latent, outputs, calibration)
        return Network(lesson.encoder, layers, head, input_shape=lesson.shape), error_bound

    def fault(self, network: Network) -> float:
        """Each checkpoint counts as better than the last."""
        return -self.taken

    def learn(self, codes: Array, rows: Integers, rate: float) -> float:
        # Batch norm removes the difference between 0/1 codes and the ±1 that they stand for.
        inputs = codes.astype(np.float32)
        loss = self.latent.differentiate(inputs, partial(self.lesson.task.loss, rows=rows))
        self.adam.step(rate)
        self.latent.clip()
        return loss
