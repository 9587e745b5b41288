"""The link from the source to the golden model, checked against a float evaluation of the source.

Each layer is given the source's own inputs, so a difference belongs to that layer alone.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xnorforge.model import golden
from xnorforge.model.folding import Folded
from xnorforge.model.folding.probes import Batch
from xnorforge.model.folding.source import Trace
from xnorforge.model.folding.sums import Sums
from xnorforge.model.folding.thresholds import is_binary
from xnorforge.model.folding.ties import tossed_at_zero
from xnorforge.model.network import BitsHead, ClassHead
from xnorforge.model.reading import Array

# Scores agree to this fraction of the largest that they can reach.
SCORE_TOLERANCE = 1e-5
# Scores made straight from rounded inputs agree to this fraction of their usual size.
ROUNDED_SCORE_TOLERANCE = 1e-3
# Two scores this close, as a fraction of the largest, may be ordered either way by a batch norm.
NEAR_TIE = 4e-7


@dataclass(frozen=True)
class Agreement:
    """`agreeing` samples get the source's answer from end to end.

    `class_ties` of those have equal top scores, of which the source's rounding chose another.
    `mismatches` samples differ in some layer without cause, and `fault` describes the first. The
    others differ since we `quantised` float inputs, or since the source's own rounding decides a
    hidden neuron, and `tie` describes the first of those.
    """

    samples: int
    agreeing: int
    mismatches: int
    fault: str | None
    quantised: bool
    tie: str | None = None
    class_ties: int = 0


class _Difference(NamedTuple):
    """By sample and neuron: where rounding makes a layer differ, and where it differs otherwise."""

    place: str
    tossed: Array
    wrong: Array


def compare(folded: Folded, batches: Iterable[Batch]) -> Agreement:
    """Compare `folded.network` with its source."""
    checker, rounder = Checker(folded), folded.rounder
    samples = agreeing = mismatches = class_ties = 0
    fault = tie = None
    for features, codes in batches:
        trace = forced = folded.source.trace(features)
        if rounder:
            forced = folded.source.trace(rounder.origin + rounder.step * codes)
        answers = checker.answers(codes)
        agrees = ~checker.answers_differ(answers, trace)
        agreeing += int(agrees.sum())
        if isinstance(folded.network.head, ClassHead):
            class_ties += int((agrees & (answers != _classes(trace))).sum())
        failed = np.zeros(len(codes), bool)
        for place, tossed, wrong in checker.differences(codes, forced):
            failed |= wrong.any(axis=1)
            fault = fault or _describe(place, wrong, samples)
            # A tie in a hidden layer may leave the answer as it is.
            tie = tie or _describe(place, tossed & ~agrees[:, None] & (not rounder), samples)
        mismatches += int(failed.sum())
        samples += len(codes)
    return Agreement(samples, agreeing, mismatches, fault, bool(rounder), tie, class_ties)


def _describe(place: str, differs: Array, start: int) -> str | None:
    if not differs.any():
        return None
    row, column = np.argwhere(differs)[0]
    return f"{place} {column}, differs from the source on sample {start + row}"


class Checker:
    """Compares a folded network with traces of its source."""

    def __init__(self, folded: Folded) -> None:
        self.folded, self.network, self.sums = folded, folded.network, folded.sums
        self.products = golden.dot_products(self.network)
        last = self.sums[-1]
        dots = last.dots(np.array([[0], [last.steps]]))
        ends, (least, most) = last.activate(dots), _bounds(last, dots)
        self.size = abs(ends).max(axis=0)
        # Scores that lie this close are equal but for rounding.
        self.slack = 0 if last.is_settled else (most - least).max() + NEAR_TIE * self.size.max()
        # Where the source's last output turns from no to yes.
        own_sign = last.stage is folded.source.stages[-1] and is_binary(last)
        self.turn = np.where(own_sign & (ends[0] != ends[1]), ends.mean(axis=0), 0)

    def answers(self, codes: Array) -> Array:
        return golden.decode(self.network, golden.evaluate(self.network, codes))

    def answers_differ(self, answers: Array, trace: Trace) -> Array:
        """For each sample. Where classes tie in the source, its answer is the one of the rule."""
        head, outputs, hidden = self.network.head, trace.values[-1], len(self.network.layers)
        if isinstance(head, BitsHead):
            return np.asarray((answers != (outputs > self.turn)).any(axis=1))
        if isinstance(head, ClassHead):
            by_rule = answers
            if hidden:
                dots = self.products[-1](self._signs(hidden - 1, trace)).astype(np.int64)
                by_rule = (dots * head.scales + head.offsets).argmax(axis=1)
            return np.asarray((answers != by_rule) | self._loses(by_rule, trace))
        allowed = SCORE_TOLERANCE * self.size
        if self.folded.rounder and not hidden:
            allowed = ROUNDED_SCORE_TOLERANCE * np.median(abs(outputs).max(axis=1))
        return np.asarray((abs(answers - outputs) > allowed).any(axis=1))

    def changed_by_encoder(self, features: Array, codes: Array) -> Array:
        """The samples whose answers differ from the source's, starting in the first layer."""
        trace = self.folded.source.trace(features)
        changed = self.answers_differ(self.answers(codes), trace)
        if self.network.layers:
            fires = self.products[0](codes) > self.network.layers[0].thresholds.T
            changed &= (fires != self._signs(0, trace)).any(axis=1)
        return changed

    def differences(self, codes: Array, trace: Trace) -> list[_Difference]:
        """One for the encoder and for each layer."""
        inputs = self.sums[0].inputs
        x = 2.0 * codes - 1 if inputs.stride == 2 else codes
        apart = abs(trace.values[0] - inputs.values(x))
        allowed = abs(inputs.step) / 2 + 1e-5 * (abs(inputs.middle) + inputs.detour)
        never, binary = np.zeros((len(codes), 1), bool), np.ones((len(codes), 1), bool)
        found = [_Difference("the encoder, input", never, ~(apart <= allowed))]
        for index, sums in enumerate(self.sums):
            dots = self.products[index](codes).astype(np.int64)
            place, outputs = f"{sums.stage.name}, neuron", trace.values[index + 1]
            if index == len(self.network.layers):
                return [*found, _Difference(place, never, self._head_faults(dots, trace) & binary)]
            between = np.zeros(outputs.shape, bool)
            if index + 1 < len(self.sums):
                levels = self.sums[index + 1].inputs
                between = abs(outputs - levels.middle) < levels.step / 2
            codes = self._signs(index, trace)
            wrong = differs = between | (codes != (dots > self.network.layers[index].thresholds.T))
            if differs.any():
                least, most = _bounds(sums, dots)
                wrong = differs & (most - least <= 1e-3 * np.maximum(abs(least), abs(most)))
                if self.folded.zero_is_decided:
                    differs = differs & ~between & ~tossed_at_zero(sums, dots)
            found.append(_Difference(place, differs & ~wrong, wrong & binary))
            # Rounding can put a Sign on 0, and later layers then have no binary inputs to compare.
            binary = binary & ~between.any(axis=1, keepdims=True)
        return found

    def _signs(self, index: int, trace: Trace) -> Array:
        """Which neurons of a layer fire in the source."""
        turn = self.turn
        if index + 1 < len(self.sums):
            levels = self.sums[index + 1].inputs
            turn = np.where(levels.live, levels.middle, 0)
        return np.asarray(trace.values[index + 1] > turn)

    def _loses(self, classes: Array, trace: Trace) -> Array:
        """Where the source prefers another class by more than its rounding."""
        rows, scores, theirs = np.arange(len(classes)), trace.values[-1], _classes(trace)
        tied = abs(scores[rows, theirs] - scores[rows, classes]) < self.slack
        return np.asarray((classes != theirs) & ~tied)

    def _head_faults(self, dots: Array, trace: Trace) -> Array:
        head = self.network.head
        assert not isinstance(head, BitsHead)
        scores = dots * head.scales + head.offsets
        if isinstance(head, ClassHead):
            ours = scores.argmax(axis=1)
            wrong = np.zeros(dots.shape, bool)
            wrong[np.arange(len(dots)), ours] = self._loses(ours, trace)
            return wrong
        least, most = _bounds(self.sums[-1], dots)
        allowed = SCORE_TOLERANCE * self.size + (most - least)
        return np.asarray(~(abs(scores - trace.values[-1]) <= allowed))


def _classes(trace: Trace) -> Array:
    return np.asarray(trace.values[-1].argmax(axis=1)) if trace.classes is None else trace.classes


def _bounds(sums: Sums, dots: Array) -> tuple[Array, Array]:
    """The least and the most that the source can give, as the order of addition varies."""
    sides = [sums.stage.activate(sums.at(dots) + side * sums.noise) for side in (-1, 1)]
    return np.minimum(*sides), np.maximum(*sides)
