"""One run of gradient descent on tables: first their wiring, then soft entries, then hard ones."""

from collections.abc import Iterator

import numpy as np

from xnorforge.model.golden import Evaluator
from xnorforge.model.network import Integers, Network
from xnorforge.model.reading import Array
from xnorforge.model.training import batches
from xnorforge.model.training.memory import require_bytes
from xnorforge.model.training.quantisers import Floats
from xnorforge.model.training.run import CALIBRATION_SAMPLES, Lesson, Run
from xnorforge.model.training.settings import Settings
from xnorforge.model.training.sparse.counts import Counts
from xnorforge.model.training.sparse.places import Plane, nearest
from xnorforge.model.training.sparse.soft_tables import ENTRIES, SoftTables
from xnorforge.model.training.sparse.wiring import Wiring

# The shares of a run after which the wiring is fixed, and the entries act as their signs.
WIRING_ENDS, SOFT_ENDS = 0.5, 0.8
WIRING_RATE = 0.02
# A neuron reads from a patch of the plane that holds this many neurons, of all layers together.
# The patch is thus as large on the chip whatever the size of the network.
PATCH = 256
FEWEST_NEIGHBOURS = 32
# Its outputs and slopes for a batch, its neighbours, its parameters, and copies on the way.
BYTES_A_NEURON = 12_000


class SparseRun(Run):
    DEFAULT_RATE = 0.1
    DEFAULT_EPOCHS, FEWEST_STEPS, MOST_STEPS = 50, 8000, 20_000

    def __init__(
        self, lesson: Lesson, settings: Settings, shift: int, steps: int, rng: np.random.Generator
    ) -> None:
        super().__init__(lesson, settings, shift, steps, rng)
        widths = settings.widths
        neighbours = _neighbours(lesson, widths)
        self.layers = [SoftTables(Wiring(near, rng), rng) for near in neighbours]
        self.counts = Counts(lesson.task, widths[-1], lesson.rows)
        batch = min(batches.BATCH, len(lesson.rows))
        # Of the codes and then of each layer. Nothing needs the slopes at the codes.
        self.values = [np.zeros((n, batch), np.float32) for n in (lesson.encoder.width, *widths)]
        self.slopes = [np.zeros((n, batch), np.float32) for n in (0, *widths)]

    @staticmethod
    def require_room(widths: tuple[int, ...], samples: int, is_regression: bool) -> None:
        require_bytes(widths, BYTES_A_NEURON * sum(widths) + 2 * samples * widths[0])

    @staticmethod
    def moved_share(lesson: Lesson, hidden: tuple[int, ...]) -> float:
        entries: int = ENTRIES * sum(hidden)
        return entries / (entries + len(lesson.rows))

    def fold(self) -> tuple[Network, None]:
        lesson, tables = self.lesson, tuple(layer.table() for layer in self.layers)
        return Network(lesson.encoder, tables, self.counts.head(), input_shape=lesson.shape), None

    def fault(self, network: Network) -> float:
        """The loss of the tables as they would be built, on training samples."""
        rows, evaluator = self.lesson.rows[:CALIBRATION_SAMPLES], Evaluator(network)
        total = 0.0
        for start in range(0, len(rows), batches.BATCH):
            batch = rows[start : start + batches.BATCH]
            bits = evaluator.layers(self.lesson.codes[batch])
            total += len(batch) * self.counts.loss(_as_signs(bits), batch)[0]
        return total / len(rows)

    def differentiate(self, codes: Array, rows: Integers) -> float:
        """Return the loss of a batch, and fill every part's slopes."""
        values, slopes = self.values, self.slopes
        values[0][:] = _as_signs(codes)
        for index, layer in enumerate(self.layers):
            layer.forward(values[index], values[index + 1])
        loss = self.counts.differentiate(values[-1], rows, slopes[-1])
        for index, layer in reversed(list(enumerate(self.layers))):
            layer.backward(values[index], slopes[index + 1], slopes[index])
        return loss

    def learn(self, codes: Array, rows: Integers, rate: float) -> float:
        loss, progress = self.differentiate(codes, rows), self.taken / self.steps
        self.counts.step(rate)
        for layer in self.layers:
            layer.step(rate)
            layer.hard = progress >= SOFT_ENDS
            if progress < WIRING_ENDS:
                layer.wiring.step(WIRING_RATE, toll=(progress / WIRING_ENDS) ** 2)
            elif not layer.wiring.settled:
                layer.wiring.settle()
        return loss


def _as_signs(bits: Array) -> Floats:
    """From a row of 0 and 1 for each sample to a column of -1 and 1."""
    signs: Floats = (2 * bits.T.astype(np.int8, order="C") - 1).astype(np.float32)
    return signs


def _neighbours(lesson: Lesson, widths: tuple[int, ...]) -> Iterator[Integers]:
    """For each layer, the inputs that each of its neurons may read."""
    plane = Plane.of(lesson.codes[lesson.rows[:CALIBRATION_SAMPLES]], lesson.shape, lesson.images)
    inputs, sources = plane.codes, plane.code_places
    for number, width in enumerate(widths, 1):
        places = plane.neuron_places(width, lesson.task.outputs if number == len(widths) else 1)
        count = max(len(inputs) * PATCH // sum(widths), FEWEST_NEIGHBOURS)
        yield inputs[nearest(places, sources, min(count, len(inputs)))]
        inputs, sources = np.arange(width), places
