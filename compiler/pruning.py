"""Taking out the neurons that are constant, repeated or unused. No answer changes.

Convolutions keep their channels, and the encoder keeps its codes.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xnorforge.compiler.products import FAR
from xnorforge.model.levels import bit_width
from xnorforge.model.network import BitsHead, Integers, Layer, Levels, Network, Table, Weights

Flags = NDArray[np.bool_]
# In place of the input that a table reads, where that is a constant. It sorts after all others.
NOTHING = np.iinfo(np.int64).max


class Pruned(NamedTuple):
    """Each dot product of the `network`'s head is `lacking` this much of the original's."""

    network: Network
    lacking: Integers


class _Outputs(NamedTuple):
    """What is known of the values that a layer reads, each by the number of its level.

    Value n lies from `low[n]` to `high[n]`. It equals value `copies[n]`, or that with its levels
    reversed if it is `inverted`. Most copy themselves.
    """

    levels: Levels
    low: Integers
    high: Integers
    copies: Integers
    inverted: Flags

    @classmethod
    def unknown(cls, levels: Levels, count: int) -> "_Outputs":
        low = np.zeros(count, np.int64)
        return cls(levels, low, low + levels.count - 1, np.arange(count), low > 0)

    @classmethod
    def of(
        cls, levels: Levels, low: Integers, high: Integers, keys: Integers, polarities: Flags
    ) -> "_Outputs":
        """Those with equal rows of `keys` are equal, or opposite if their `polarities` differ."""
        firsts: dict[bytes, int] = {}
        copies = np.array([firsts.setdefault(key.tobytes(), n) for n, key in enumerate(keys)])
        return cls(levels, low, high, copies, polarities != polarities[copies])

    @property
    def is_constant(self) -> Flags:
        return np.asarray(self.low == self.high)

    def values(self, numbers: Integers) -> Integers:
        return self.levels.lowest + self.levels.step * numbers


def prune(network: Network) -> Pruned:
    """Forwards, layers stop reading constants and repeats. Backwards, what nothing reads goes."""
    layers, head, first = list(network.layers), network.head, len(network.convolutions)
    lacking = np.zeros(network.widths[-1], np.int64)
    if first == len(layers):
        return Pruned(network, lacking)
    read = _Outputs.unknown(network.input_levels[first], network.widths[first])
    for number, layer in enumerate(layers[first:], first):
        if isinstance(layer, Table):
            layers[number], read = _simple_table(layer, read)
        else:
            layers[number], read = _simple_layer(layer, read)

    wanted = np.ones(len(read.low), bool)
    if not isinstance(head, BitsHead):
        weights, lacking = _without_copies(head.weights, read)
        wanted = _columns_in_use(weights)
        head = replace(head, weights=weights[:, wanted])
    for number in reversed(range(first, len(layers))):
        inputs = network.widths[number]
        layers[number], wanted = _only(layers[number], wanted, inputs, number == first)
    return Pruned(replace(network, layers=tuple(layers), head=head), lacking)


def _only(
    layer: Layer | Table, neurons: Flags, inputs: int, keeps_inputs: bool
) -> tuple[Layer | Table, Flags]:
    """The layer of just those `neurons`, and which of its inputs it still has."""
    kept = np.full(inputs, keeps_inputs)
    if isinstance(layer, Table):
        kept[layer.inputs[neurons]] = True
        return Table((kept.cumsum() - 1)[layer.inputs[neurons]], layer.entries[neurons]), kept
    weights = layer.weights[neurons]
    kept |= _columns_in_use(weights)
    return replace(layer, weights=weights[:, kept], thresholds=layer.thresholds[neurons]), kept


def _columns_in_use(weights: Weights) -> Flags:
    """At least one, as a layer cannot be empty."""
    used = np.asarray(weights.any(axis=0))
    used[0] |= not used.any()
    return used


def _without_copies(weights: Weights, read: _Outputs) -> tuple[Weights, Integers]:
    """Weights that read no constant or repeat, and what their dot products then lack.

    Repeats stay where their summed weights would take more bits than all those that they replace.
    """
    constant = read.is_constant
    lacking = weights[:, constant].astype(np.int64) @ read.values(read.low[constant])
    weights = weights * ~constant
    repeats = np.flatnonzero((read.copies != np.arange(len(constant))) & ~constant)
    if not len(repeats):
        return weights, lacking
    merged, inverted = weights.astype(np.int64), read.inverted[repeats]
    mirrored = merged[:, repeats[inverted]].sum(axis=1) * (read.levels.lowest + read.levels.highest)
    np.add.at(merged.T, read.copies[repeats], (merged[:, repeats] * np.where(inverted, -1, 1)).T)
    merged[:, repeats] = 0
    return (merged, lacking + mirrored) if _bits(merged) <= _bits(weights) else (weights, lacking)


def _bits(weights: Weights) -> int:
    used = weights[:, _columns_in_use(weights)]
    return bit_width(used) * used.size


def _simple_layer(layer: Layer, read: _Outputs) -> tuple[Layer, _Outputs]:
    weights, lacking = _without_copies(layer.weights, read)
    thresholds = layer.thresholds.clip(-FAR, FAR) - lacking[:, None]

    # In these terms, neurons that differ only by a factor or a sign are the same.
    rows = weights.astype(np.int64)
    factors = np.gcd.reduce(rows, axis=1, keepdims=True).clip(min=1)
    cuts = thresholds - read.levels.lowest * rows.sum(axis=1, keepdims=True)
    rows, cuts = rows // factors, cuts // (factors * read.levels.step)
    rise = rows.clip(min=0) @ (read.high - read.low)
    least, most = (rows @ read.high - rise)[:, None], (rows @ read.low + rise)[:, None]
    cuts = cuts.clip(least - 1, most)
    low, high = (least > cuts).sum(axis=1), (most > cuts).sum(axis=1)
    negated = np.take_along_axis(rows, (rows != 0).argmax(axis=1, keepdims=True), axis=1) < 0
    keys = np.where(negated, np.hstack([-rows, ~cuts[:, ::-1]]), np.hstack([rows, cuts]))
    outputs = _Outputs.of(layer.levels, low, high, keys, negated[:, 0])
    return replace(layer, weights=weights, thresholds=thresholds), outputs


def _simple_table(table: Table, read: _Outputs) -> tuple[Table, _Outputs]:
    constant = read.is_constant[table.inputs]
    sources = np.where(constant, NOTHING, read.copies[table.inputs])
    flips = np.where(constant, read.low[table.inputs], read.inverted[table.inputs])
    sources, entries = _rewired(table.entries, sources, flips)

    addresses = np.arange(entries.shape[1])
    others = addresses ^ 1 << np.arange(table.fan_in)[:, None]
    matters = (entries[:, None] != entries[:, others]).any(axis=2)
    sources, entries = _rewired(entries, np.where(matters, sources, NOTHING), 0 * flips)

    keys = np.hstack([sources, entries ^ entries[:, :1]])
    low, high = np.array([entries.all(axis=1), entries.any(axis=1)], np.int64)
    # A place that no longer matters reads what the first does, or else input 0.
    inputs = np.where(sources == NOTHING, sources[:, :1], sources) % NOTHING
    return Table(inputs, entries), _Outputs.of(table.levels, low, high, keys, entries[:, 0])


def _rewired(entries: Flags, sources: Integers, flips: Integers) -> tuple[Integers, Flags]:
    """Tables whose places read `sources ^ flips`, as tables of the distinct sources, in order."""
    distinct = np.sort(sources, axis=1)
    distinct[:, 1:][distinct[:, 1:] == distinct[:, :-1]] = NOTHING
    distinct.sort(axis=1)
    places = (sources[:, :, None] == distinct[:, None, :]).argmax(axis=2)
    bits = np.arange(entries.shape[1]) >> places[..., None] & (sources != NOTHING)[..., None]
    old = ((bits ^ flips[..., None]) << np.arange(sources.shape[1])[:, None]).sum(axis=1)
    return distinct, np.take_along_axis(entries, old, axis=1)
