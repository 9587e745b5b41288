"""Every layer and head as one thing: a bias plus shifted counts of matching bits.

Inputs and weights of several bits both split into planes of ±1, so one array serves them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xnorforge.compiler.geometry import Geometry, geometry_of
from xnorforge.compiler.ports import Ports
from xnorforge.compiler.weight_formats import Bits as Bits
from xnorforge.compiler.weight_formats import WeightFormat, formats_for
from xnorforge.hw.readout import Readout, ReadoutKind
from xnorforge.hw.staircase import Staircase
from xnorforge.hw.terms import Term
from xnorforge.model.network import ClassHead, Integers, Layer, Levels, Network, ValueHead, Weights

# The array's counts are wider than this anyway.
NARROWEST_SCORE = 3
# Beyond every sum, with room left to subtract one.
FAR = 1 << 60


@dataclass(frozen=True, eq=False)
class Affine:
    """A score is `bias + sum(2 * matches(weights[weight_plane], input_plane) << shift)`.

    Terms run from the largest shift down to 0, by steps of at most one. `weights` is indexed by
    plane, neuron and input. A neuron's `staircase` turns its score into its level.

    `floors` are the least that each neuron's sum of terms can be, and none rises more than `span`
    above that. No step of a staircase needs more than `gap_width` bits, counted in whole matches.

    A layer that reads an image has a `geometry`. Its biases and staircases then hold those of all
    its neurons for each of its kinds of pixel.
    """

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

    def affine(self, offsets: Integers, readout: Readout, any_weights: bool) -> Affine:
        """Its scores are `(matrix @ x + offsets) << gain`."""
        biases, floors = (offsets << self.gain) - self.zero, (self.low << self.gain) + self.zero
        span = self.most if any_weights else int((self.high - self.low).max()) << self.gain
        return Affine(self.format, self.weights, self.terms, biases.ravel(), readout, floors, span)


def lower(
    network: Network, any_weights: bool = False, formats: Sequence[WeightFormat] = ()
) -> tuple[Affine, ...]:
    """`any_weights` sizes the scores for all weights of the same bits, not just for these.

    Each layer is written in its own of `formats`, if there is one and it can be.
    """
    wanted = [list(formats[index : index + 1]) for index in range(network.depth)]
    inputs, head = network.input_levels, network.head
    geometries = [geometry_of(network, index) for index in range(network.depth)]
    hidden = zip(network.layers, inputs, wanted, geometries, strict=False)
    lowered = [_layer(*each, any_weights) for each in hidden]
    if isinstance(head, ClassHead):
        sums = _split(head.weights * head.scales[:, None], inputs[-1], wanted[-1])
        offsets = head.offsets - (sums.low + head.offsets).min()
        reach = max(int((sums.high + offsets).max()) << sums.gain, 2 * sums.most * any_weights)
        readout = Readout("class", len(offsets), max(NARROWEST_SCORE, reach.bit_length()))
        lowered.append(sums.affine(offsets, readout, any_weights))
    elif isinstance(head, ValueHead):
        sums = _split(head.weights, inputs[-1], wanted[-1])
        width = Ports.of(network, 1).field_width + sums.gain
        readout = Readout("values", len(head.weights), width, dropped=sums.gain)
        lowered.append(sums.affine(np.zeros_like(sums.low), readout, any_weights))
    return tuple(replace(a, geometry=g) for a, g in zip(lowered, geometries, strict=True))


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
    lowered = sums.affine(
        offsets[..., 0], Readout(kind, len(weights), width, thresholds), any_weights
    )

    # Sums of terms are even, so only whole matches count in a comparison.
    wholes = ((offsets << sums.gain) - sums.zero[:, None]).reshape(-1, thresholds) >> 1
    gaps = np.diff(wholes, axis=1, prepend=wholes[:, :1])
    staircases = [
        Staircase(*each)
        for each in zip(gaps.tolist(), inverted[:, 0].tolist() * len(offsets), strict=True)
    ]
    gap_width = width - 1 if any_weights and thresholds > 1 else int(gaps.max()).bit_length()
    return replace(lowered, staircases=staircases, gap_width=max(1, gap_width))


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
