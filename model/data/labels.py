"""Labels: from whatever a file holds to what a network's answers can be compared with."""

import math
from collections.abc import Sequence

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model.data.cells import DecimalMarks, Place
from xnorforge.model.network import BitsHead, ClassHead, Network
from xnorforge.model.reading import Array
from xnorforge.model.words import (
    distinct_words,
    find_words,
    is_missing,
    number,
    shown,
    text_array,
)

# More distinct whole numbers than this are taken for a quantity.
MOST_NUMBERED_CLASSES = 100


def tidy_labels(labels: Array, samples: int) -> Array:
    """Integers where all are whole, else reals where all are numbers, else text."""
    require_count(len(labels) if labels.ndim else 0, samples)
    if labels.ndim > 2 or labels.dtype.kind not in "biufOSTU":
        raise InputError(f"labels cannot be {labels.dtype} of shape {labels.shape}")
    if labels.shape[1:] == (1,):
        labels = labels[:, 0]
    if labels.dtype.kind in "biuf":
        return _as_numbers(labels, _sample)
    words, codes = distinct_words(labels.ravel().tolist())
    return parse_labels(words, codes.reshape(labels.shape), _sample, DecimalMarks())


def require_count(labels: int, samples: int) -> None:
    if labels != samples:
        raise InputError(f"it has {labels} labels for {samples} samples")


def parse_labels(words: Sequence[str], codes: Array, place: Place, marks: DecimalMarks) -> Array:
    """The labels `words[codes]`, as `tidy_labels` gives them. Every word is some sample's."""
    firsts = np.unique(codes, return_index=True)[1] // codes[0].size
    for word, sample in zip(words, firsts, strict=True):
        if is_missing(word):
            remedy = f"; if {word!r} is a class, rename it" if word.isalpha() else ""
            raise InputError(f"{place(sample)}: the label is missing; remove the sample{remedy}")
    values = [number(word) for word in words]
    if None not in values:
        for word, sample in zip(words, firsts, strict=True):
            marks.see(sample, [word])
        marks.require_plain(place)
        return _as_numbers(np.array(values)[codes], place)
    if (stray := _stray_word(values, np.bincount(codes.ravel()))) is not None:
        raise InputError(
            f"{place(firsts[stray])}: the label {shown(words[stray])} is not a number, and most "
            "others are; mend it or remove the sample"
        )
    return np.asarray(text_array(words)[codes])


def is_text(labels: Array) -> bool:
    return labels.dtype.kind in "OU"


def _sample(index: int) -> str:
    return f"sample {index + 1}"


def _stray_word(values: list[float | None], counts: Array) -> int | None:
    """A word among quantities, or a lone one among numbered classes, is no class."""
    words = [index for index, value in enumerate(values) if value is None]
    if 4 * counts[words].sum() > counts.sum():
        return None
    numbers = [value for value in values if value is not None]
    if len(numbers) > MOST_NUMBERED_CLASSES or any(math.modf(value)[0] for value in numbers):
        return words[0]
    return next((index for index in words if counts[index] == 1), None)


def _as_numbers(labels: Array, place: Place) -> Array:
    if not np.isfinite(labels).all():
        row = np.argwhere(~np.isfinite(labels))[0, 0]
        raise InputError(
            f"{place(row)}: the label is {labels[row]}, not a finite number; remove the sample"
        )
    whole = labels.dtype.kind != "f" or ((labels % 1 == 0) & (abs(labels) < 2.0**53)).all()
    return labels.astype(np.int64 if whole else np.float64)


def expected_answers(network: Network, labels: Array) -> Array:
    """The labels in the form of `golden.predict`'s answers: classes, bits or values."""
    head, outputs = network.head, network.widths[-1]
    if isinstance(head, ClassHead):
        return _classes(labels, outputs, head.names)
    if isinstance(head, BitsHead):
        if labels.dtype.kind == "i" and not head.names and np.isin(labels, (-1, 1)).all():
            labels = (labels > 0).astype(np.int64)
        if outputs == 1:
            return _classes(labels, 2, head.names)[:, None]
        if labels.ndim == 1:
            return np.equal.outer(_classes(labels, outputs, ()), np.arange(outputs))
        if labels.shape[1] != outputs or not np.isin(labels, (0, 1)).all():
            raise InputError(f"the model answers with {outputs} bits, so each label needs as many")
        return labels
    if labels.ndim == 1 and outputs > 1:
        return _classes(labels, outputs, head.names)
    if is_text(labels) or labels[0].size != outputs:
        raise InputError(f"the model answers with {outputs} values, so each label needs as many")
    return labels.reshape(len(labels), outputs)


def _classes(labels: Array, classes: int, names: tuple[str, ...]) -> Array:
    if labels.ndim == 2:
        one_hot = np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all()
        if labels.shape[1] != classes or not one_hot:
            raise InputError(f"labels need one column, or {classes} with a single 1 in each row")
        return np.asarray(labels.argmax(axis=1))
    words, codes = distinct_words(labels.tolist())
    if is_text(labels) and not names:
        raise InputError(
            f"the labels are text, such as {shown(words[0])}, and the model has no class names; "
            "give --class-names in the order of its outputs"
        )
    by_name = is_text(labels) or (bool(names) and None not in map(number, names))
    found = find_words(words, names if by_name else list(map(str, range(classes))))
    if None in found:
        unknown = found.index(None)
        label = shown(words[unknown]) if is_text(labels) else words[unknown]
        known = shown(*names) if by_name else f"0 to {classes - 1}"
        raise InputError(
            f"sample {np.argmax(codes == unknown) + 1} has the label {label}, but the model's "
            f"classes are {known}; check the labels, or give --class-names"
        )
    return np.asarray(np.array(found, np.int64)[codes])
