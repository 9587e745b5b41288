"""One run of gradient descent, on samples that are already encoded."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from xnorforge.model import golden
from xnorforge.model.network import BitsHead, Encoder, Integers, Layer, Network
from xnorforge.model.reading import Array
from xnorforge.model.training import batches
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
    images: bool = False

    @classmethod
    def of(
        cls, encoder: Encoder, data: Array, task: Task, rows: Integers, images: bool = False
    ) -> "Lesson":
        stand_in = Layer(np.ones((1, encoder.width), np.int8), np.zeros((1, 1), np.int64))
        codes = golden.encode(Network(encoder, (stand_in,), BitsHead(), any_range=True), data)
        return cls(encoder, data.shape[1:], codes, task, rows, images)

    def only(self, rows: Integers) -> "Lesson":
        return replace(self, rows=rows)

    def answers(self, network: Network, rows: Integers) -> Array:
        return golden.decode(network, golden.evaluate(network, self.codes[rows]))


class Run(ABC):
    """The batches and the falling rate, which every kind of network shares."""

    DEFAULT_RATE: ClassVar[float]
    # The default epochs are held to this range of steps.
    DEFAULT_EPOCHS: ClassVar[int]
    FEWEST_STEPS: ClassVar[int]
    MOST_STEPS: ClassVar[int]

    def __init__(
        self, lesson: Lesson, settings: Settings, shift: int, steps: int, rng: np.random.Generator
    ) -> None:
        self.lesson, self.steps, self.rng, self.taken = lesson, steps, rng, 0
        self.rate = settings.learning_rate or self.DEFAULT_RATE
        moved_share = self.moved_share(lesson, settings.widths)
        self.shifter = batches.Shifter(lesson.codes, lesson.shape, shift, moved_share)
        self.batches = batches.shuffled_rows(lesson.rows, rng)

    @classmethod
    def steps_for(cls, epochs: int | None, per_epoch: int) -> int:
        if epochs:
            return epochs * per_epoch
        return min(max(cls.DEFAULT_EPOCHS * per_epoch, cls.FEWEST_STEPS), cls.MOST_STEPS)

    def advance(self, last_step: int) -> float:
        """Gives the mean loss on the way."""
        return float(np.mean([self._step() for _ in range(self.taken, last_step)]))

    @staticmethod
    @abstractmethod
    def require_room(widths: tuple[int, ...], samples: int, is_regression: bool) -> None:
        """Refuse a run that would not fit in memory."""

    @staticmethod
    @abstractmethod
    def moved_share(lesson: Lesson, hidden: tuple[int, ...]) -> float:
        """Moved images keep a large network from overfitting, but use up a small one's capacity."""

    @abstractmethod
    def learn(self, codes: Array, rows: Integers, rate: float) -> float:
        """Take one step on a batch, and return its loss."""

    @abstractmethod
    def fold(self) -> tuple[Network, float | None]:
        """The integer network so far, and the most that fixed point moves its outputs."""

    @abstractmethod
    def fault(self, network: Network) -> float:
        """The checkpoint with the least is kept. No held-out sample has a part in it."""

    def _step(self) -> float:
        rows = next(self.batches)
        cosine_decay = (1 + math.cos(math.pi * self.taken / self.steps)) / 2
        loss = self.learn(self.shifter(rows, self.rng), rows, self.rate * cosine_decay)
        self.taken += 1
        return loss
