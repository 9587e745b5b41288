"""How a network's answers compare with the labels."""

from collections.abc import Sequence

import numpy as np

from xnorforge.model.network import Network
from xnorforge.model.reading import Array

MOST_CLASSES_COUNTED, MOST_CLASSES_SHOWN = 1024, 20
MISTAKES_SHOWN = 10
LONGEST_NAME = 16


def grade(answers: Array, expected: Array) -> dict[str, float]:
    """`correct` for classes and bits; `rmse` and `max_error` for values."""
    if answers.dtype.kind == "f":
        if expected.ndim == 2:
            errors = abs(answers - expected)
            return {"rmse": float(np.sqrt((errors**2).mean())), "max_error": float(errors.max())}
        answers = answers.argmax(axis=1)
    return {"correct": int((answers == expected).reshape(len(answers), -1).all(axis=1).sum())}


def confusion_matrix(network: Network, answers: Array, expected: Array) -> Array | None:
    """How often each label (a row) got each answer (a column). None unless there are classes."""
    are_scores = answers.dtype.kind == "f"
    if answers.ndim == 1 or (are_scores and expected.ndim == 1):
        classes, answers = network.widths[-1], answers.argmax(axis=1) if are_scores else answers
    elif not are_scores and answers.shape[1] == 1:
        classes = 2
    else:
        return None
    if classes > MOST_CLASSES_COUNTED:
        return None
    pairs = expected.ravel() * classes + answers.ravel()
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def confusion_text(matrix: Array, class_names: Sequence[str]) -> str:
    """The whole matrix, or for many classes its commonest mistakes."""
    names = [" ".join(name.split()) for name in class_names or map(str, range(len(matrix)))]
    names = [name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]}..." for name in names]
    if len(matrix) <= MOST_CLASSES_SHOWN:
        rows = [["label \\ answer", *names]]
        rows += [[name, *map(str, counts)] for name, counts in zip(names, matrix, strict=True)]
    else:
        wrong = matrix - np.diag(matrix.diagonal())
        worst = np.argsort(-wrong, axis=None, kind="stable")[:MISTAKES_SHOWN]
        pairs = [divmod(int(index), len(matrix)) for index in worst if wrong.flat[index]]
        rows = [["label", "mistaken for", "samples"]]
        rows += [
            [names[label], names[answer], str(wrong[label, answer])] for label, answer in pairs
        ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)
