"""Every layer and head as one thing: a bias plus shifted counts of matching bits.

Integer inputs and integer weights both split into planes of ±1, so one array serves them all.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xnorforge.base.errors import InputError
from xnorforge.compiler.ports import Ports, input_planes, lowest_code
from xnorforge.hw.readout import Readout
from xnorforge.model.network import SIGNS, ClassHead, Integers, Network, ValueHead

Bits = NDArray[np.bool_]
# Beyond any dot product, and far from overflow.
FARTHEST_THRESHOLD = 1 << 50


class Term(NamedTuple):
    shift: int
    weight_plane: int
    input_plane: int


@dataclass(frozen=True, eq=False)
class Affine:
    """A score is `bias + sum(2 * matches(weights[weight_plane], input_plane) << shift)`.

    Terms run from the largest shift down to 0, by steps of at most one. Input plane 0 is the most
    significant. `weights` is indexed by plane, neuron and input.
    """

    weights: Bits
    terms: tuple[Term, ...]
    biases: Integers
    readout: Readout

    @cached_property
    def neurons(self) -> int:
        return int(self.weights.shape[1])

    @cached_property
    def inputs(self) -> int:
        return int(self.weights.shape[2])

    @cached_property
    def input_planes(self) -> int:
        return len(self.terms) // len(self.weights)

    @cached_property
    def most_matches(self) -> int:
        return self.inputs * sum(1 << term.shift for term in self.terms)


class _Sum(NamedTuple):
    """Scores that equal `(matrix @ x + offsets) << gain`, each within `span` above its bias."""

    weights: Bits
    terms: tuple[Term, ...]
    biases: Integers
    gain: int
    span: int


def lower(network: Network, roomy: bool = False) -> tuple[Affine, ...]:
    """`roomy` sizes the scores for other weights of the same shape, and not just for these."""
    planes, lowest = input_planes(network), lowest_code(network)
    codes = (planes, lowest) if hasattr(network.encoder, "bits") else None
    lowered = []
    for index, layer in enumerate(network.layers):
        if layer.levels != SIGNS or (abs(layer.weights) != 1).any():
            raise InputError(f"layer {index} is not binary, and only ±1 can be built; retrain it")
        # Negated, a score is below zero just when the neuron fires: its sign bit is the output.
        thresholds = layer.thresholds[:, 0].clip(-FARTHEST_THRESHOLD, FARTHEST_THRESHOLD)
        total = _split(-layer.weights.astype(np.int64), thresholds, codes)
        biases = total.biases.clip(-total.span - 1, 0)
        reach = total.span if roomy else max(~int(biases.min()), int(biases.max()) + total.span)
        readout = Readout("bits", len(biases), max(3, reach.bit_length() + 1))
        lowered.append(Affine(total.weights, total.terms, biases, readout))
        codes = None

    head = network.head
    if isinstance(head, ClassHead):
        total = _split(head.weights * head.scales[:, None], head.offsets, codes)
        biases = total.biases - total.biases.min()
        reach = max(int(biases.max()), total.span if roomy else 0) + total.span
        readout = Readout("class", len(biases), max(3, reach.bit_length()))
        lowered.append(Affine(total.weights, total.terms, biases, readout))
    elif isinstance(head, ValueHead):
        total = _split(head.weights, np.zeros(len(head.weights), np.int64), codes)
        width = Ports.of(network, 1).field_width + total.gain
        readout = Readout("values", len(total.biases), width, dropped=total.gain)
        lowered.append(Affine(total.weights, total.terms, total.biases, readout))
    return tuple(lowered)


def _split(matrix: Integers, offsets: Integers, codes: tuple[int, int] | None) -> _Sum:
    """`codes` is the number of bits and the lowest value of integer inputs; None means ±1."""
    input_shifts = [0]
    gain = 0
    if codes is not None:
        # Twice a code is a constant plus its bits, read as ±1, times their place values.
        bits, lowest = codes
        offsets = 2 * offsets + (2 * lowest + (1 << bits) - 1) * matrix.sum(axis=1)
        input_shifts = list(reversed(range(bits)))
        gain += 1

    # Sums of ±1, ±2, ±4... give the odd numbers. Any number, doubled, is an odd one plus 1.
    all_odd = bool((matrix & 1).all())
    odd = matrix if all_odd else 2 * matrix - 1
    count = int(np.abs(odd).max()).bit_length()
    weight_shifts = list(range(count))
    planes = [(odd + (1 << count) - 1) >> (shift + 1) & 1 for shift in weight_shifts]
    if not all_odd:
        planes.append(np.ones_like(odd))
        weight_shifts.append(0)
        offsets = 2 * offsets
        gain += 1

    terms = [
        Term(weight_shift + input_shift, weight_plane, input_plane)
        for weight_plane, weight_shift in enumerate(weight_shifts)
        for input_plane, input_shift in enumerate(input_shifts)
    ]
    terms.sort(key=lambda term: -term.shift)
    most = matrix.shape[1] * sum(1 << term.shift for term in terms)
    return _Sum(np.array(planes, bool), tuple(terms), offsets - most, gain, 2 * most)
