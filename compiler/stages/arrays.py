"""What the stages that are built on `hw.array` share: its sizes, and words of weights for it."""

from collections.abc import Iterable, Sequence
from math import isqrt, lcm

import numpy as np

from xnorforge.compiler.lowering import Affine, Bits
from xnorforge.compiler.stages.stage import Setting
from xnorforge.hw.array import Column
from xnorforge.hw.pairs import surplus
from xnorforge.model.network import Integers

WIDEST_SIMD = 1024
# Sizes worth trying are at least this far apart, except for those that fit exactly.
SPACING = 1.04
# Words that fill up to this many block RAMs side by side are always worth trying.
MOST_TILES = 8
# No neuron or input. As an index it stands for the last one.
ABSENT = -1


def part_sizes(totals: Iterable[int], largest: int, most_parts: int | None = None) -> set[int]:
    """Sizes of part that waste the least when one of `totals` is cut into equal parts."""
    sizes = set()
    for total in set(totals):
        parts = range(1, (most_parts or isqrt(total)) + 1)
        fitting = {-(-total // count) for count in parts}
        if most_parts is None:
            fitting |= {-(-total // -(-total // size)) for size in parts}
        kept = 0.0
        for size in sorted(size for size in fitting if size <= largest):
            if size >= kept * SPACING or total % size == 0:
                sizes.add(size)
                kept = size
    return sizes


def simd_sizes(layers: Sequence[Affine], setting: Setting) -> list[int]:
    """A beat of whole bytes lets a sample travel as plainly packed bits."""
    tile_width = setting.family.block_shapes[0][1]
    sizes = part_sizes([layers[0].inputs], WIDEST_SIMD)
    sizes |= {tiles * tile_width for tiles in range(1, MOST_TILES + 1)}
    sizes |= part_sizes([layer.inputs for layer in layers[1:]], WIDEST_SIMD, MOST_TILES)
    grains = {8, lcm(2, setting.grain)} if setting.grain > 1 else {8}
    return sorted({size + -size % grain for size in sizes for grain in grains})


def column_for(layers: Sequence[Affine], least_width: int = 2) -> Column:
    """An accumulator for all these layers. It counts whole matches, so it is a bit narrower."""
    width = max([least_width, *(layer.readout.width - 1 for layer in layers)])
    return Column(width, doubles=any(layer.terms[0].shift for layer in layers))


def in_order(count: int, width: int) -> Integers:
    """The numbers up to `count`, in rows of `width`."""
    return padded(np.arange(count), count + -count % width).reshape(-1, width)


def padded(places: Integers, width: int) -> Integers:
    spare = [(0, 0)] * (places.ndim - 1) + [(0, width - places.shape[-1])]
    return np.pad(places, spare, constant_values=ABSENT)


def weight_words(layer: Affine, places: Integers) -> Bits:
    """Weights by plane, neuron, word and bit. `places` is the input at each bit of each word.

    Missing inputs have a weight of 1, which a 0 never matches.
    """
    return np.asarray(layer.weights.take(places, axis=2) | (places == ABSENT))


def excess(layer: Affine, words: Bits, absent: int = 0) -> Integers:
    """What the array adds to each score, beyond its terms.

    Missing inputs have the code `absent`. Its ones match their weights, and its zeros join the sum.
    """
    surpluses, missing = surplus(words).sum(axis=-1), words[0, 0].size - layer.inputs
    ones = [absent >> place & 1 for place in reversed(range(layer.input_planes))]
    counts = (
        (surpluses[t.weight_plane] + missing * (ones[t.input_plane] or t.adds_sum)) << t.shift
        for t in layer.terms
    )
    return np.asarray(2 * sum(counts))


def as_integers(rows: Bits) -> list[int]:
    packed = np.packbits(rows.reshape(len(rows), -1), axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in packed]


def fields(rows: Integers, width: int) -> list[int]:
    """Each row as one number, with the low `width` bits of its first value lowest."""
    return as_integers(rows[..., None] >> np.arange(width) & 1 > 0)
