"""Where a folded network differs from its source.

Each layer is given the source's own inputs, so a difference belongs to that layer alone.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xnorforge.model import golden
from xnorforge.model.folding.ending import Folded
from xnorforge.model.folding.multiples import ROUNDING
from xnorforge.model.folding.source import Trace
from xnorforge.model.folding.stage import max_pooled
from xnorforge.model.folding.sums import Sums
from xnorforge.model.folding.ties import tossed_at_zero
from xnorforge.model.network import BitsHead, ClassHead, CutEncoder, ValueHead
from xnorforge.model.reading import Array

# Scores agree to this fraction of the largest that they can reach.
SCORE_TOLERANCE = 1e-5
# Scores made straight from rounded inputs or weights agree to this fraction of their usual size.
ROUNDED_SCORE_TOLERANCE = 1e-3
# An output is on a level to this fraction of the largest, which is a small part of an 8-bit step.
LEVEL_TOLERANCE = 1e-3


class Difference(NamedTuple):
    """By sample and neuron: where rounding makes a layer differ, and where it differs otherwise."""

    place: str
    tossed: Array
    wrong: Array


def rounded_scores_differ(head: ValueHead, ours: Array, theirs: Array) -> Array:
    """For each sample, where our own rounding of inputs or weights goes straight into scores.

    A large bias does not widen the tolerance, which could then exceed all that the scores vary by.
    """
    usual = min(np.median(abs(scores).max(axis=1)) for scores in (theirs, theirs - head.offsets))
    allowed = ROUNDED_SCORE_TOLERANCE * usual + ROUNDING * abs(theirs)
    return np.asarray((abs(ours - theirs) > allowed).any(axis=1))


class Checker:
    """Compares a folded network with traces of its source."""

    def __init__(self, folded: Folded) -> None:
        self.folded, self.network, self.sums = folded, folded.network, folded.sums
        self.values, self.run = folded.body.values, golden.Evaluator(self.network)
        last = self.sums[-1]
        self.size = abs(last.activate(last.ends)).max(axis=0)
        # What we lose by rounding the last weights is no fault, but nor is it agreement.
        unrounded = replace(last, misfit=0 * last.misfit) if folded.head_bits else last
        self.slack, self.fault_slack = self._slack(unrounded), self._slack(last)

    def answers(self, codes: Array) -> Array:
        return golden.decode(self.network, self.run(codes))

    def answers_differ(self, answers: Array, trace: Trace) -> Array:
        """For each sample. Where classes tie in the source, its answer is the one of the rule."""
        head, outputs, hidden = self.network.head, trace.values[-1], len(self.network.layers)
        if isinstance(head, BitsHead):
            return np.asarray((answers != self._codes(hidden, trace)).any(axis=1))
        if isinstance(head, ClassHead):
            by_rule = answers
            if hidden:
                dots = self.run.products[-1](self._codes(hidden, trace)).astype(np.int64)
                by_rule = (dots * head.scales + head.offsets).argmax(axis=1)
            return np.asarray((answers != by_rule) | _loses(by_rule, trace, self.slack))
        if self.folded.head_bits or self.folded.body.gives_rounded_inputs:
            return rounded_scores_differ(head, answers, outputs)
        return np.asarray((abs(answers - outputs) > SCORE_TOLERANCE * self.size).any(axis=1))

    def changed_by_encoder(self, features: Array, codes: Array) -> Array:
        """The samples whose answers differ from the source's, starting in the first layer."""
        trace = self.folded.source.trace(features)
        changed = self.answers_differ(self.answers(codes), trace)
        if self.network.layers:
            changed &= (self.run.steps[0](codes) != self._codes(1, trace)).any(axis=1)
        return changed

    def differences(self, codes: Array, trace: Trace) -> list[Difference]:
        """One for the encoder and for each layer."""
        inputs, theirs = self.values[0], self.folded.source.pixels_of(trace.values[0])
        are_signs, pixels = (
            isinstance(self.network.encoder, CutEncoder),
            codes.reshape(theirs.shape),
        )
        apart = abs(theirs - (inputs.of_codes(pixels) if are_signs else inputs.of(pixels)))
        allowed = abs(inputs.step) / 2 + 1e-5 * (abs(inputs.origin) + inputs.detour)
        never, on_levels = np.zeros((len(codes), 1), bool), np.ones((len(codes), 1), bool)
        found = [Difference("the encoder, input", never, _in_any_pixel(~(apart <= allowed)))]
        for index, sums in enumerate(self.sums):
            dots, place = self.run.products[index](codes), f"{sums.stage.name}, neuron"
            if index == len(self.network.layers):
                faults = self._head_faults(dots.astype(np.int64), trace)
                return [*found, Difference(place, never, faults & on_levels)]
            tossed, wrong, between = map(_in_any_pixel, self._layer_faults(index, dots, trace))
            found.append(Difference(place, tossed, wrong & on_levels))
            # Rounding can put a Sign on 0, and later layers then have no levels to compare.
            on_levels = on_levels & ~between.any(axis=1, keepdims=True)
            codes = self._codes(index + 1, trace)
        return found

    def _layer_faults(self, index: int, dots: Array, trace: Trace) -> tuple[Array, Array, Array]:
        """By sample, pixel and neuron: those of a `Difference`, and outputs between levels."""
        sums, values, outputs = (
            self.sums[index],
            self.values[index + 1],
            self._map(index + 1, trace),
        )
        pools = [pool for pool in self.network.layers[index].pools if pool.kind == "max"]

        def pooled(maps: Array, as_levels: bool = False) -> Array:
            for pool in pools:
                signs = np.where(pool.minima, -1, 1) if as_levels and pool.minima is not None else 1
                maps = max_pooled(maps * signs, pool.window) * signs
            return maps.reshape(outputs.shape)

        codes, allowed = values.nearest_codes(outputs), LEVEL_TOLERANCE * values.largest
        between = ~(abs(outputs - values.of_codes(codes)) <= allowed)
        ours = pooled(self.run.staircases[index](dots), as_levels=True)
        wrong = differs = between | (ours != codes)
        if differs.any():
            dots = dots.astype(np.int64)
            least, most = _bounds(sums, dots)
            allowed = allowed + pooled(most - least)
            wrong = differs & ~(abs(outputs - values.of_codes(ours)) <= allowed)
            if self.folded.body.choices.sign_of_zero is not None:
                differs = differs & ~between & (pooled(tossed_at_zero(sums, dots)) == 0)
        return differs & ~wrong, wrong, between

    def _map(self, index: int, trace: Trace) -> Array:
        """The outputs of the layer before matrix `index`, by sample, pixel and neuron."""
        outputs = trace.values[index]
        return outputs.reshape(len(outputs), -1, len(self.values[index].step))

    def _codes(self, index: int, trace: Trace) -> Array:
        """The levels that matrix `index` reads in the source."""
        codes = self.values[index].nearest_codes(self._map(index, trace))
        is_total = index < len(self.sums) and self.sums[index].stage.total
        return np.asarray(codes.sum(axis=1) if is_total else codes.reshape(len(codes), -1))

    def _slack(self, sums: Sums) -> float:
        """Scores that lie this close are equal but for rounding."""
        least, most = _bounds(sums, sums.ends)
        return 0 if sums.is_settled else (most - least).max() + ROUNDING * self.size.max()

    def _head_faults(self, dots: Array, trace: Trace) -> Array:
        head = self.network.head
        assert not isinstance(head, BitsHead)
        scores = dots * head.scales + head.offsets
        if isinstance(head, ClassHead):
            ours = scores.argmax(axis=1)
            wrong = np.zeros(dots.shape, bool)
            wrong[np.arange(len(dots)), ours] = _loses(ours, trace, self.fault_slack)
            return wrong
        least, most = _bounds(self.sums[-1], dots)
        allowed = SCORE_TOLERANCE * self.size + (most - least)
        return np.asarray(~(abs(scores - trace.values[-1]) <= allowed))


def _in_any_pixel(flags: Array) -> Array:
    return np.asarray(flags.any(axis=1))


def _loses(classes: Array, trace: Trace, slack: float) -> Array:
    """Where the source prefers another class by more than `slack`."""
    rows, scores, theirs = np.arange(len(classes)), trace.values[-1], trace.winners
    tied = abs(scores[rows, theirs] - scores[rows, classes]) < slack
    return np.asarray((classes != theirs) & ~tied)


def _bounds(sums: Sums, dots: Array) -> tuple[Array, Array]:
    """The least and the most that the source can give, as the order of addition varies."""
    sides = [sums.stage.activate(sums.at(dots) + side * sums.noise) for side in (-1, 1)]
    return np.minimum(*sides), np.maximum(*sides)
