"""Classification and regression: each has its targets, its loss, its head and its score."""

import logging
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.base.errors import InputError
from xnorforge.model.constructions import fixed_point_head
from xnorforge.model.data.labels import MOST_NUMBERED_CLASSES, is_text, tidy_labels
from xnorforge.model.network import ClassHead, Integers, ValueHead
from xnorforge.model.reading import Array
from xnorforge.model.training.holdout import accuracy_interval, rmse_interval
from xnorforge.model.training.latent import LatentNetwork
from xnorforge.model.training.quantisers import Floats
from xnorforge.model.training.settings import Settings
from xnorforge.model.words import distinct_words, merge_spellings, shown

# More words than this, if few of them come twice, are not classes.
MOST_LONE_WORDS = 30
# Of each output's standard deviation.
DEFAULT_TOLERANCE = 0.01
RIDGE = 1.0
# The share of each label that is spread over all classes.
SMOOTHING = 0.1
# A score, and its 95% interval.
Score = tuple[float, tuple[float, float]]

log = logging.getLogger(__name__)


class Classification:
    """Labels 0 to n-1 are the class numbers. Any others become the names of the sorted classes."""

    metric = "accuracy"
    quantised_head = True

    def __init__(self, labels: Array, smoothing: float = SMOOTHING) -> None:
        self.smoothing = smoothing
        if labels.ndim != 1:
            raise InputError(f"a sample has one class, but the labels have shape {labels.shape}")
        classes, self.targets = _find_classes(labels)
        self.outputs = len(classes)
        if self.outputs < 2:
            raise InputError(f"every label is {classes[0]}; training needs two classes or more")
        numbered = classes == list(range(self.outputs))
        self.names = () if numbered else tuple(map(str, classes))

    def loss(self, outputs: Floats, rows: Integers) -> tuple[float, Floats]:
        """Softmax cross-entropy with smoothed labels, and its gradient."""
        wanted = np.full_like(outputs, self.smoothing / self.outputs)
        wanted[np.arange(len(rows)), self.targets[rows]] += 1 - self.smoothing
        logs = outputs - outputs.max(axis=1, keepdims=True)
        logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
        return -float(np.vdot(wanted, logs)) / len(rows), (np.exp(logs) - wanted) / len(rows)

    def head(self, latent: LatentNetwork, inputs: Floats, rows: Integers) -> tuple[ClassHead, None]:
        unit = latent.head_scale * latent.weights.unit * latent.activations.unit
        offsets = np.rint(latent.values.offsets / unit).astype(np.int64)
        weights = latent.weights.integers(latent.values.weights[-1]).T.astype(np.int8)
        return ClassHead(weights, np.ones(self.outputs, np.int64), offsets, self.names), None

    def score(self, answers: Array, rows: Integers, samples: float) -> Score:
        accuracy = float((answers == self.targets[rows]).mean())
        return accuracy, accuracy_interval(accuracy, samples)


class Regression:
    """Each output is learned in units of its own standard deviation."""

    metric = "rmse"
    quantised_head = False

    def __init__(self, labels: Array, tolerance: float | None) -> None:
        if is_text(labels):
            raise InputError(f"regression needs numbers, but the first label is {labels.flat[0]}")
        self.values = labels.reshape(len(labels), -1).astype(np.float64)
        self.outputs = self.values.shape[1]
        self.mean, self.spread = self.values.mean(axis=0), self.values.std(axis=0)
        self.targets = (self.values - self.mean) / np.where(self.spread, self.spread, 1)
        self.tolerance = tolerance or DEFAULT_TOLERANCE * self.spread

    def loss(self, outputs: Floats, rows: Integers) -> tuple[float, Floats]:
        """Half the squared error, and its gradient."""
        errors = outputs - self.targets[rows].astype(outputs.dtype)
        return float(np.vdot(errors, errors)) / (2 * len(rows)), errors / len(rows)

    def head(
        self, latent: LatentNetwork, inputs: Floats, rows: Integers
    ) -> tuple[ValueHead, float]:
        """Refit by ridge regression to the folded layers' outputs, which have no batch noise."""
        centre = inputs.mean(axis=0, dtype=np.float64)
        x, y = inputs - centre, self.values[rows]
        gram = x.T @ x + RIDGE * np.eye(len(centre))
        weights = np.linalg.solve(gram, x.T @ (y - self.mean)).T
        # The bound holds for any inputs within ±1.
        head, bound = fixed_point_head(weights, y.mean(axis=0) - weights @ centre, self.tolerance)
        return replace(head, scales=head.scales * latent.activations.unit), bound

    def score(self, answers: Array, rows: Integers, samples: float) -> Score:
        squares = np.square(answers - self.values[rows]).mean(axis=1)
        return float(np.sqrt(squares.mean())), rmse_interval(squares, samples)

    def cost(self, answers: Array, rows: Integers) -> float:
        """The squared error, with every output in its own units."""
        errors = (answers - self.values[rows]) / np.where(self.spread, self.spread, 1)
        return float(np.square(errors).sum())


Task = Classification | Regression


def choose_task(given: ArrayLike, samples: int, settings: Settings) -> Task:
    try:
        labels = tidy_labels(np.asarray(given), samples)
    except InputError as error:
        raise InputError(f"the labels: {error}") from error
    if settings.task != "regress" and _is_one_hot(labels):
        labels = labels.argmax(axis=1)
    if (settings.task or _likely_task(labels)) == "regress":
        return Regression(labels, settings.tolerance)
    if settings.tolerance is not None:
        raise InputError("a tolerance is for regression, but these labels are taken as classes")
    # Tables would spend themselves on holding every wrong class at the same score.
    return Classification(labels, 0 if settings.sparse else SMOOTHING)


def _find_classes(labels: Array) -> tuple[list[object], Integers]:
    """The sorted classes, and each sample's."""
    if not is_text(labels):
        numbers, targets = np.unique(labels, return_inverse=True)
        return numbers.tolist(), targets
    words, codes = distinct_words(labels.tolist())
    names, targets = merge_spellings(words, codes)
    if len(names) > max(MOST_LONE_WORDS, len(labels) // 2):
        raise InputError(
            f"the {len(labels)} labels are {len(names)} different texts such as {shown(words[0])}, "
            "too many for classes; check --label-column, and write a quantity as a plain number"
        )
    for code, word in enumerate(words if len(names) < len(words) else ()):
        if word not in names:
            name = names[targets[np.argmax(codes == code)]]
            log.warning("the label %s is taken for %s", shown(word), shown(name))
    return list(names), targets


def _is_one_hot(labels: Array) -> bool:
    binary = labels.ndim == 2 and labels.dtype.kind == "i" and np.isin(labels, (0, 1)).all()
    return bool(binary and (labels.sum(axis=1) == 1).all())


def _likely_task(labels: Array) -> str:
    if labels.ndim > 1 or labels.dtype.kind == "f":
        return "regress"
    quantity = labels.dtype.kind == "i" and len(np.unique(labels)) > MOST_NUMBERED_CLASSES
    return "regress" if quantity else "classify"
