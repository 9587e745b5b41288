"""Every layer and head as one thing: a bias plus shifted counts of matching bits.

Inputs and weights of several bits both split into planes of ±1, so one array serves them all. Only
tables stay as they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xnorforge.compiler.geometry import Geometry, geometry_of
from xnorforge.compiler.ports import Ports
from xnorforge.compiler.products import FAR, Products
from xnorforge.compiler.pruning import prune
from xnorforge.compiler.weight_formats import Bits as Bits
from xnorforge.compiler.weight_formats import WeightFormat, formats_for
from xnorforge.hw.readout import Readout, ReadoutKind
from xnorforge.hw.staircase import Staircase
from xnorforge.hw.terms import Term
from xnorforge.model.network import (
    BitsHead,
    ClassHead,
    Integers,
    Layer,
    Levels,
    Network,
    Table,
    Weights,
)

# The array's counts are wider than this anyway.
NARROWEST_SCORE = 3


@dataclass(frozen=True, eq=False)
class Affine:
    """A score is `bias + sum(2 * matches(weights[weight_plane], input_plane) << shift)`.

    Terms run from the largest shift down to 0, by steps of at most one. `weights` is indexed by
    plane, neuron and input. A neuron's `staircase` turns its score into its level.

    `floors` are the least that each neuron's sum of terms can be, and none rises more than `span`
    above that. No step of a staircase needs more than `gap_width` bits, counted in whole matches.

    A layer that reads an image has a `geometry`. Its biases and staircases then hold those of all
    its neurons for each of its kinds of pixel. `products` is the same layer, before all this.
    """

    products: Products
    format: WeightFormat
    weights: Bits
    terms: tuple[Term, ...]
    biases: Integers
    readout: Readout
    floors: Integers
    span: int
    staircases: Sequence[Staircase] = ()
    gap_width: int = 1
    geometry: Geometry | None = None

    @cached_property
    def neurons(self) -> int:
        return int(self.weights.shape[1])

    @cached_property
    def inputs(self) -> int:
        return int(self.weights.shape[2])

    @cached_property
    def input_planes(self) -> int:
        return len(self.terms) // len(self.weights)

    def beats(self, simd: int) -> int:
        return self.input_planes * -(-self.inputs // simd)

    @cached_property
    def with_shared_sum(self) -> "Affine":
        """The same, with the sum's plane left to the terms of the lowest plane."""
        if not self.format.has_sum:
            return self
        lowest = len(self.weights) - 2
        own = (term for term in self.terms if term.weight_plane <= lowest)
        terms = tuple(term._replace(adds_sum=term.weight_plane == lowest) for term in own)
        return replace(self, weights=self.weights[:-1], terms=terms)


@dataclass(frozen=True, eq=False)
class Tables:
    """A layer of tables, which reads some of so many `inputs`."""

    table: Table
    inputs: int

    input_planes = 1
    geometry = None

    @property
    def neurons(self) -> int:
        return self.table.neurons

    @property
    def readout(self) -> Readout:
        return Readout("bits", self.neurons, 1)


Lowered = Affine | Tables


def with_weights(layers: Sequence[Lowered]) -> list[Affine]:
    return [layer for layer in layers if isinstance(layer, Affine)]


class _Sums(NamedTuple):
    """Terms that add up to `(matrix @ x << gain) + zero`, for products from `low` to `high`.

    With other weights in the same planes, they might add up to anything from 0 to `most`.
    """

    format: WeightFormat
    weights: Bits
    terms: tuple[Term, ...]
    gain: int
    zero: Integers
    low: Integers
    high: Integers
    most: int

    def affine(
        self, products: Products, offsets: Integers, readout: Readout, any_weights: bool
    ) -> Affine:
        """Its scores are `(matrix @ x + offsets) << gain`."""
        biases, floors = (offsets << self.gain) - self.zero, (self.low << self.gain) + self.zero
        span = self.most if any_weights else int((self.high - self.low).max()) << self.gain
        planes = self.format, self.weights, self.terms
        return Affine(products, *planes, biases.ravel(), readout, floors, span)


def lower(
    network: Network, any_weights: bool = False, formats: Sequence[WeightFormat] = ()
) -> tuple[Lowered, ...]:
    """`any_weights` sizes the scores for all weights of the same bits. Else the network is pruned.

    Each layer is written in its own of `formats`, if there is one and it can be.
    """
    field_width, lacking = Ports.of(network, 1).field_width, np.zeros(network.widths[-1], np.int64)
    if not (any_weights or formats):
        network, lacking = prune(network)
    wanted = [list(formats[index : index + 1]) for index in range(network.depth)]
    inputs, head = network.input_levels, network.head
    lowered: list[Lowered] = [
        Tables(layer, network.widths[n])
        if isinstance(layer, Table)
        else _layer(layer, inputs[n], wanted[n], geometry_of(network, n), any_weights)
        for n, layer in enumerate(network.layers)
    ]
    if isinstance(head, BitsHead):
        return tuple(lowered)
    if isinstance(head, ClassHead):
        weights, offsets = head.weights * head.scales[:, None], head.offsets + head.scales * lacking
        sums = _split(weights, inputs[-1], wanted[-1])
        offsets -= (sums.low + offsets).min()
        reach = max(int((sums.high + offsets).max()) << sums.gain, 2 * sums.most * any_weights)
        readout = Readout("class", len(offsets), max(NARROWEST_SCORE, reach.bit_length()))
    else:
        weights, offsets = head.weights, lacking
        sums = _split(weights, inputs[-1], wanted[-1])
        readout = Readout("values", len(weights), field_width + sums.gain, dropped=sums.gain)
    last = sums.affine(Products(weights, inputs[-1], offsets), offsets, readout, any_weights)
    return (*lowered, replace(last, geometry=geometry_of(network, len(lowered))))


def _layer(
    layer: Layer,
    inputs: Levels,
    wanted: Sequence[WeightFormat],
    geometry: Geometry | None,
    any_weights: bool,
) -> Affine:
    """With its weights negated, a score is below zero just when a neuron passes a threshold.

    Two's complement holds one value more below zero than above it. A row that would need another
    plane if it were negated stays as it is, and its neuron's comparisons are inverted.
    """
    weights = layer.weights.astype(np.int64) * _stretch(inputs)
    form = next(
        form
        for form in (*wanted, *formats_for(weights))
        if (form.holds(-weights) | form.holds(weights)).all()
    )
    inverted = ~form.holds(-weights)[:, None]
    sums = _split(np.where(inverted, layer.weights, -layer.weights), inputs, [form])
    # By kind of pixel, neuron and threshold.
    limits = layer.thresholds.clip(-FAR, FAR)[None]
    if geometry is not None:
        limits = limits - geometry.unread_sums(layer.weights)[..., None]
    offsets = np.where(inverted, ~limits[..., ::-1], limits)
    offsets = offsets.clip(~sums.high[:, None], -sums.low[:, None])

    least, greatest = (
        int((sums.low + offsets[..., 0]).min()),
        int((sums.high + offsets[..., -1]).max()),
    )
    reach = sums.most if any_weights else max(~least, greatest) << sums.gain
    width, thresholds = max(NARROWEST_SCORE, reach.bit_length() + 1), offsets.shape[2]
    kind: ReadoutKind = "bits" if thresholds == 1 else "levels"
    products = Products(layer.weights, inputs, np.zeros(len(weights), np.int64), layer.thresholds)
    readout = Readout(kind, len(weights), width, thresholds)
    lowered = sums.affine(products, offsets[..., 0], readout, any_weights)

    # Sums of terms are even, so only whole matches count in a comparison.
    wholes = ((offsets << sums.gain) - sums.zero[:, None]).reshape(-1, thresholds) >> 1
    gaps = np.diff(wholes, axis=1, prepend=wholes[:, :1])
    staircases = [
        Staircase(*each)
        for each in zip(gaps.tolist(), inverted[:, 0].tolist() * len(offsets), strict=True)
    ]
    gap_width = width - 1 if any_weights and thresholds > 1 else int(gaps.max()).bit_length()
    return replace(lowered, staircases=staircases, gap_width=max(1, gap_width), geometry=geometry)


def _stretch(inputs: Levels) -> int:
    """Planes of ±1 make levels 2 apart, or 1 apart if halved. Weights take up any wider step."""
    return inputs.step if inputs.step > 2 else 1


def _split(matrix: Weights, inputs: Levels, wanted: Sequence[WeightFormat]) -> _Sums:
    matrix, stretch = matrix.astype(np.int64), _stretch(inputs)
    weights = matrix * stretch
    form = next(form for form in (*wanted, *formats_for(weights)) if form.holds(weights).all())
    terms = [
        Term(weight_shift + inputs.bits - 1 - input_plane, weight_plane, input_plane)
        for weight_plane, weight_shift in enumerate(form.shifts + (0,) * form.has_sum)
        for input_plane in range(inputs.bits)
    ]
    terms.sort(key=lambda term: -term.shift)
    matches = matrix.shape[1] * sum(1 << term.shift for term in terms)

    # Read as ±1 and weighed by their places, the bits of level k add up to 2k - (2**bits - 1).
    doubled, totals = int(inputs.step != 2), matrix.sum(axis=1)
    centre = (inputs.lowest << doubled) + stretch * ((1 << inputs.bits) - 1)
    zero = matches - (centre * totals << form.gain)
    rise = (inputs.highest - inputs.lowest) * matrix.clip(min=0).sum(axis=1)
    low, high = inputs.highest * totals - rise, inputs.lowest * totals + rise
    planes, gain = form.planes(weights), form.gain + doubled
    return _Sums(form, planes, tuple(terms), gain, zero, low, high, 2 * matches)
