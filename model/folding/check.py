"""The link from the source to the golden model, checked against the source in floating point."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from xnorforge.model.folding.checker import Checker
from xnorforge.model.folding.ending import Folded
from xnorforge.model.folding.probes import Batch
from xnorforge.model.network import ClassHead
from xnorforge.model.reading import Array


@dataclass(frozen=True)
class Agreement:
    """`agreeing` samples get the source's answer from end to end.

    `class_ties` of those have equal top scores, of which the source's rounding chose another.
    `mismatches` samples differ in some layer without cause, and `fault` describes the first. The
    others differ since we `quantised` float inputs, since we rounded the last layer to
    `head_bits`, or since the source's own rounding decides a hidden neuron, and `tie` describes
    the first of those.
    """

    samples: int
    agreeing: int
    mismatches: int
    fault: str | None
    quantised: bool
    tie: str | None = None
    class_ties: int = 0
    head_bits: int | None = None


def compare(folded: Folded, batches: Iterable[Batch]) -> Agreement:
    """Compare `folded.network` with its source."""
    checker, source, rounder = Checker(folded), folded.source, folded.rounder
    samples = agreeing = mismatches = class_ties = 0
    fault = tie = None
    is_exact = not (rounder or folded.head_bits)
    for features, codes in batches:
        trace = forced = source.trace(features)
        if rounder:
            pixels = codes.reshape(len(codes), -1, source.stages[0].channels)
            forced = source.trace(rounder.origin + rounder.step * source.features_of(pixels))
        answers = checker.answers(codes)
        agrees = ~checker.answers_differ(answers, trace)
        agreeing += int(agrees.sum())
        if isinstance(folded.network.head, ClassHead):
            class_ties += int((agrees & (answers != trace.winners)).sum())
        failed = np.zeros(len(codes), bool)
        for place, tossed, wrong in checker.differences(codes, forced):
            failed |= wrong.any(axis=1)
            fault = fault or _describe(place, wrong, samples)
            # A tie in a hidden layer may leave the answer as it is.
            tie = tie or _describe(place, tossed & ~agrees[:, None] & is_exact, samples)
        mismatches += int(failed.sum())
        samples += len(codes)
    return Agreement(
        samples, agreeing, mismatches, fault, bool(rounder), tie, class_ties, folded.head_bits
    )


def _describe(place: str, differs: Array, start: int) -> str | None:
    if not differs.any():
        return None
    row, column = np.argwhere(differs)[0]
    return f"{place} {column}, differs from the source on sample {start + row}"
