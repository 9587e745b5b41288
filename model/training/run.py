"""One run of gradient descent, on samples that are already encoded."""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from xnorforge.model import golden
from xnorforge.model.network import BitsHead, Encoder, Integers, Layer, Network
from xnorforge.model.reading import Array
from xnorforge.model.training import batches
from xnorforge.model.training.adam import Adam
from xnorforge.model.training.export import fold_layers
from xnorforge.model.training.latent import LatentNetwork
from xnorforge.model.training.quantisers import Quantiser
from xnorforge.model.training.settings import Settings
from xnorforge.model.training.tasks import Task

CALIBRATION_SAMPLES = 10_000


@dataclass(frozen=True, eq=False)
class Lesson:
    """What a run learns: the `rows` of `codes`, whose labels `task` holds."""

    encoder: Encoder
    shape: tuple[int, ...]
    codes: Array
    task: Task
    rows: Integers

    @classmethod
    def of(cls, encoder: Encoder, data: Array, task: Task, rows: Integers) -> "Lesson":
        stand_in = Layer(np.ones((1, encoder.width), np.int8), np.zeros((1, 1), np.int64))
        codes = golden.encode(Network(encoder, (stand_in,), BitsHead(), any_range=True), data)
        return cls(encoder, data.shape[1:], codes, task, rows)

    def only(self, rows: Integers) -> "Lesson":
        return replace(self, rows=rows)

    def answers(self, network: Network, rows: Integers) -> Array:
        return golden.decode(network, golden.evaluate(network, self.codes[rows]))


class Run:
    def __init__(
        self, lesson: Lesson, settings: Settings, shift: int, steps: int, rng: np.random.Generator
    ) -> None:
        self.lesson, self.rate, self.steps, self.rng = lesson, settings.learning_rate, steps, rng
        widths = (lesson.encoder.width, *settings.hidden, lesson.task.outputs)
        synapses = sum(a * b for a, b in pairwise(widths))
        # Moved images keep a large network from overfitting, but use up a small one's capacity.
        moved_share = synapses / (synapses + len(lesson.rows))
        self.shifter = batches.Shifter(lesson.codes, lesson.shape, shift, moved_share)
        self.batches = batches.shuffled_rows(lesson.rows, rng)
        weights = Quantiser.of_weights(settings.weight_bits)
        activations = Quantiser.of_activations(settings.activation_bits)
        self.latent = LatentNetwork(widths, lesson.task.quantised_head, weights, activations, rng)
        self.adam = Adam(self.latent.values.flat, self.latent.gradients.flat)

    def advance(self, last_step: int) -> float:
        """Gives the mean loss on the way."""
        return float(np.mean([self._step() for _ in range(self.adam.steps, last_step)]))

    def fold(self) -> tuple[Network, float | None]:
        """The integer network so far, and the most that fixed point moves its outputs."""
        lesson, calibration = self.lesson, self.lesson.rows[:CALIBRATION_SAMPLES]
        layers, outputs = fold_layers(self.latent, lesson.encoder, lesson.codes[calibration])
        head, error_bound = lesson.task.head(self.latent, outputs, calibration)
        return Network(lesson.encoder, layers, head, input_shape=lesson.shape), error_bound

    def _step(self) -> float:
        rows = next(self.batches)
        # Batch norm removes the difference between 0/1 codes and the ±1 that they stand for.
        inputs = self.shifter(rows, self.rng).astype(np.float32)
        loss = self.latent.differentiate(inputs, partial(self.lesson.task.loss, rows=rows))
        cosine_decay = (1 + math.cos(math.pi * self.adam.steps / self.steps)) / 2
        self.adam.step(self.rate * cosine_decay)
        self.latent.clip()
        return loss
